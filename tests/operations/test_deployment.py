"""One real installation, at https://localhost:PORT/vault behind nginx, with only PULSVAULT_URL to say so."""

import re
import stat
from html import unescape
from urllib.parse import urljoin, urlsplit

import pytest
import requests
from standardwebhooks import Webhook

from tests.sources.instant.rig import Rig
from tests.sources.instant.stand_ins.github import Issues
from tests.support.api import RemoteApi, mail_to, webhook
from tests.support.http import Server, reply
from tests.support.installation import ADMIN, PASSWORD, Installation
from tests.support.nginx import Nginx
from tests.support.postgresql import Cluster
from tests.support.smtp import Mailbox
from tests.support.waiting import eventually
from tests.system.test_commands import assert_refused

pytestmark = pytest.mark.sqlite

LINK = re.compile(r'\s(href|src|action|formaction|hx-get|hx-post|data-stale|data-root)="([^"#][^"]*)"')
SIGNING_SECRET = "whsec_" + "A" * 32


@pytest.fixture(scope="module")
def site(tmp_path_factory, ca):
    folder = tmp_path_factory.mktemp("site")
    with Installation(folder) as site, Nginx(ca, site.port, "/vault") as nginx, Mailbox() as mailbox:
        site.nginx, site.mailbox, site.ca_file = nginx, mailbox, str(folder / "ca.pem")
        site.public = f"https://localhost:{nginx.port}/vault"
        ca.cert_pem.write_to_path(site.ca_file)
        site.environment |= {
            "PULSVAULT_URL": site.public,
            "PULSVAULT_EMAIL_URL": mailbox.url,
            "PULSVAULT_RETRY_DELAYS": ",".join(["1"] * 60),
            "SSL_CERT_FILE": site.ca_file,
        }
        site.start()  # which asks /healthz on loopback, without TLS or the sub-path
        first = Browser(site)
        admin = {"email": ADMIN, "password": PASSWORD, "team": "Acme", "project": "Shop"}
        first.submit(site.setup_link, admin)
        shown = first.submit(f"{site.public}/tokens/new/1/", {"name": "tests", "scope": "full"}).text
        site.api = RemoteApi(site.public, re.search(r"pv_[\w-]+", shown)[0])
        site.api.session.verify = site.ca_file
        yield site


class Browser(requests.Session):
    def __init__(self, site):
        super().__init__()
        self.trust_env, self.verify = False, site.ca_file
        self.headers["Origin"] = site.public.removesuffix("/vault")

    def submit(self, url, fields):
        csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(url).text)[1]
        answer = self.post(url, fields | {"csrfmiddlewaretoken": csrf})
        assert answer.status_code == 200
        return answer


def crawl(browser, root, public):
    """Gets one page of each shape that links lead to, and checks every link and redirect on the way."""
    seen, unseen = {}, [f"{root}/", f"{root}/admin/", f"{root}/status/acme/"]
    while unseen:
        url = unseen.pop()
        if (shape := re.sub(r"\d+", "N", urlsplit(url).path)) in seen:
            continue
        answer = seen[shape] = browser.get(url, allow_redirects=False)
        assert answer.status_code in (200, 302), url
        links = [("href", answer.headers["Location"])] if answer.is_redirect else []
        if "text/html" in answer.headers["Content-Type"]:
            links += LINK.findall(answer.text)
        elif "text/css" in answer.headers["Content-Type"]:
            links += [("src", link) for link in re.findall(r'url\("?([\w./][^:")]*)"?\)', answer.text)]
        for attribute, link in links:
            target = urljoin(url, unescape(link)).replace(public, root)
            if urlsplit(target).hostname in ("localhost", "127.0.0.1"):
                assert target.startswith(f"{root}/"), f"{link} on {url}"
                if attribute in ("href", "src", "hx-get"):
                    unseen.append(target)
    return seen


@pytest.fixture(scope="module")
def heard(site):
    """What a webhook got about an alert from the API, one from the worker's own check, and a forwarded event."""
    github = Issues(lambda url, headers, body: Browser(site).post(url, body, headers=headers))
    with Server() as receiver, Server(reply(401)) as provider, github:
        site.api.patch("/status-page", {"enabled": True})
        route = site.api.route(webhook(receiver), mail_to("ops@example.com"))
        site.api.fire()
        site.api.credential(provider.url, threshold=1)
        site.api.post(f"/routes/{route['id']}/test")
        rig = Rig(site.api, github, receiver)
        eventually(lambda: rig.status() == "active")
        assert rig.callback()[0].startswith(f"{site.public}/callbacks/")
        rig.change()
        eventually(lambda: rig.forwarded() and len(receiver.heard()) >= 2 and len(site.mailbox.mails) >= 3)
        eventually(lambda: rig.health()["last_notification_at"])  # a poll may have found the change before its push
        yield [request.body.decode() for request in receiver.requests]


def test_links_in_messages_carry_the_sub_path(site, heard):
    mails = [part.get_content() for mail in site.mailbox.mails for part in mail.iter_parts()]
    for message in heard + mails:
        links = re.findall(r'https://localhost[^\s"<]*', message)
        assert links
        assert all(f"{link}/".startswith(f"{site.public}/") for link in links), links


@pytest.mark.parametrize("port", ["port", "bare_port"])
def test_pages_work_and_stay_below_the_sub_path(site, heard, port):
    root, browser = f"https://localhost:{getattr(site.nginx, port)}/vault", Browser(site)
    login = browser.get(f"{root}/projects/shop/alerts/").url
    assert login == f"{root}/accounts/login/?next=/vault/projects/shop/alerts/"
    landed = browser.submit(login, {"login": ADMIN, "password": PASSWORD})
    assert landed.url == f"{root}/projects/shop/alerts/"
    assert landed.headers["Strict-Transport-Security"] == "max-age=2592000"
    assert {(cookie.path, cookie.secure) for cookie in browser.cookies} == {("/vault/", True)}
    assert browser.get(f"{root}/alerts").url == f"{root}/alerts/"

    pages = crawl(browser, root, site.public)
    assert {"/vault/alerts/N/", "/vault/admin/alerts/alert/", "/vault/instant/N/"} <= set(pages)
    assert sum(shape.endswith((".css", ".js", ".svg")) for shape in pages) > 10

    site.api.fire(port)
    acknowledge = f"{root}/alerts/{site.api.incident(port)['id']}/acknowledge/"
    htmx = {"HX-Request": "true", "X-CSRFToken": browser.cookies["pulsvault_csrf"]}
    assert browser.post(acknowledge, headers=htmx | {"Origin": "https://example.com"}).status_code == 403
    assert browser.post(acknowledge, headers=htmx).status_code == 204
    assert site.api.incident(port)["acknowledged"]
    assert all(path.startswith("/vault/v1/") for path in browser.get(f"{root}/v1/openapi.json").json()["paths"])


def test_a_ping_arrives_and_the_proxy_logs_no_address(site):
    job = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 600}}
    source = site.api.post("/sources", {"project": "shop", "environment": "production", "path": "cron", **job})
    [url] = set(re.findall(rf"{site.public}/ping/\w+", str(site.api.get(f"/sources/{source['id']}"))))
    assert Browser(site).get(url, allow_redirects=False).status_code == 200
    assert site.api.get(f"/sources/{source['id']}")["last_result"]["outcome"] == "ok"
    assert "/ping/" not in (site.nginx.folder / "access.log").read_text()


def test_plain_http_is_redirected_but_health_checks_are_not(site):
    def ask(path, **headers):
        return Browser(site).get(site.url + path, headers=headers, allow_redirects=False)

    plain = {"X-Forwarded-Proto": "http"}
    assert ask("/vault/alerts/", **plain).headers["Location"] == f"{site.public}/alerts/"
    assert ask("/healthz", Host="10.0.0.5:8000", **plain).status_code == 200
    assert ask("/accounts/login/", Host="10.0.0.5:8000").status_code == 400


def test_the_deployment_check_and_the_doctor_find_nothing(site):
    checked = site.run("check", "--deploy", "--fail-level", "WARNING")
    assert (checked.returncode, checked.stderr) == (0, "")
    examined = site.run("doctor")
    assert [line.split()[0] for line in examined.stdout.splitlines()] == ["ok"] * 6, examined.stdout
    assert examined.returncode == 0


def test_a_backup_made_while_running_becomes_two_machines_on_postgresql(site, receiver, tmp_path):
    receiver.answer = reply(503)
    hook = webhook(receiver, secret=SIGNING_SECRET)
    site.api.route(hook, name="Waiting", is_default=False, paths=[{"project": "shop", "prefix": "waiting"}])
    site.api.fire("waiting")
    eventually(lambda: receiver.requests)
    made = site.run("backup", tmp_path)
    [backup] = tmp_path.iterdir()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "encryption.key" in made.stdout
    assert_refused(site.run("restore", backup), "PulsVault is running")
    assert site.stop() == 0
    receiver.answer, first = reply(), receiver.requests[0]
    receiver.requests.clear()

    with Cluster() as cluster, Installation(tmp_path / "web") as web, Installation(tmp_path / "worker") as worker:
        shared = {
            "DATABASE_URL": cluster.url,
            "PULSVAULT_URL": web.url,
            "PULSVAULT_SECRET_KEY": (site.data / "secret.key").read_text(),
            "PULSVAULT_ENCRYPTION_KEYS": (site.data / "encryption.key").read_text(),
        }
        for machine in (web, worker):
            machine.folder.mkdir()
            machine.environment |= shared
        assert "You can start" in web.run("restore", backup).stdout

        cluster.stop()
        web.launch("web")
        worker.launch("worker")
        eventually(lambda: "Waiting" in web.output and "Waiting" in worker.output)
        cluster.start()
        eventually(lambda: web.answers("/healthz") and receiver.requests, 60)
        sent = receiver.requests[0]
        assert sent.headers["webhook-id"] == first.headers["webhook-id"]
        Webhook(SIGNING_SECRET).verify(sent.body, dict(sent.headers))
        RemoteApi(web.url, site.api.token).report("ok", "waiting")
        eventually(lambda: ("waiting", "recovered") in receiver.heard())
        assert_refused(worker.run("restore", backup), "PulsVault is running")
        assert (web.stop(), worker.stop()) == (0, 0)
        assert cluster.sql("SELECT name FROM pulsvault_process") == []
        assert list(tmp_path.glob("*/data/*.key")) == []
