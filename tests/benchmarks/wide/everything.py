"""The same requests and commands on four sizes of installation, side by side."""

import time
from collections import defaultdict

from tests.benchmarks.wide import timing
from tests.benchmarks.wide.building import SIZES, built

LIMIT, QUICK = 150, 50  # milliseconds
GROUPS = ["Pages", "Admin", "API", "Sources", "Commands", "At rest"]
LIMITED = GROUPS[:3]


def _measure(site):
    for label, milliseconds in timing.reads(site):
        yield {"admin": "Admin", "v1": "API"}.get(label.split("/")[1], "Pages"), label, milliseconds
    for group, measure in {
        "At rest": timing.at_rest,
        "Sources": timing.first_checks,
        "Commands": timing.commands,
    }.items():
        for label, milliseconds in measure(site):
            yield group, label, milliseconds


def _marks(group, times):
    """Growth is judged without the small size, which does not fill every page."""
    tenth, old, large = (times.get(size.name, 0) for size in SIZES[1:])
    marks = {
        "OVER": group in LIMITED and max(times.values()) > LIMIT,
        "GROWS WITH HISTORY": tenth and old > tenth * 1.5 + 10,
        "GROWS WITH SOURCES": old and large > old * 1.5 + 10,
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


def _line(label, cells, marks=""):
    return f"{label:<62}{''.join(f'{cell:>8}' for cell in cells)}  {marks}".rstrip()


def _cells(times):
    return [f"{times[size.name]:,.0f}" if size.name in times else "-" for size in SIZES]


def _table(group, rows):
    yield _line(f"{group} (ms)", [size.name for size in SIZES])
    quick = []
    for label, times in rows.items():
        if group in LIMITED and max(times.values()) < QUICK and not _marks(group, times):
            quick.append(times)
        else:
            yield _line(f"  {label}", _cells(times), _marks(group, times))
    if quick:
        slowest = {size.name: max(times.get(size.name, 0) for times in quick) for size in SIZES}
        yield _line(f"  the slowest of {len(quick)} others", _cells(slowest))


def everything(database):
    """Every page, API read, source kind and command, as history and the number of sources grow tenfold."""
    groups = {group: defaultdict(dict) for group in GROUPS}
    for size in SIZES:
        started = time.monotonic()
        with built(size, database) as site:
            census = ", ".join(f"{number:,} {name}" for name, number in site.inside("multiplying", "census()").items())
            yield f"{size.name}, built in {time.monotonic() - started:.0f} s: {census}"
            for group, label, milliseconds in _measure(site):
                groups[group][label][size.name] = milliseconds
    for group, rows in groups.items():
        yield from _table(group, rows)
