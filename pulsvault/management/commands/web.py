from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from pulsvault.accounts.setup import new_setup_link
from pulsvault.server import listener
from pulsvault.server.prepare import collect_static_files, prepare_to_run
from pulsvault.server.presence import Presence
from pulsvault.server.supervisor import Service, supervise
from pulsvault.server.web import WebService


class Command(BaseCommand):
    help = "Runs the pages and the API without a worker."
    role = "web"

    def add_arguments(self, parser: ArgumentParser) -> None:
        listener.add_bind_option(parser)

    def services(self, bind: str, presence: Presence) -> list[Service]:
        return [WebService(listener.listen(bind), presence)]

    def handle(self, *args: Any, bind: str, **options: Any) -> None:
        presence = prepare_to_run(self.role)
        collect_static_files()
        services = self.services(bind, presence)
        if link := new_setup_link():
            self.stdout.write(f"Create the first admin with this link, which works once:\n\n  {link}\n\n")
        self.stdout.write(f"PulsVault is at {settings.PUBLIC_URL}/ and keeps its data in {settings.DATA_DIR}")
        self.stdout.flush()
        supervise(services)
        presence.withdraw()
