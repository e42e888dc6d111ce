"""`make bench`: PulsVault through its real processes and public interfaces, with default settings.

Name benchmarks to run only those, as in `make bench ARGS=idle_latency`.
`peers` stands for every row of the comparison with Alerta and Alertmanager.
"""

import argparse
import sys

from tests.benchmarks import checks, delivery, instant, pages, retention, statuspage
from tests.benchmarks.databases import DATABASES, installation_on
from tests.benchmarks.peers.comparing import SYSTEMS, compare
from tests.benchmarks.peers.rows import ROWS
from tests.benchmarks.wide.everything import everything

MODULES = [delivery, pages, checks, statuspage, instant, retention]
BENCHMARKS = {each.__name__: each for module in MODULES for each in module.BENCHMARKS}
PEER_ROWS = {f"peers.{row.__name__}": row for row in ROWS}
BY_NAME = BENCHMARKS | {"everything": everything} | PEER_ROWS


def read_options():
    choices = f"Choose among: {', '.join([*BENCHMARKS, 'everything', 'peers', *PEER_ROWS])}"
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__, epilog=choices)
    parser.add_argument("names", nargs="*", default=list(BY_NAME), metavar="NAME")
    parser.add_argument("--database", choices=DATABASES, default="sqlite", help="PulsVault's (default: sqlite)")
    parser.add_argument("--repeats", type=int, default=3, help="of each peers row (default: 3)")
    parser.add_argument("--only", choices=SYSTEMS, action="append", help="run peers rows on this system; repeatable")
    options = parser.parse_intermixed_args()
    options.names = [each for name in options.names for each in (PEER_ROWS if name == "peers" else [name])]
    if not BY_NAME.keys() >= set(options.names):
        sys.exit(choices)
    if options.repeats < 1:
        sys.exit("--repeats must be at least 1")
    return options


def run(name, options):
    if name in PEER_ROWS:
        yield from compare(PEER_ROWS[name], options.only or SYSTEMS, options.repeats, options.database)
    elif name == "everything":
        yield from everything(options.database)
    else:
        with installation_on(options.database) as (installation, _):
            yield from BENCHMARKS[name](installation, installation.start_with_admin())


options = read_options()
for name in options.names:
    print(f"{name}: {BY_NAME[name].__doc__}", flush=True)
    for line in run(name, options):
        print(f"  {line}", flush=True)
