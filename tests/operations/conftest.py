from io import StringIO

import pytest
from cryptography.fernet import Fernet
from django.core.management import call_command

from pulsvault.server.prepare import prepare_database


def new_key():
    return Fernet.generate_key().decode()


def run(*arguments):
    """A command's output, in this process."""
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


@pytest.fixture
def use_keys(settings, monkeypatch, tmp_path):
    """Gives this process those keys as settings, and a data folder without key files."""
    settings.DATA_DIR = tmp_path / "own"
    settings.DATA_DIR.mkdir()

    def use(*encryption, signing=settings.SECRET_KEY):
        settings.ENCRYPTION_KEYS, settings.SECRET_KEY = list(encryption), signing
        monkeypatch.setenv("PULSVAULT_ENCRYPTION_KEYS", ",".join(encryption))
        monkeypatch.setenv("PULSVAULT_SECRET_KEY", signing)

    return use


@pytest.fixture
def key(db, use_keys, monkeypatch):
    """The encryption key of an installation that has been started once."""
    monkeypatch.setattr("pulsvault.server.prepare.migrate", lambda: None)  # the tests' database is up to date
    use_keys(key := new_key())
    prepare_database()
    return key
