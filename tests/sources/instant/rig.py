"""An instant source between a stand-in provider and a webhook receiver."""

import threading
from collections import deque
from concurrent.futures import Future

from django.test import Client

from pulsvault.worker.jobs import Job
from tests.support.api import webhook


class Web(Job):
    """Answers callbacks on the test's own thread, the only one that sees its transaction."""

    def __init__(self, worker):
        self.waiting, self.nudge = deque(), worker.finished.set
        worker.jobs.append(self)

    @property
    def in_flight(self):
        return len(self.waiting)

    def post(self, url, headers, body):
        if threading.current_thread() is threading.main_thread():
            kind = headers.get("Content-Type", "text/plain")
            return Client(enforce_csrf_checks=True).generic("POST", url, body, kind, headers=headers)
        self.waiting.append((answer := Future(), (url, headers, body)))
        self.nudge()
        return answer.result(10)

    def step(self):
        while self.waiting:
            answer, request = self.waiting.popleft()
            answer.set_result(self.post(*request))


class Rig:
    def __init__(self, api, provider, receiver, path="inbox", targets=None, config=None, account=None, **more):
        self.api, self.provider, self.receiver, self.path = api, provider, receiver, path
        self.target = provider.targets[0]
        place = {"project": "shop", "environment": "production"}
        name, login = provider.account()
        # Its own checks would only add noise.
        credential = {"kind": "credential", "provider": name, "config": login, "enabled": False}
        self.account = account or api.post("/sources", place | credential | {"path": f"accounts/{path}"})["id"]
        self.destination = api.destination(**webhook(receiver, f"/{path}"))["id"]
        self.config = {"account": self.account, "targets": targets or [self.target], "forward_to": self.destination}
        self.body = place | {"path": path, "kind": "instant", "provider": provider.definition}
        self.id = api.post("/sources", self.body | {"config": self.config | (config or {})} | more)["id"]

    def change(self, *args, **kwargs):
        return self.provider.change(self.target, *args, **kwargs)

    def messages(self):
        return [request.json for request in self.receiver.requests if request.path == f"/{self.path}"]

    def forwarded(self):
        return [self.provider.identity(message["data"]["event"]) for message in self.messages()]

    def health(self):
        return next(each for each in self.api.get("/sources/channels")["items"] if each["id"] == self.id)

    def status(self):
        return self.health()["status"]

    def events(self):
        return self.api.get(f"/sources/{self.id}/channel-events?limit=250")

    def history(self):
        return [each["kind"] for each in reversed(self.events()["items"])]

    def alerts(self, status="active"):
        alerts = self.api.get(f"/sources/channel-alerts?status={status}")["items"]
        return {each["condition"]: each for each in reversed(alerts) if each["source_id"] == self.id}

    def deliver_by(self, status=None, **change):
        return self.api.patch(f"/sources/{self.id}/delivery", change, status)

    def edit(self, status=None, **change):
        return self.api.patch(f"/sources/{self.id}", change, status)

    def retry(self, status=202):
        return self.api.post(f"/sources/{self.id}/channel-retry", status=status)

    def callback(self):
        """The address and secret of its first live subscription, as the provider knows them."""
        live = self.provider.live()[0]
        live = live.get("config", live)
        url = next(live[name] for name in ("address", "notificationUrl", "url") if name in live)
        return url, next(live[name] for name in ("token", "clientState", "secret") if name in live)


def crash(worker, providers, calls=None):
    """The worker starts what is due and dies, after that many calls to each provider, before it records anything."""
    jobs = [worker.job("Reconciler"), worker.job("Poller")]
    for provider in providers:
        provider.calls_left = calls
    for job in jobs:
        job.step()
    while any(len(job._finished) < job.in_flight for job in jobs):
        worker.finished.wait(0.002)
        worker.finished.clear()
        worker.job("Web").step()
    for job in jobs:
        job._pool.shutdown()
        worker.jobs[worker.jobs.index(job)] = successor = type(job)()
        successor.nudge = job.nudge
    for provider in providers:
        provider.calls_left = None
