"""An installation of a given size, running."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.databases import installation_on
from tests.benchmarks.wide import seeding
from tests.benchmarks.wide.stand_ins import StandIns
from tests.support.api import RemoteApi
from tests.support.installation import Installation

ROOT = Path(__file__).parents[3]
METRICS_TOKEN = "for-the-benchmark-only"


@dataclass(frozen=True)
class Size:
    name: str
    sources: int
    alerts: int
    results: int


SIZES = [
    Size("small", 60, 200, 5000),
    Size("tenth", 1000, 10_000, 200_000),
    Size("old", 1000, 100_000, 2_000_000),  # tells growth with history from growth with sources
    Size("large", 10_000, 100_000, 2_000_000),
]


@dataclass
class Site:
    installation: Installation
    stand_ins: StandIns
    api: RemoteApi
    members_api: RemoteApi

    def inside(self, module, call):
        """The value of a call to a module of this package, in a process with the installation's settings."""
        code = f"import django, json; django.setup(); from {__package__} import {module}"
        done = subprocess.run(
            [sys.executable, "-c", f"{code}; print(json.dumps({module}.{call}))"],
            env=self.installation.environment | {"DJANGO_SETTINGS_MODULE": "pulsvault.settings", "PYTHONPATH": ROOT},
            cwd=self.installation.folder,
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@contextmanager
def built(size, database):
    with StandIns() as stand_ins, installation_on(database) as (installation, _):
        installation.environment["PULSVAULT_EMAIL_URL"] = stand_ins.mailbox.url
        installation.environment["PULSVAULT_METRICS_TOKEN"] = METRICS_TOKEN
        site = Site(installation, stand_ins, *seeding.start(installation))
        seeding.plant(site.api, stand_ins, size)
        installation.stop()
        site.inside("multiplying", f"multiply({size.sources}, {size.alerts}, {size.results})")
        installation.start()
        seeding.add_the_present(site.api, size)
        yield site
