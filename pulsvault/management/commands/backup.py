from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from pulsvault.keys import ENCRYPTION, SIGNING
from pulsvault.operations.backup import back_up
from pulsvault.server import keyring


class Command(BaseCommand):
    help = "Writes the database as it is at one moment to a file. PulsVault may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a new file, or a folder for one that is named after the time")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        try:
            if path.is_dir():
                path /= f"pulsvault-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
            manifest = back_up(path)
        except OSError as error:
            raise CommandError(f"No backup was made: cannot write {path}: {error.strerror}") from None
        encryption, signing = (each.origin(settings.DATA_DIR) or each.file_name for each in (ENCRYPTION, SIGNING))
        self.stdout.write(
            f"Wrote {manifest.rows:,} rows to {path}\n"
            "The keys are not in it. Keep a copy of them, apart from the backups:\n"
            f"  {encryption} ({', '.join(manifest.encryption_fingerprints)}) decrypts the stored secrets. "
            "Without it this backup cannot be restored.\n"
            f"  {signing} signs sessions and links. It can be replaced if it is lost."
        )
        if problem := keyring.encryption_problem(manifest.encryption_fingerprints, "this backup"):
            self.stderr.write(problem)
