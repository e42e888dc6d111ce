"""Looks for what is wrong with an installation. It only reads, and no finding holds a secret."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import urllib3
from django import db
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from pulsvault.keys import ENCRYPTION, SIGNING
from pulsvault.models import Process
from pulsvault.operations.rotation import survey, unreadable_problem
from pulsvault.outbound.deadline import DEFAULT_SECONDS, deadline, tls_context
from pulsvault.outbound.failures import describe
from pulsvault.server import keyring, schema
from pulsvault.wording import counted, span
from pulsvault.worker.models import last_progress, worker_is_running

LOW_SPACE_BYTES = 100_000_000


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "PROBLEM"


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str  # unless all is well: the cause, then the fix


def _data_folder() -> Finding:
    folder = settings.DATA_DIR
    if not folder.is_dir():
        text = f"{folder} does not exist. Set PULSVAULT_DATA_DIR as the service has it, or start PulsVault once."
    elif not all(os.access(path, os.W_OK) for path in (folder, *folder.glob("*.sqlite3*"), *folder.glob("*.lock"))):
        text = (
            f"This user cannot write to all of {folder}. Run this as the service's user, and give that user all of it."
        )
    elif (free := shutil.disk_usage(folder).free) < LOW_SPACE_BYTES:
        text = f"Only {free // 1_000_000} MB are free for {folder}. Make room on that disk."
    else:
        return Finding(Level.OK, "data folder", f"{folder}, with {free / 1e9:.1f} GB free.")
    return Finding(Level.PROBLEM, "data folder", text)


def _is_read_only() -> bool:
    if db.connection.vendor != "postgresql":
        return False
    with db.connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        return bool(cursor.fetchone()[0] == "on")


def _database_problem() -> str | None:
    if schema.is_missing() or not schema.applied_migrations():
        return "It has not been set up. Set DATABASE_URL and PULSVAULT_DATA_DIR as the service has them, or start it."
    if problem := schema.newer_release_problem():
        return problem
    if schema.pending_migrations():
        return "It is an older release's. Make a backup, stop PulsVault everywhere, and start this release."
    if _is_read_only():
        return "It is read-only. Point DATABASE_URL at the primary server."
    return None


def _database() -> Finding:
    try:
        problem = _database_problem()
    except db.Error as error:
        fix = (
            "Check the file's disk and owner; if it is damaged, restore a backup."
            if db.connection.vendor == "sqlite"
            else "Start PostgreSQL, or correct DATABASE_URL."
        )
        problem = f"It cannot be used: {str(error).splitlines()[0].rstrip('.')}. {fix}"
    if problem:
        return Finding(Level.PROBLEM, "database", problem)
    return Finding(Level.OK, "database", f"{db.connection.display_name} answers and is up to date.")


def _keys(*, database_works: bool) -> Iterator[Finding]:
    for source in (SIGNING, ENCRYPTION):
        path = settings.DATA_DIR / source.file_name
        if path.exists() and path.stat().st_mode & 0o077:
            yield Finding(Level.PROBLEM, "keys", f"Other users may read {path}. Run `chmod 600` on it.")
    if not database_works:
        yield Finding(Level.NOTE, "keys", "They are not checked until the database works.")
        return
    problems = keyring.key_problems() or list(filter(None, [unreadable_problem(survey())]))
    yield from (Finding(Level.PROBLEM, "keys", problem) for problem in problems)
    if problems:
        return
    first, *others = keyring.held_fingerprints()
    yield Finding(Level.OK, "keys", f"Both are this installation's, and every secret decrypts. New ones use {first}.")
    if set(others) & set(keyring.recorded_fingerprints()[1]):
        yield Finding(Level.NOTE, "keys", "An earlier key is still needed. Run `pulsvault rotatekey encryption`.")
    elif others:
        yield Finding(Level.NOTE, "keys", f"Nothing is stored with {' or '.join(others)}. If it is old, drop it.")


def _sign_in_page_problem(url: str) -> str | None:
    try:
        # Past the outbound guard, like the mail server: this is the operator's own address.
        with (
            deadline(),
            urllib3.PoolManager(ssl_context=tls_context(""), timeout=DEFAULT_SECONDS, retries=False) as pool,
        ):
            answer = pool.request("GET", f"{url}/accounts/login/", redirect=False)
    except (urllib3.exceptions.HTTPError, OSError) as error:
        return f"{url}: {describe(error)}. Start PulsVault and its proxy, or correct PULSVAULT_URL."
    if answer.status == 200 and f"{settings.CSRF_COOKIE_NAME}=" in answer.headers.get("Set-Cookie", ""):
        return None
    fixes = {
        301: "Use the address that it leads to, or have the proxy send X-Forwarded-Proto: https.",
        400: "Have the proxy pass on the Host header.",
        500: "PulsVault's log says why.",
        502: "Start PulsVault, on the address that the proxy passes requests to.",
    }
    fix = fixes.get(answer.status, "Have the proxy pass this address to PulsVault, or correct PULSVAULT_URL.")
    return f"{url} answers HTTP {answer.status} and not with PulsVault's sign-in page. {fix}"


def _public_url(*, database_works: bool) -> Iterator[Finding]:
    urls = dict(Process.objects.running().values_list("public_url", "name")) if database_works else {}
    if os.environ.get("PULSVAULT_URL", "").strip():
        urls.setdefault(settings.PUBLIC_URL, "this command")
    if not urls:
        yield Finding(Level.NOTE, "public URL", "It is not set. Set PULSVAULT_URL to the address that people use.")
        return
    if len(urls) > 1:
        differing = "; ".join(f"{name} has {url}" for url, name in urls.items())
        yield Finding(Level.PROBLEM, "public URL", f"{differing}. Give them all the same PULSVAULT_URL.")
        return
    [url] = urls
    if problem := _sign_in_page_problem(url):
        yield Finding(Level.PROBLEM, "public URL", problem)
    elif url.startswith("https:"):
        yield Finding(Level.OK, "public URL", f"{url} answers.")
    else:
        text = f"{url} answers, without TLS. For use from other machines, add a TLS proxy and set PULSVAULT_URL."
        yield Finding(Level.NOTE, "public URL", text)


def _worker() -> Finding:
    if worker_is_running():
        processes = counted(Process.objects.running().count(), "command")
        return Finding(Level.OK, "worker", f"It is making progress, with {processes} running in all.")
    last = last_progress()
    since = f"for {span(timezone.now() - last)}" if last else "yet"
    fix = "Start `pulsvault serve` or `pulsvault worker`; if one is running, its log says what fails."
    return Finding(Level.PROBLEM, "worker", f"None has made progress {since}, so nothing is checked or sent. {fix}")


def examine() -> Iterator[Finding]:
    yield _data_folder()
    yield (database := _database())
    works = database.level is Level.OK
    yield from _keys(database_works=works)
    yield from _public_url(database_works=works)
    for name in settings.DOCTOR_CHECKS:
        yield import_string(name)(database_works=works)
    yield _worker() if works else Finding(Level.NOTE, "worker", "It is not checked until the database works.")
