import socket
import stat
import tomllib

import pytest
import requests

from tests.support.installation import ADMIN, PASSWORD
from tests.support.packaging import ROOT


def assert_refused(finished, cause):
    assert finished.returncode != 0
    assert finished.stdout == ""
    assert len(finished.stderr.splitlines()) == 1, finished.stderr
    assert cause in finished.stderr


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PULSVAULT_URL", "vault.example.com"),
        ("PULSVAULT_URL", "https://vault.example.com:port"),
        ("PULSVAULT_URL", "https://example.com/my%20vault"),
        ("PULSVAULT_SECRET_KEY", "hunter2"),
        ("PULSVAULT_ENCRYPTION_KEYS", "hunter2"),
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/vault"),
        ("PULSVAULT_EMAIL_URL", "smtp://user:hunter2@127.0.0.1:mail"),
        ("PULSVAULT_EMAIL_FROM", "PulsVault"),
        ("PULSVAULT_ALLOWED_NETWORKS", "127.0.0.0/8, localhost"),
        ("PULSVAULT_RETRY_DELAYS", "30,soon"),
        ("PULSVAULT_RETRY_DELAYS", "nan"),
        ("PULSVAULT_DATA_DIR", "/dev/null/data"),
    ],
)
def test_a_bad_setting_stops_the_start(installation, name, value):
    finished = installation.run("serve", "--bind", "127.0.0.1:0", **{name: value})
    assert_refused(finished, name)
    assert "hunter2" not in finished.stderr
    assert not installation.data.exists()


def test_a_port_in_use_or_a_bad_address_stops_the_start(installation):
    with socket.create_server(("127.0.0.1", installation.port)):
        finished = installation.run("serve", "--bind", f"127.0.0.1:{installation.port}")
    assert_refused(finished, f"127.0.0.1:{installation.port}: Address already in use")
    assert_refused(installation.run("serve", "--bind", "8000"), "HOST:PORT")
    assert not installation.data.exists()


def test_a_database_that_does_not_answer_stops_a_command(installation):
    url = f"postgresql://vault@127.0.0.1:{installation.port}/vault"
    assert_refused(installation.run("token", ADMIN, "--team", "acme", DATABASE_URL=url), "DATABASE_URL")
    assert list(installation.data.glob("*.key")) == []


def test_the_version_is_pulsvaults_own(installation):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert installation.run("--version").stdout == f"PulsVault {version}\n"


def test_createsuperuser_points_to_adduser(installation):
    assert_refused(installation.run("createsuperuser", "--noinput", "--email", ADMIN), "pulsvault adduser")


def test_adduser_and_token_work_before_the_first_serve(installation):
    adduser = ["adduser", ADMIN, "--team", "acme", "--role", "viewer", "--password-stdin"]
    assert_refused(installation.run(*adduser, stdin="short\n"), "too short")
    assert_refused(installation.run("adduser", "nobody", *adduser[2:], stdin=PASSWORD), "not an email address")
    assert_refused(installation.run("token", ADMIN, "--team", "acme"), "not a member")

    installation.add_user(ADMIN.upper())
    assert_refused(installation.run(*adduser, stdin=PASSWORD), "last admin")
    printed = installation.run("token", ADMIN, "--team", "acme")
    [token] = printed.stdout.splitlines()
    assert printed.stderr == ""
    assert {stat.S_IMODE(key.stat().st_mode) for key in installation.data.glob("*.key")} == {0o600}
    assert stat.S_IMODE(installation.data.stat().st_mode) == 0o700

    installation.start("web")
    assert "/setup/" not in installation.output
    assert requests.get(f"{installation.url}/v1/projects", headers={"Authorization": f"Bearer {token}"}).ok
    assert requests.get(f"{installation.url}/healthz").status_code == 503
    assert "The worker has stopped" in installation.signed_in().get(installation.url).text

    installation.stop()
    (installation.data / "encryption.key").unlink()
    assert_refused(installation.run("worker"), "encryption.key is missing")
    assert not (installation.data / "encryption.key").exists()
