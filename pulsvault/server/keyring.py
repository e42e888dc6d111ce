"""Whether this process's keys are the installation's. Each problem is one line with its cause and its fix."""

from collections.abc import Iterable

from django.conf import settings

from pulsvault.keys import ENCRYPTION, SIGNING, fingerprint
from pulsvault.models import Installation, Process
from pulsvault.server.schema import has_table

JUST_KILLED = "A process that was killed counts as running for 30 s."


def held_fingerprints() -> list[str]:
    return [fingerprint(key) for key in settings.ENCRYPTION_KEYS]


def recorded_fingerprints() -> tuple[str, list[str]]:
    """Of the signing key and the encryption keys. It reads only those columns, since it runs before `migrate`."""
    rows = Installation.objects.values_list("signing_fingerprint", "encryption_fingerprints")
    return (rows.first() if has_table(Installation) else None) or ("", [])


def running_fingerprints() -> dict[str, list[str]]:
    """The encryption keys of each running process, by its name."""
    rows = Process.objects.running().values_list("name", "encryption_fingerprints")
    return dict(rows) if has_table(Process) else {}


def encryption_problem(needed: Iterable[str], of: str = "this database") -> str | None:
    if not (lacking := [each for each in needed if each not in held_fingerprints()]):
        return None
    origin = ENCRYPTION.origin(settings.DATA_DIR)
    key = f"the key {' and '.join(lacking)}, which the secrets in {of} were stored with"
    if origin:
        return f"{origin} lacks {key}. Put that key there, from another machine or from your copy of the keys."
    path = settings.DATA_DIR / ENCRYPTION.file_name
    return f"{path} is missing, and with it {key}. Put that file back, or set {ENCRYPTION.variable} to what it held."


def signing_problem(needed: str) -> str | None:
    if needed in ("", fingerprint(settings.SECRET_KEY)):
        return None
    if origin := SIGNING.origin(settings.DATA_DIR):
        cause = f"{origin} is not this installation's signing key, so sessions and links would fail. Put that key there"
    else:
        path = settings.DATA_DIR / SIGNING.file_name
        cause = f"{path} is missing. Put that file back, or set {SIGNING.variable} to what it held"
    return f"{cause}. If it is lost or you mean to change it, run `pulsvault rotatekey signing`."


def _unreadable_elsewhere() -> str | None:
    first = held_fingerprints()[0]
    if not (lacking := [name for name, held in running_fingerprints().items() if first not in held]):
        return None
    return (
        f"The first key in {ENCRYPTION.origin(settings.DATA_DIR)} is unknown to {', '.join(lacking)}, which could "
        f"not read what is stored with it. Restart that with the new key in its list first. {JUST_KILLED}"
    )


def key_problems() -> list[str]:
    signing, encryption = recorded_fingerprints()
    return list(filter(None, [encryption_problem(encryption) or _unreadable_elsewhere(), signing_problem(signing)]))


def reread_keys() -> None:
    """Another first start on this machine may have stored its keys since our settings were loaded."""
    if SIGNING.origin(settings.DATA_DIR):
        settings.SECRET_KEY = SIGNING.read(settings.DATA_DIR)
    if ENCRYPTION.origin(settings.DATA_DIR):
        settings.ENCRYPTION_KEYS = ENCRYPTION.read(settings.DATA_DIR)


def record_keys() -> None:
    """Makes this process's keys ones that every later start must have."""
    SIGNING.store_if_new(settings.DATA_DIR, settings.SECRET_KEY)
    ENCRYPTION.store_if_new(settings.DATA_DIR, settings.ENCRYPTION_KEYS[0])
    recorded = recorded_fingerprints()
    signing, encryption = fingerprint(settings.SECRET_KEY), list(dict.fromkeys([*recorded[1], held_fingerprints()[0]]))
    if recorded != (signing, encryption):
        fingerprints = {"signing_fingerprint": signing, "encryption_fingerprints": encryption}
        Installation.objects.update_or_create(pk=1, defaults=fingerprints)
