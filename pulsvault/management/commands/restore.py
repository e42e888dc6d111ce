from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from pulsvault.operations.restore import restore
from pulsvault.server import keyring
from pulsvault.wording import rfc3339


class Command(BaseCommand):
    help = "Loads a backup into a database that holds no data, whether SQLite or PostgreSQL."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `pulsvault backup` wrote")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        try:
            manifest = restore(path)
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}") from None
        self.stdout.write(f"Restored {manifest.rows:,} rows, as they were at {rfc3339(manifest.made_at)}.")
        problem = keyring.signing_problem(manifest.signing_fingerprint)
        self.stdout.write(f"Before you start PulsVault: {problem}" if problem else "You can start PulsVault.")
