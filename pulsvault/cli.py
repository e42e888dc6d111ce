"""The `pulsvault` command: Django's command line with our settings."""

import gc
import os
import sys
from contextlib import nullcontext
from importlib import import_module, metadata
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError

from pulsvault.demo.isolation import throw_away_settings
from pulsvault.server import listener


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would give its own
        print(f"PulsVault {metadata.version('pulsvault')}")
        return
    gc.set_threshold(20_000)  # a batch makes thousands of objects that are about to go anyway
    with throw_away_settings() if sys.argv[1:2] == ["demo"] else nullcontext():
        _run()


def _make_data_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"PULSVAULT_DATA_DIR: cannot use {folder}: {error.strerror}") from None


def _run() -> None:
    settings_module = os.environ["DJANGO_SETTINGS_MODULE"] = "pulsvault.settings"
    try:
        # The default public address follows from --bind, so the port is taken before the settings load.
        if sys.argv[1:2] in (["serve"], ["web"], ["demo"]) and not {"-h", "--help"} & set(sys.argv):
            bound = listener.listen(listener.bind_option(sys.argv[2:]))
            os.environ["PULSVAULT_URL"] = os.environ.get("PULSVAULT_URL", "").strip() or listener.url(bound)
        settings = import_module(settings_module)
        if sys.argv[1:2] not in (["doctor"], ["backup"]):  # which only read
            _make_data_folder(settings.DATA_DIR)
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"pulsvault: {error}")
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        sys.exit(f"pulsvault: cannot use the database (DATABASE_URL, PULSVAULT_DATA_DIR): {cause}")
