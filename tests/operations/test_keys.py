from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client

from channels.models import Destination
from pulsvault import keys
from pulsvault.models import GONE_AFTER, Process
from pulsvault.operations import rotation
from pulsvault.server.prepare import prepare_database, prepare_to_run
from tests.operations.conftest import new_key, run
from tests.support.accounts import signed_in, totp_code, try_code, try_password, turn_on_totp, who
from tests.support.api import webhook
from tests.support.database import all_rows
from tests.support.installation import ADMIN


def test_a_wrong_key_of_either_kind_is_refused(key, use_keys):
    before, wrong = all_rows(), new_key()
    use_keys(wrong)
    with pytest.raises(ImproperlyConfigured, match=f"PULSVAULT_ENCRYPTION_KEYS lacks the key {keys.fingerprint(key)}"):
        prepare_database()
    use_keys(key, signing=keys.SIGNING.generate())
    with pytest.raises(ImproperlyConfigured, match="PULSVAULT_SECRET_KEY is not this installation's signing key"):
        prepare_database()
    assert all_rows() == before


def test_a_lost_signing_key_is_replaced_only_on_request(key, settings, monkeypatch):
    with pytest.raises(CommandError, match="has not changed"):
        run("rotatekey", "signing")
    prepare_to_run("web")
    monkeypatch.delenv("PULSVAULT_SECRET_KEY")
    settings.SECRET_KEY = keys.SIGNING.read(settings.DATA_DIR)
    with pytest.raises(ImproperlyConfigured, match=r"secret\.key is missing"):
        prepare_database()
    with pytest.raises(CommandError, match="Stop web on"):
        run("rotatekey", "signing")
    assert list(settings.DATA_DIR.glob("*.key")) == []

    Process.objects.update(seen_at=Process.objects.get().seen_at - GONE_AFTER * 2)
    run("rotatekey", "signing")
    prepare_database()
    assert keys.SIGNING.read(settings.DATA_DIR) == settings.SECRET_KEY


def test_keys_are_read_as_people_paste_them(monkeypatch, tmp_path):
    standard, url_safe = "+/" * 21 + "A=", "-_" * 21 + "A="
    monkeypatch.setenv("PULSVAULT_ENCRYPTION_KEYS", f" {standard},\r\n{(other := new_key())}, {url_safe}\n")
    assert keys.ENCRYPTION.read(tmp_path) == [url_safe, other]
    monkeypatch.delenv("PULSVAULT_ENCRYPTION_KEYS")
    (tmp_path / "encryption.key").touch()
    with pytest.raises(ImproperlyConfigured, match=r"encryption\.key: expected"):
        keys.ENCRYPTION.read(tmp_path)


def test_releases_do_not_mix(key):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("alerts", "9999_later")
    with pytest.raises(ImproperlyConfigured, match=r"A newer release .* alerts\.9999_later"):
        prepare_database()
    recorder.record_unapplied("alerts", "9999_later")
    prepare_to_run("worker")
    recorder.record_unapplied("sessions", "0001_initial")
    with pytest.raises(ImproperlyConfigured, match="an older one is still using: worker on"):
        prepare_database()


@pytest.mark.postgresql
def test_machines_that_start_at_once_on_a_new_database_take_turns(installation):
    def start(machine):
        folder = str(installation.folder / machine)
        return installation.run("token", ADMIN, "--team", "acme", PULSVAULT_DATA_DIR=folder).stderr

    with ThreadPoolExecutor() as pool:
        said = dict(zip("ab", pool.map(start, "ab"), strict=True))
    # Nobody gave them keys, so the first makes them and the other must not make its own.
    [first] = {path.parent.name for path in installation.folder.glob("*/*.key")}
    assert "not a member" in said.pop(first)
    assert "set PULSVAULT_ENCRYPTION_KEYS" in said.popitem()[1]


def test_rotation_across_machines_frees_the_old_key(key, use_keys, admin, worker, receiver, monkeypatch):
    monkeypatch.setattr(rotation, "BATCH_ROWS", 2)
    admin.route(*(webhook(receiver, f"/{number}") for number in range(5)))
    admin.credential(receiver.url)
    secret, recovery_codes = turn_on_totp(signed_in(ADMIN))
    new, other_machine = new_key(), prepare_to_run("web")

    use_keys(new, key)
    with pytest.raises(ImproperlyConfigured, match="is unknown to web on"):
        prepare_database()
    use_keys(key, new)
    other_machine.announce()
    use_keys(new, key)
    with pytest.raises(CommandError, match="still being stored with another key by web on"):
        run("rotatekey", "encryption")
    other_machine.announce()
    for too_few in (key, new):
        use_keys(too_few)
        with pytest.raises(ImproperlyConfigured, match="lacks the key"):
            prepare_database()

    use_keys(new, key)
    before = all_rows()
    assert "Encrypted 8 secrets again" in (said := run("rotatekey", "encryption"))
    assert "You can now drop" in said
    use_keys(new)
    prepare_database()
    assert {label for label, rows in all_rows().items() if rows != before[label]} == {"pulsvault.Installation"}
    worker.clock.shift(60)
    for code in (totp_code(secret), recovery_codes[0]):
        try_password(browser := Client(), ADMIN)
        try_code(browser, code)
        assert who(browser) == ADMIN


def test_rotation_keeps_an_edit_that_is_made_meanwhile(key, use_keys, admin, receiver, monkeypatch):
    destination = admin.destination(**webhook(receiver, "/before"))["id"]
    replace = rotation.Column.replace

    def after_an_edit(column, changes):
        admin.patch(f"/destinations/{destination}", {"config": {"url": f"{receiver.url}/after"}})
        replace(column, changes)

    monkeypatch.setattr(rotation.Column, "replace", after_an_edit)
    use_keys(new_key(), key)
    run("rotatekey", "encryption")
    assert Destination.objects.get().config["url"].endswith("/after")


def test_rotation_frees_no_key_while_a_secret_is_unreadable(key, use_keys, admin, receiver):
    use_keys(new_key())
    destination = admin.destination(**webhook(receiver))["id"]
    use_keys(new := new_key(), key)
    with pytest.raises(CommandError, match=f"decrypts the secrets of destination {destination} "):
        run("rotatekey", "encryption")
    use_keys(new)
    with pytest.raises(ImproperlyConfigured, match="lacks the key"):
        prepare_database()
