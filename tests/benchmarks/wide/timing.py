"""What is timed on each installation. Each function yields a label and milliseconds."""

import json
import statistics
import time
from base64 import urlsafe_b64encode
from functools import partial

from tests.benchmarks.wide import seeding
from tests.benchmarks.wide.building import METRICS_TOKEN
from tests.support.api import result
from tests.support.installation import ADMIN
from tests.support.waiting import eventually

REPEATS, REST_SECONDS = 5, 5


def _once(action, *arguments):
    started = time.monotonic()
    action(*arguments)
    return (time.monotonic() - started) * 1000


def _median(action):
    """After a first go that is not counted, unless it takes so long that no cache would matter."""
    if (first := _once(action, 0)) > 1000:
        return first
    return statistics.median(_once(action, number + 1) for number in range(REPEATS))


def reads(site):
    installation = site.installation
    browsers = [installation.signed_in(email) for email in (ADMIN, seeding.MEMBER)]
    clients = [site.api.session, site.members_api.session]
    for label, path, as_member in site.inside("addresses", "every_read()"):
        session = (clients if path.startswith("/v1/") else browsers)[as_member]
        headers = {"Authorization": f"Bearer {METRICS_TOKEN}"} if path == "/metrics" else {}
        get, statuses = partial(session.get, installation.url + path, headers=headers, allow_redirects=False), set()
        milliseconds = _median(lambda _, get=get, statuses=statuses: statuses.add(get().status_code))
        assert statuses <= {200, 302, 405}, f"{path} answered {statuses}"
        assert "page=after" not in path or 'id="first-page"' in get().text, f"{path} gave the first page"
        if statuses == {200}:  # the others only lead elsewhere, or take only a POST
            yield label, milliseconds


def first_checks(site):
    """From the request that adds a source until its first result can be read."""
    api, stand_ins = site.api, site.stand_ins
    component = api.get("/sources?kind=credential&outcome=ok&limit=1")["items"][0]["id"]

    def checked(name, number):
        source = api.post("/sources", seeding.place(0, f"new-{name}-{number}") | stand_ins.checked(name, [component]))
        if source["ping_url"]:
            api.session.get(source["ping_url"]).raise_for_status()
        assert eventually(lambda: api.get(f"/sources/{source['id']}")["last_result"], every=0.005)["outcome"] == "ok"

    def subscribed(definition, number):
        stand_ins.providers[definition].forget_subscriptions()  # Microsoft allows only one for a mailbox
        source = seeding.add_instant(api, stand_ins, definition, seeding.place(0, f"new-{definition}-{number}"))
        history = f"/sources/{source['id']}/channel-events"
        eventually(lambda: any(each["stage"] == "active" for each in api.get(history)["subscriptions"]), every=0.005)

    def reported(number):
        api.post("/results", {"results": [result("ok", **seeding.place(0, f"new-job-{number}"))]})

    for name in [*seeding.ALERTING, *seeding.STEADY]:
        yield f"add and check: {name}", _median(lambda number, name=name: checked(name, number))
    yield "add and check: reported", _median(reported)
    for definition in stand_ins.providers:
        yield f"add with its account, subscribe: {definition}", _median(lambda n, it=definition: subscribed(it, n))


def _token(number):
    """A JWT, whose check needs no provider."""
    parts = [{"alg": "HS256"}, {"sub": str(number), "exp": 4_000_000_000}, "signature"]
    return ".".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


def commands(site):
    """Once each, beside the running server. Most of the time goes to starting Python and Django."""
    installation = site.installation

    def run(*arguments, stdin=""):
        done = installation.run(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stdout + done.stderr

    keys = "".join(f"TOKEN_{number}={_token(number)}\n" for number in range(20))
    importing = ["importenv", ADMIN, "-", "--team", "acme", "--project", "shop", "--all"]
    yield "adduser", _once(installation.add_user, "new@example.com")
    yield "token", _once(run, "token", ADMIN, "--team", "acme")
    yield "importenv, 20 keys", _once(lambda: run(*importing, stdin=keys))
    yield "doctor", _once(run, "doctor")
    yield "backup", _once(run, "backup", installation.folder)
    installation.stop()
    yield "serve, until healthy", _once(installation.start)


def at_rest(site):
    """The CPU time of its processes, which go on with their scheduled checks, for each second without a visitor."""
    processes = site.installation.processes()
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(REST_SECONDS)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    yield "CPU in each second without a visitor", used / REST_SECONDS * 1000
