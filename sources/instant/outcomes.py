"""What a finished pass means for a source's subscriptions, health and alerts."""

import logging
from datetime import datetime, timedelta

from alerts.conditions import PROVISIONING, RENEWAL, SILENCE
from pulsvault.db import assign
from pulsvault.wording import counted, span
from sources.instant import health
from sources.instant.health import Mode
from sources.instant.ledger import Ledger
from sources.instant.models import Happening, Instant, Push, Subscription
from sources.instant.passes import Errand, Plan
from sources.instant.planning import in_stage, replace_soon, retire_unwanted
from sources.instant.problems import Cause, Problem
from sources.instant.providers.definition import Granted

Kind, Stage = Happening.Kind, Subscription.Stage
logger = logging.getLogger(__name__)
_REASONS = {PROVISIONING: "Push could not be set up for {}", RENEWAL: "Push could not be renewed for {}"}


def record_pass(ledger: Ledger, instant: Instant, plan: Plan) -> None:
    by_name = {each.name: each for each in ledger.subscriptions[instant.pk]}
    for errand in plan.errands.values():
        if errand.wanted and errand.wanted.name in by_name:
            _record_provision(ledger, instant, by_name[errand.wanted.name], errand)
        for name, problem in errand.stopped.items():
            _record_stop(ledger, instant, by_name[name], problem)
    retire_unwanted(ledger, instant)
    # After an edit or a retry, what this pass found is old news, and the next one starts at once.
    if plan.provisions and not instant.overtaken and instant.state.wants_push:
        _judge(ledger, instant, plan)
    instant.lease, instant.overtaken = "", False
    silent_at = _watch_for_silence(ledger, instant)
    if not instant.state.wants_push:
        instant.next_pass_at = None
    stops = (each.stop_at for each in ledger.subscriptions[instant.pk])
    instant.due_at = min(filter(None, [instant.next_pass_at, silent_at, *stops]), default=None)
    ledger.show_verdict(instant)


def _record_provision(ledger: Ledger, instant: Instant, subscription: Subscription, errand: Errand) -> None:
    target, renewing = subscription.target, errand.is_renewal and not errand.was_gone
    if errand.granted:
        _activate(ledger, instant, subscription, errand.granted)
        detail = "The provider no longer had it" if errand.was_gone else ""
        ledger.note(instant, Kind.RENEWED if renewing else Kind.PROVISIONED, target=target, detail=detail)
        ledger.count(instant, **{"subscriptions_renewed" if renewing else "subscriptions_created": 1})
    elif errand.name_taken:
        subscription.retire(ledger.now)
    elif errand.problem:
        ledger.note(
            instant, Kind.RENEW_FAILED if renewing else Kind.PROVISION_FAILED, target=target, detail=str(errand.problem)
        )
        ledger.count(instant, creation_failures=1)
        if errand.was_gone and subscription.stage == Stage.ACTIVE:
            subscription.stage, subscription.expires_at, subscription.renew_at = Stage.PENDING, None, None
        if errand.is_first_attempt and not errand.problem.may_have_taken_effect:
            subscription.may_exist = False
    subscription.error = str(errand.problem or "")


def _activate(ledger: Ledger, instant: Instant, subscription: Subscription, granted: Granted) -> None:
    now, definition = ledger.now, instant.definition
    subscription.remote_id, subscription.expires_at = granted.remote_id, granted.expires_at
    if granted.expires_at:
        subscription.renew_at = health.renewal_time(granted.expires_at, definition.renewal_window, now)
    if subscription.stage == Stage.STOPPING:
        return
    for other in ledger.subscriptions[instant.pk]:
        if other is not subscription and (other.target, other.setup) == (subscription.target, subscription.setup):
            if other.stage == Stage.ACTIVE:
                other.retire(now)
            elif other.stage == Stage.STOPPING and definition.renews_by_replacing and not other.remote_id:
                other.remote_id, other.stop_at = granted.remote_id, now
    subscription.stage = Stage.ACTIVE
    if target := ledger.targets[instant.pk].get(subscription.target):
        target.ask_for_read(now)  # for what changed while nothing was subscribed


def _record_stop(ledger: Ledger, instant: Instant, subscription: Subscription, problem: Problem | None) -> None:
    subscription.error = str(problem or "")
    if not problem:
        subscription.finish(Stage.STOPPED)
        ledger.note(instant, Kind.STOPPED, target=subscription.target)
        return
    ledger.count(instant, stop_failures=1)
    subscription.stop_failures += 1
    subscription.stop_at = health.retry_at(subscription.stop_failures, ledger.now, None, problem.retry_after or 0)
    has_no_account = problem.cause == Cause.ACCOUNT and not (subscription.account_id or instant.source_id)
    hopeless = has_no_account or ledger.now - (subscription.ended_at or ledger.now) > instant.definition.longest_life
    if hopeless:
        subscription.finish(Stage.ABANDONED)
        logger.warning(
            "Gave up stopping a %s subscription to %s: %s", instant.provider, subscription.target, str(problem)
        )
    if hopeless or subscription.stop_failures == 1:
        sequel = "PulsVault gave up" if hopeless else "PulsVault keeps trying"
        ledger.note(instant, Kind.STOP_FAILED, target=subscription.target, detail=f"{problem}. {sequel}")


def _judge(ledger: Ledger, instant: Instant, plan: Plan) -> None:
    now, before = ledger.now, instant.state
    problems = {name: errand.problem for name, errand in plan.errands.items() if errand.problem}
    error = next((f"{name}: {problem}" for name, problem in problems.items()), "")
    state = health.after_pass(before, error, now)
    assign(instant, vars(state))
    instant.last_reconciled_at = now
    if problems:
        instant.push_cause = next(iter(problems.values())).cause
        expiries = (each.expires_at for each in in_stage(ledger, instant, Stage.ACTIVE).values())
        live_until = min((at for at in expiries if at and at > now), default=None)
        pause = max(problem.retry_after or 0 for problem in problems.values())
        instant.next_pass_at = health.retry_at(state.failure_count, now, live_until, pause, instant.pk % 11 / 10)
    else:
        instant.next_pass_at = health.next_healthy_pass(state, now)
    if state.fallback_started_at and not before.fallback_started_at:
        ledger.note(instant, Kind.FALLBACK, mode=Mode.POLLING_FALLBACK, detail=error)
        ledger.count(instant, fallback_starts=1)
        for target in ledger.targets[instant.pk].values():
            target.ask_for_read(now)
    elif before.fallback_started_at and not state.fallback_started_at:
        ledger.note(instant, Kind.RESTORED, mode=Mode.INSTANT)
        ledger.count(instant, restorations=1)
    if problems or before.push_error:
        _raise_alerts(ledger, instant, plan)


def _raise_alerts(ledger: Ledger, instant: Instant, plan: Plan) -> None:
    """A target keeps the condition that it first failed with, so one fault is one alert, with no false recovery."""
    targets = ledger.targets[instant.pk]
    for name, target in targets.items():
        errand = plan.errands[name]
        if errand.problem:
            target.condition = target.condition or (RENEWAL if errand.is_renewal else PROVISIONING)
        elif not errand.name_taken:
            target.condition = ""
    for condition, reason in _REASONS.items():
        held = [name for name, target in targets.items() if target.condition == condition]
        if failing := [name for name in held if plan.errands[name].problem]:
            where = failing[0] + (f" and {counted(len(failing) - 1, 'other')}" if failing[1:] else "")
            problem = str(plan.errands[failing[0]].problem)
            ledger.failed(instant, condition, f"{reason.format(where)}. {_consequence(instant)}", problem)
        elif not held:
            ledger.succeeded(instant, condition)


def _consequence(instant: Instant) -> str:
    if instant.fallback_started_at:
        return f"It has fallen back to polling every {span(timedelta(seconds=instant.poll_interval_seconds))}"
    if not instant.can_poll:
        return "This source cannot fall back to polling, so events may be missed"
    if instant.auto_fallback:
        return f"It falls back to polling after {counted(instant.max_failures, 'failure')}"
    return "Automatic fallback is off, so events may be late"


def _watch_for_silence(ledger: Ledger, instant: Instant) -> datetime | None:
    """Says when to look again."""
    seconds = ledger.settings(instant).silence_seconds
    if instant.silent or not (seconds and instant.quiet_since and instant.state.wants_push):
        return None
    limit = timedelta(seconds=seconds)
    if ledger.now < instant.quiet_since + limit:
        return instant.quiet_since + limit
    if Push.objects.filter(instant_id=instant.pk).exists():  # it was the worker that was away
        return ledger.now + timedelta(seconds=1)
    instant.silent, reason = True, f"No notification has come for {span(limit)}"
    ledger.note(instant, Kind.SILENCE, detail=reason)
    ledger.count(instant, silences=1)
    ledger.failed(instant, SILENCE, f"{reason}. {_consequence(instant)}" if instant.fallback_started_at else reason)
    replace_soon(ledger, instant)
    return None
