from pulsvault.management.commands import web
from pulsvault.server.presence import Presence
from pulsvault.server.supervisor import Service
from pulsvault.worker.cluster import WorkerService


class Command(web.Command):
    help = "Runs all of PulsVault: the pages, the API and the worker."
    role = "serve"

    def services(self, bind: str, presence: Presence) -> list[Service]:
        return [*super().services(bind, presence), WorkerService()]
