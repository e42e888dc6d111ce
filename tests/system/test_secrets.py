"""A marker in every secret, URL and recipient, echoed back by every receiver, through real processes."""

import re
from base64 import b64encode

from channels.registry import KINDS
from tests.channels.services import MARKER, SERVICES
from tests.support.http import free_port
from tests.support.smtp import Mailbox
from tests.support.waiting import eventually

RECIPIENT = "recipientrecipient@example.com"


def echo(status):
    """Repeats the whole request in the reason phrase, a header and the body."""

    def answer(handler):
        said = f"{handler.path} {handler.headers.get('Authorization')} {MARKER}".encode()
        body = said + handler.received.body
        handler.wfile.write(
            b"HTTP/1.1 %d %s\r\nLocation: /%s\r\nContent-Length: %d\r\n\r\n%s" % (status, said, said, len(body), body)
        )

    return answer


def garbage(handler):
    handler.wfile.write(f"{handler.path} {MARKER}\r\n\r\n".encode())
    handler.close_connection = True


def bad_header(handler):
    handler.wfile.write(f"HTTP/1.1 500 No\r\nContent-Length: 0\r\n{MARKER} {handler.path}\r\n\r\n".encode())


def every_page(installation):
    """All that an admin can reach by following links."""
    with installation.signed_in() as browser:
        pages, unseen = {}, ["/alerts/"]
        while unseen:
            if (path := unseen.pop()) not in pages:
                response = browser.get(installation.url + path)
                assert response.status_code < 500, path
                pages[path] = response.text
                unseen += re.findall(r'<a [^>]*href="(/[^"?#]*)"', response.text)
        return pages


def test_no_secret_or_recipient_leaks(installation, server, receiver):
    urls = [server(answer).url for answer in (echo(401), echo(500), echo(302), garbage, bad_header)]
    urls.append(f"http://127.0.0.1:{free_port()}")
    with Mailbox() as mailbox:
        mailbox.refuse = {RECIPIENT: f"550 No {RECIPIENT} {MARKER}"}
        installation.environment |= {"PULSVAULT_EMAIL_URL": mailbox.url, "PULSVAULT_RETRY_DELAYS": "0.1"}
        api = installation.start_with_admin()
        configs = [(kind, SERVICES[kind].config(url)) for kind in KINDS if kind != "email" for url in urls]
        configs += [("email", {"addresses": [RECIPIENT, "ops@example.com"]}), ("webhook", {"url": receiver.url})]
        route = api.route(*({"destination": api.destination(kind, config)["id"]} for kind, config in configs))
        for number, url in enumerate(urls):
            for placement in ("bearer", "query"):
                api.credential(url, MARKER, f"{placement}/{number}", {"placement": placement}, threshold=1)
        refused = api.post("/sources", {"config": {"secret": MARKER}, "path": [MARKER]}, 422)
        own = api.post("/events", {"type": "custom.check", "wait": True})["results"]
        assert all(result["attempts"] for result in own)
        eventually(lambda: len(receiver.heard()) == 2 and api.get("/deliveries?status=not_delivered")["count"] > 90)

    log = [api.get(f"/notifications/log?limit=250&offset={offset}") for offset in (0, 250)]
    notifications = [request.body for request in receiver.requests] + [mail.as_string() for mail in mailbox.mails]
    told = str([log, notifications, api.get("/deliveries?limit=250"), api.incident("bearer/0"), own])
    answers = [refused, route, *(api.get(f"/{each}?limit=250") for each in ("routes", "destinations", "sources"))]
    pages = every_page(installation)
    assert len(pages) > 100
    assert installation.stop() == 0

    assert "HTTP 401" in told
    for text in (told, installation.output):
        assert MARKER not in text
        assert RECIPIENT not in text
    assert [path for path, page in pages.items() if MARKER in page] == []
    assert MARKER not in str(answers)
    stored = installation.stored_bytes()
    assert b"bearer/0" in stored
    for secret in (MARKER.encode(), b64encode(MARKER.encode())[:40], RECIPIENT.encode(), api.token.encode()):
        assert secret not in stored
