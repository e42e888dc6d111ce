from typing import Any

from django.core.management import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Points to `adduser`: Django's own command knows nothing of teams."

    def run_from_argv(self, argv: list[str]) -> None:
        super().run_from_argv(argv[:2])  # whichever of Django's options were given

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("Use `pulsvault adduser EMAIL --team SLUG --role admin --staff` instead.")
