"""What the running product is made to store: first the seeds that are multiplied, and afterwards the present."""

import random
from datetime import UTC, datetime, timedelta

from tests.support.api import RemoteApi, mail_to, result, slack, webhook
from tests.support.installation import ADMIN
from tests.support.waiting import eventually

MEMBER = "member@example.com"  # a responder, who cannot open the restricted project
# Project, environment and first path segment. The earlier ones get more sources.
PLACES = [
    ("shop", "production", "web"),
    ("platform", "production", "db"),
    ("shop", "staging", "web"),
    ("payroll", "production", "bank"),
    ("shop", "production", "payments"),
    ("platform", "development", "ci"),
    ("data", "prod-eu", "etl"),
    ("labs", "qa", "trial"),
]
ALERTING = ["credential", "http", "heartbeat"]
STEADY = ["tcp", "ssl", "dns", "composite"]


def place(number, name):
    project, environment, prefix = PLACES[number % len(PLACES)]
    return {"project": project, "environment": environment, "path": f"{prefix}/{name}"}


def settle(api):
    eventually(lambda: not api.get("/deliveries?status=queued&limit=1")["count"], 120, every=0.2)


def start(installation):
    installation.add_user(ADMIN, "admin", "--staff")
    installation.add_user(MEMBER, "responder")
    tokens = [installation.run("token", email, "--team", "acme").stdout.strip() for email in (ADMIN, MEMBER)]
    installation.start()
    return [RemoteApi(installation.url, token) for token in tokens]


def _add_routes(api, stand_ins):
    receiver = stand_ins.receiver
    shared = {"destination": api.destination(**webhook(receiver))["id"]}
    gone, spare = webhook(receiver, "/gone"), webhook(receiver, "/spare") | {"fallback": True}
    api.route(shared, webhook(receiver, "/archive"))
    routes = {
        "Payments": ([shared, slack(receiver), gone], {"project": "shop", "prefix": "payments"}),
        "Platform": ([webhook(receiver, "/platform"), spare], {"project": "platform"}),
        "Payroll": ([shared, mail_to("payroll@example.com")], {"project": "payroll"}),
        "Data": ([gone, spare], {"project": "data"}),
        "Trials": ([gone | {"events": ["check.*"]}], {"project": "labs"}),  # leaves the other kinds uncovered
    }
    for name, (channels, path) in routes.items():
        api.route(*channels, name=name, is_default=False, paths=[path])


def add_instant(api, stand_ins, definition, where, account=None, target=None):
    provider = stand_ins.providers[definition]
    if not account:
        name, login = provider.account()
        credential = {"kind": "credential", "provider": name, "config": login, "enabled": False}
        account = api.post("/sources", where | credential | {"path": f"{where['path']}-account"})["id"]
    destination = api.get("/destinations")["items"][0]["id"]
    config = {"account": account, "targets": [target or provider.targets[0]], "forward_to": destination}
    return api.post("/sources", where | {"kind": "instant", "provider": definition, "config": config})


def _instant_seeds(api, stand_ins, number):
    """They cannot be copied, since their provider must know them. The first has an alert, and forwards events."""
    host = stand_ins.code_host

    def add(index, account=None):
        where, target = place(0, f"repository-{index}"), f"acme/repository-{index}"
        return add_instant(api, stand_ins, host.definition, where, account, target)

    def retried_until(is_open):
        api.post(f"/sources/{first['id']}/channel-retry")
        return bool(api.get("/sources/channel-alerts")["count"]) == is_open

    host.refuses_subscriptions = True
    first = add(0)
    eventually(lambda: retried_until(True), every=0.3)
    host.refuses_subscriptions = False
    eventually(lambda: retried_until(False), every=0.3)
    eventually(
        lambda: host.change("acme/repository-0") and api.get("/notifications/log?event_type=trigger.event")["count"],
        every=0.3,
    )
    for index in range(1, number):
        add(index, first["config"]["account"])
    eventually(lambda: api.get("/sources/channels?status=active&limit=1")["count"] == number, 120, every=0.3)


class _Seeds:
    """A source of each type that alerts in each place, and a few that never do."""

    def __init__(self, api, stand_ins):
        self.api, self.stand_ins, self.alerting = api, stand_ins, []
        self.reported = [place(number, f"job-seed{number}") for number in range(len(PLACES))]
        for number in range(len(PLACES)):
            for name in ALERTING:
                more = {"threshold": 2} | (
                    {"expires_at": "2099-01-01"} if (name, number % 3) == (ALERTING[0], 0) else {}
                )
                self.alerting.append(self.add(number, name, more))
        steady = []
        for name in STEADY:  # the composite is of those before it, which need their verdicts first
            steady.append(self.add(0, name, components=steady)["id"])
            eventually(lambda: all(each["last_result"] for each in self.checked()))

    def add(self, number, name, more=None, components=()):
        body = place(number, f"{name}-seed{number}") | self.stand_ins.checked(name, components) | (more or {})
        return self.api.post("/sources", body | ({} if name == "heartbeat" else {"interval_seconds": 3600}))

    def checked(self):
        sources = self.api.get("/sources?limit=250")["items"]
        return [each for each in sources if each["provider"] and not each["ping_url"]]

    def observe(self, outcome):
        """One more result for each."""
        api, self.stand_ins.refusing = self.api, outcome == "failed"
        before = {each["id"]: each["last_result"] for each in self.checked()}
        message = "The job exited with status 1" if outcome == "failed" else None
        api.post("/results", {"results": [result(outcome, **each, message=message) for each in self.reported]})
        for source in self.alerting:
            if source["ping_url"]:
                api.session.get(source["ping_url"] + ("/fail" if outcome == "failed" else "")).raise_for_status()
            else:
                api.post(f"/sources/{source['id']}/check")
        asked = {source["id"] for source in self.alerting}
        eventually(lambda: all(it["last_result"] != before[it["id"]] for it in self.checked() if it["id"] in asked))


def plant(api, stand_ins, size):
    """Each seed has an alert that passes unannounced, one that fires, and one that people work on."""
    for slug in dict.fromkeys(project for project, _, _ in PLACES):
        api.post("/projects", {"slug": slug, "name": slug.title(), "restricted": slug == "payroll"})
    _add_routes(api, stand_ins)
    seeds = _Seeds(api, stand_ins)
    for outcome in ("ok", "failed", "ok", "failed", "failed", "ok", "failed", "failed"):
        seeds.observe(outcome)
    for alert in api.alerts():
        api.post(f"/alerts/{alert['id']}/acknowledge")
        if alert["id"] % 3 == 0:
            api.post(f"/alerts/{alert['id']}/snooze", {"hours": 1})
    settle(api)
    _retry_some(api)
    seeds.observe("ok")
    _instant_seeds(api, stand_ins, max(size.sources // 100, 2))
    settle(api)


def _retry_some(api):
    """The newest failures, which are about different alerts and so do not replace each other."""
    for delivery in api.get("/deliveries?status=not_delivered&limit=3")["items"]:
        api.post(f"/deliveries/{delivery['id']}/retry")


def add_the_present(api, size):
    """Open alerts, tested routes, maintenance and a status page."""
    chance = random.Random(1)
    jobs = api.get("/sources?kind=reported&limit=1")["count"]
    for offset in chance.sample(range(jobs), size.sources // 200 + 3):
        sources = api.get(f"/sources?kind=reported&limit=5&offset={offset}")["items"]
        places = [{name: source[name] for name in ("project", "environment", "path")} for source in sources]
        api.post("/results", {"results": [result("failed", **each) for each in places + places[1:]]})
    for alert in api.alerts("limit=30")[::3]:
        api.post(f"/alerts/{alert['id']}/acknowledge")
    for route in api.get("/routes")["items"][:4]:
        api.post(f"/routes/{route['id']}/test")
    api.patch("/status-page", {"enabled": True, "subscriptions": True})
    for monitor in api.get(f"/status-page/monitors?limit={size.sources // 100 + 3}")["items"]:
        api.patch(f"/status-page/monitors/{monitor['id']}", {"public": True, "display_name": f"Site {monitor['id']}"})
    news = {"title": "Checkout is slow", "message": "We are looking into it."}
    for number in range(size.sources // 200 + 1):
        past = api.post("/announcements", news)["id"]
        api.post(f"/announcements/{past}/updates", {"status": "resolved", "message": "It is quick again."})
        starts = datetime.now(UTC) + timedelta(days=number + 1)
        times = {"starts_at": str(starts), "ends_at": str(starts + timedelta(hours=1)), "public": number % 10 == 0}
        api.post("/maintenance", {"project": "shop", "title": "Database upgrade", "paths": ["web"], **times})
    api.post("/announcements", news)
    settle(api)
