"""`make drill`: breaks real installations while they work, and reports what became of every notification."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.drill.run import drill, shuffled
from tests.drill.site import Site

DATABASES = ["sqlite", "postgresql"]
FULL_FAULTS, FULL_NOTIFICATIONS = 51, 5000

parser = argparse.ArgumentParser(prog="make drill", description=__doc__)
parser.add_argument("--database", choices=DATABASES, help="default: both, side by side")
parser.add_argument("--faults", type=int, default=FULL_FAULTS, help="for each database; default: %(default)s")
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()


def run_on(database):
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), database) as site:
        names = shuffled(site.open(), options.faults, options.seed)
        verdict = drill(site, names, options.seed, lambda line: print(f"{database}: {line}", flush=True))
        if verdict.problems():
            print(site.log(), file=sys.stderr)
        return verdict


with ThreadPoolExecutor() as pool:
    databases = [options.database] if options.database else DATABASES
    verdicts = dict(zip(databases, pool.map(run_on, databases), strict=True))
for database, verdict in verdicts.items():
    print(f"\n{database}: {verdict.summary()}", *verdict.problems(), sep="\n  ")
if options.faults >= FULL_FAULTS and any(len(verdict.raised) < FULL_NOTIFICATIONS for verdict in verdicts.values()):
    sys.exit(f"A full drill must raise {FULL_NOTIFICATIONS:,} notifications.")
sys.exit(any(verdict.problems() for verdict in verdicts.values()))
