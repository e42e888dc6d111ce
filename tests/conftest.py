import gc
import os
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
import time_machine
import trustme
from aiosmtpd.smtp import AuthResult
from django.test import Client
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from pulsvault.accounts.members import NewMember, add_member
from pulsvault.accounts.models import Project, User
from pulsvault.accounts.tokens import NewToken, create_token
from pulsvault.outbound import deadline, http
from tests.channels.services import MARKER
from tests.support.api import LocalApi
from tests.support.http import Server
from tests.support.installation import ADMIN, PASSWORD
from tests.support.smtp import Mailbox
from tests.support.template import Template
from tests.support.worker import Worker

POSTGRESQL = os.environ.get("DATABASE_URL")

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


class Member(LocalApi):
    """Someone in a team, with an API token and a signed-in browser."""

    def __init__(self, email, role, team="acme", *, scope="full", staff=False):
        self.email = email
        self.membership = add_member(NewMember(email=email, team=team, role=role, staff=staff), PASSWORD)
        super().__init__(create_token(self.membership, NewToken(name="tests", scope=scope)))
        self.browser = Client()
        self.sign_in()

    def sign_in(self):
        """Needed again after the clock has jumped past the session's end, or the password has been set again."""
        self.browser.force_login(User.objects.get(email=self.email))

    def page(self, path):
        response = self.browser.get(path)
        assert response.status_code == 200, f"{path}: {response.status_code}"
        return response.text


@pytest.fixture
def member(db):
    return Member


@pytest.fixture
def admin(member):
    """The admin of the team `acme`, which has the project `shop`."""
    admin = member(ADMIN, "admin")
    admin.project = Project.objects.create(team=admin.membership.team, slug="shop", name="Shop")
    return admin


@pytest.fixture
def clock():
    """Stands still until shifted."""
    with time_machine.travel(datetime.now(UTC).replace(microsecond=0), tick=False) as clock:
        yield clock


@pytest.fixture
def worker(db, clock):
    return Worker(clock)


@pytest.fixture
def server():
    """Makes HTTP servers, which stop when the test ends."""
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(Server(*args, **kwargs))


@pytest.fixture
def receiver(server):
    return server()


@pytest.fixture(scope="session")
def ca():
    return trustme.CA()


@pytest.fixture
def use_mailbox(settings):
    """Makes an SMTP server the installation's own."""

    def use(**options):
        mailbox = stack.enter_context(Mailbox(**options))
        settings.EMAIL_BACKEND = "pulsvault.outbound.smtp.EmailBackend"  # Django's test setup replaces it
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
        return mailbox

    with ExitStack() as stack:
        yield use


@pytest.fixture
def mailbox(use_mailbox):
    return use_mailbox()


@pytest.fixture(scope="session")
def server_tls(ca):
    """A server's TLS context, with a certificate from `ca`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    return context


@pytest.fixture
def trusted(ca):
    """Has the installation trust `ca` like a public one."""
    ca.configure_trust(deadline.tls_context(""))
    yield
    deadline.tls_context.cache_clear()
    http._adapter.cache_clear()


@pytest.fixture
def secure_mailbox(use_mailbox, settings, server_tls, trusted):
    """An SMTP server that insists on STARTTLS and a login."""

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == MARKER.encode(), handled=False)

    settings.EMAIL_USE_TLS, settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = True, "vault", MARKER
    return use_mailbox(tls_context=server_tls, require_starttls=True, auth_required=True, authenticator=authenticator)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    with Template(tmp_path_factory.mktemp("template"), POSTGRESQL) as template:
        yield template


@pytest.fixture
def installation(tmp_path, template):
    """On the database that the suite runs on."""
    with template.installation(tmp_path) as installation:
        yield installation


def _uses_the_database(item):
    """pytest-django refuses the database to any other test, and real installations get it from `template`."""
    marks = {mark.name for mark in item.iter_markers()}
    return bool({"db", "transactional_db", "template"} & set(item.fixturenames) or {"django_db", "postgresql"} & marks)


def pytest_collection_finish():
    """What is loaded by now stays for the whole run, so the collector need not walk it again and again."""
    gc.collect()
    gc.freeze()


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("sqlite" if POSTGRESQL else "postgresql"):
            item.add_marker(pytest.mark.skip("for the other database"))
        elif POSTGRESQL and not _uses_the_database(item):
            item.add_marker(pytest.mark.skip("uses no database, so it runs with SQLite's tests"))
    # Real processes mostly wait, so they start first and the others use the cores meanwhile.
    items.sort(key=lambda item: item.path.parent.name not in ("system", "browser", "operations"))
