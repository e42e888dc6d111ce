from typing import Any

from django.core.management import BaseCommand, CommandError

from pulsvault.operations.doctor import Level, examine
from pulsvault.wording import counted


class Command(BaseCommand):
    help = "Checks the database, the keys, the public URL, the mail server and the worker. It changes nothing."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        problems = 0
        for finding in examine():
            self.stdout.write(f"{finding.level:<8}{finding.subject + ':':<13}{finding.text}")
            self.stdout.flush()
            problems += finding.level is Level.PROBLEM
        if problems:
            raise CommandError(f"Found {counted(problems, 'problem')}.")
