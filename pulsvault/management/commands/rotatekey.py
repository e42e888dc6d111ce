from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from pulsvault.keys import ENCRYPTION, SIGNING
from pulsvault.operations.rotation import rotate_encryption, rotate_signing
from pulsvault.server import keyring
from pulsvault.wording import counted


class Command(BaseCommand):
    help = "Stores every secret with the first encryption key, or makes a new signing key the installation's."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("key", choices=["encryption", "signing"])

    def handle(self, *args: Any, key: str, **options: Any) -> None:
        self.stdout.write(self._encryption() if key == "encryption" else self._signing())

    def _encryption(self) -> str:
        count = rotate_encryption()
        (first, *others), origin = keyring.held_fingerprints(), ENCRYPTION.origin(settings.DATA_DIR)
        if not others:
            raise CommandError(
                f"{origin} holds only one key. Make another with `openssl rand -base64 32`, put it before that one, "
                "restart PulsVault and run this again."
            )
        return (
            f"Encrypted {counted(count, 'secret')} again. All are now stored with the first key, {first}.\n"
            f"You can now drop every other key from {origin}, on each machine. "
            f"Keep a copy of {' and '.join(others)} for as long as you keep earlier backups."
        )

    def _signing(self) -> str:
        if not rotate_signing():
            raise CommandError(
                f"The signing key has not changed. Set a new {SIGNING.variable}, or delete {SIGNING.file_name} "
                "to have one made, and run this again."
            )
        return f"{SIGNING.origin(settings.DATA_DIR)} is now the signing key. Everyone has to sign in again."
