from typing import Any

from django.core.management import BaseCommand

from pulsvault.server.prepare import prepare_to_run
from pulsvault.server.supervisor import supervise
from pulsvault.worker.cluster import WorkerService


class Command(BaseCommand):
    help = "Runs checks, timers and sends without the pages."

    def handle(self, *args: Any, **options: Any) -> None:
        presence = prepare_to_run("worker")
        self.stdout.write("The PulsVault worker is running.")
        self.stdout.flush()
        supervise([WorkerService(once_started=presence.keep_fresh)])
        presence.withdraw()
