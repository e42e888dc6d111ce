"""The network half of a reconciliation pass. It works from a plan, and reports without touching the database."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta

from pulsvault.outbound.deadline import deadline
from pulsvault.worker.jobs import LEASE
from sources.instant.problems import Cause, Problem, as_problems
from sources.instant.providers.definition import Definition, Granted, NameTaken, Registration
from sources.instant.providers.session import Session

TARGETS_AT_ONCE = 5
# Within the lease, so that no call is still under way when another worker takes the source over.
TARGET_SECONDS = 15


@dataclass(frozen=True)
class Stop:
    registration: Registration
    session: Session  # of the account that made it


@dataclass
class Errand:
    """What a pass does for one target, and then what came of it."""

    stops: list[Stop] = field(default_factory=list)
    wanted: Registration | None = None
    is_live: bool = False  # `wanted` is at the provider, as far as we know
    is_renewal: bool = False
    is_first_attempt: bool = False

    granted: Granted | None = None
    was_gone: bool = False
    name_taken: bool = False
    problem: Problem | None = None
    stopped: dict[str, Problem | None] = field(default_factory=dict)  # by the subscription's name


@dataclass(frozen=True)
class Plan:
    instant_id: int
    lease: str
    provisions: bool  # else it only stops subscriptions or looks for silence, and counts as no pass
    definition: Definition
    session: Session
    errands: dict[str, Errand]  # by target

    @property
    def lease_length(self) -> timedelta:
        return LEASE * max(math.ceil(len(self.errands) / TARGETS_AT_ONCE), 1)

    def blame(self, fault: Problem) -> None:
        """Fails what has no outcome of its own."""
        for errand in self.errands.values():
            if errand.wanted and not errand.granted:
                errand.problem = errand.problem or fault
            errand.stopped = {stop.registration.name: fault for stop in errand.stops} | errand.stopped


def carry_out(plan: Plan) -> None:
    with ThreadPoolExecutor(TARGETS_AT_ONCE) as pool:
        list(pool.map(lambda errand: _run(plan, errand), plan.errands.values()))


def _run(plan: Plan, errand: Errand) -> None:
    steps = (_provide, _stop_all) if plan.definition.allows_overlap else (_stop_all, _provide)
    with deadline(TARGET_SECONDS):
        for step in steps:
            step(plan, errand)


def _provide(plan: Plan, errand: Errand) -> None:
    definition, session = plan.definition, plan.session
    if not errand.wanted:
        return
    try:
        with as_problems():
            if errand.is_live and errand.is_renewal:
                errand.granted = definition.renew(session, errand.wanted)
                errand.was_gone = errand.granted is None
            elif errand.is_live:
                errand.was_gone = not definition.confirm(session, errand.wanted)
            if errand.was_gone or not errand.is_live:
                errand.granted = definition.subscribe(session, errand.wanted)
    except NameTaken:
        errand.name_taken = True
    except Problem as problem:
        errand.problem = problem


def _stop_all(plan: Plan, errand: Errand) -> None:
    for stop in errand.stops:
        problem = _stop(plan.definition, stop.session, stop.registration)
        if problem and problem.cause != Cause.THROTTLED and stop.session is not plan.session:
            # The present account may reach the same server. As it may not, only a dead login gives way to it.
            second = _stop(plan.definition, plan.session, stop.registration)
            problem = second if problem.cause == Cause.ACCOUNT else problem
        errand.stopped[stop.registration.name] = problem


def _stop(definition: Definition, session: Session, unwanted: Registration) -> Problem | None:
    try:
        with as_problems():
            definition.stop(session, unwanted)
    except Problem as problem:
        return problem
    return None
