from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from pulsvault.server.prepare import prepare_to_run
from tests.channels.services import MARKER
from tests.operations.conftest import new_key
from tests.support.api import mail_to
from tests.support.database import all_rows
from tests.support.http import free_port, reply
from tests.support.statuspage import beat

SIGN_IN_PAGE = reply(200, headers={"Set-Cookie": "pulsvault_csrf=x"})


@pytest.fixture
def problems(key, settings, receiver, monkeypatch):
    """Gives the doctor's problems, in an installation that is well until a test breaks it."""
    receiver.answer, settings.PUBLIC_URL = SIGN_IN_PAGE, receiver.url
    monkeypatch.setenv("PULSVAULT_URL", receiver.url)
    beat()

    def examine():
        before, output, failed = all_rows(), StringIO(), False
        try:
            call_command("doctor", stdout=output)
        except CommandError:
            failed = True
        assert all_rows() == before
        for secret in (MARKER, settings.SECRET_KEY, *settings.ENCRYPTION_KEYS):
            assert secret not in output.getvalue()
        found = "\n".join(line for line in output.getvalue().splitlines() if line.startswith("PROBLEM"))
        assert failed == bool(found)
        return found

    return examine


def test_keys(problems, key, use_keys, settings):
    assert problems() == ""
    use_keys(new_key(), signing=MARKER.ljust(50, "x") + "12345")
    assert "PULSVAULT_ENCRYPTION_KEYS lacks the key" in (found := problems())
    assert "PULSVAULT_SECRET_KEY is not" in found
    (settings.DATA_DIR / "secret.key").touch()
    (settings.DATA_DIR / "secret.key").chmod(0o644)
    assert "chmod 600" in problems()


def test_the_public_url(problems, receiver, settings):
    receiver.answer = reply(502)
    assert "answers HTTP 502" in problems()
    receiver.answer = reply(200, "Welcome to nginx")
    assert "not with PulsVault's sign-in page" in problems()
    settings.PUBLIC_URL = f"http://127.0.0.1:{free_port()}"
    assert "The connection was refused" in problems()
    prepare_to_run("worker")
    settings.PUBLIC_URL = receiver.url
    assert "Give them all the same PULSVAULT_URL" in problems()


def test_the_mail_server(problems, admin, secure_mailbox, settings):
    admin.route(mail_to("ops@example.com"))
    assert problems() == ""
    settings.EMAIL_HOST_PASSWORD = f"{MARKER}-wrong"
    assert "refused the login" in problems()
    settings.EMAIL_PORT = free_port()
    assert "The connection was refused" in problems()
    settings.EMAIL_HOST = ""
    assert "Email destinations get nothing" in problems()
    assert secure_mailbox.mails == []


def test_the_worker(problems, clock):
    clock.shift(125)
    assert "None has made progress for 2 min" in problems()


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("url", "said"),
    [("", "It has not been set up"), (f"postgresql://vault:{MARKER}@127.0.0.1:{{}}/vault", "Start PostgreSQL")],
)
def test_without_a_database_it_carries_on_and_makes_nothing(installation, url, said):
    examined = installation.run("doctor", DATABASE_URL=url.format(installation.port))
    assert (examined.returncode, examined.stderr) == (1, "CommandError: Found 2 problems.\n")
    assert said in examined.stdout
    assert "email:" in examined.stdout
    assert MARKER not in examined.stdout
    assert not installation.data.exists()
