"""Which subscriptions a source should have, and what a pass must do about it."""

import secrets
from collections import defaultdict
from datetime import timedelta

from django.conf import settings

from pulsvault.accounts.tokens import digest
from pulsvault.db import update_rows
from pulsvault.links import public_link
from sources.instant.accounts import Sessions
from sources.instant.ledger import Ledger
from sources.instant.models import Instant, Subscription
from sources.instant.passes import Errand, Plan, Stop
from sources.models import Source

Stage = Subscription.Stage


def _setup(instant: Instant) -> str:
    return digest(f"{instant.definition.identity()} {settings.PUBLIC_URL}")


def in_stage(ledger: Ledger, instant: Instant, stage: Stage) -> dict[str, Subscription]:
    """By target, for the stages in which a target has at most one."""
    return {each.target: each for each in ledger.subscriptions[instant.pk] if each.stage == stage}


def retire_unwanted(ledger: Ledger, instant: Instant) -> None:
    wanted, setup = ledger.targets[instant.pk] if instant.state.wants_push else {}, _setup(instant)
    unwanted = [
        each
        for each in ledger.subscriptions[instant.pk]
        if each.stage in (Stage.PENDING, Stage.ACTIVE) and (each.target not in wanted or each.setup != setup)
    ]
    for each in unwanted:
        each.retire(ledger.now)
    update_rows(unwanted, ["stage"])  # now, to make room for their successors
    take_stock(ledger, instant)


def take_stock(ledger: Ledger, instant: Instant) -> None:
    active, targets = in_stage(ledger, instant, Stage.ACTIVE).values(), ledger.targets[instant.pk].values()
    instant.expected_targets = len(targets)
    instant.active_targets = sum(each.is_live(ledger.now) for each in active)
    instant.expires_at = min((each.expires_at for each in active if each.expires_at), default=None)
    instant.renew_at = min((each.renew_at for each in active if each.renew_at), default=None)
    instant.awaits_baseline = instant.can_poll and not all(target.has_baseline for target in targets)
    if instant.active_targets:
        instant.quiet_since = instant.quiet_since or ledger.now
    elif not instant.silent:
        instant.quiet_since = None


def replace_soon(ledger: Ledger, instant: Instant, target: str | None = None) -> None:
    """For a provider that cannot be asked whether a subscription still exists, once there is reason to doubt it."""
    if instant.definition.renews_by_replacing and not instant.failure_count:
        for each in in_stage(ledger, instant, Stage.ACTIVE).values():
            if target in (None, each.target):
                each.renew_at = ledger.now
                instant.ask_for_pass(ledger.now)
        take_stock(ledger, instant)


def plan_pass(ledger: Ledger, instant: Instant, sessions: Sessions) -> Plan:
    retire_unwanted(ledger, instant)
    now, definition = ledger.now, instant.definition
    provisions = instant.state.wants_push and instant.next_pass_at is not None and instant.next_pass_at <= now
    account_ids = {instant.account_id, *(each.account_id for each in ledger.subscriptions[instant.pk])}
    accounts = Source.objects.select_related("store").in_bulk(account_ids - {None})
    session = sessions.of(definition, accounts.get(instant.account_id))
    errands: dict[str, Errand] = defaultdict(Errand)
    if provisions:
        errands.update({target: _errand(ledger, instant, target) for target in ledger.targets[instant.pk]})
    for each in ledger.subscriptions[instant.pk]:
        is_in_the_way = provisions and not definition.allows_overlap
        if each.stop_at is None or each.ended_at is None or (each.stop_at > now and not is_in_the_way):
            continue
        if definition.renews_by_replacing and not each.remote_id:
            # Stopping it takes an id that only its next push or its successor can tell.
            each.stop_at = each.ended_at + definition.longest_life + timedelta(minutes=1)
            if each.stop_at <= now:
                each.finish(Stage.STOPPED)
            continue
        own = sessions.of(definition.load(each.config), each.former_account() or accounts.get(each.account_id))
        errands[each.target].stops.append(Stop(each.registration, own))
    return Plan(instant.pk, secrets.token_hex(8), provisions, definition, session, errands)


def _errand(ledger: Ledger, instant: Instant, target: str) -> Errand:
    active = in_stage(ledger, instant, Stage.ACTIVE).get(target)
    pending = in_stage(ledger, instant, Stage.PENDING).get(target)
    is_due = bool(active and active.is_due(ledger.now))
    if active and not pending and not (is_due and instant.definition.renews_by_replacing):
        return Errand(wanted=active.registration, is_live=True, is_renewal=is_due)
    pending = pending or _new_subscription(ledger, instant, target, active)
    is_first_attempt, pending.may_exist = not pending.may_exist, True
    return Errand(wanted=pending.registration, is_renewal=bool(active), is_first_attempt=is_first_attempt)


def _new_subscription(ledger: Ledger, instant: Instant, target: str, predecessor: Subscription | None) -> Subscription:
    key = secrets.token_hex(16)
    subscription = Subscription.objects.create(
        instant=instant,
        account_id=instant.account_id,
        target=target,
        name=digest(key),
        secrets={"callback_url": public_link("callback", key), "secret": secrets.token_urlsafe(32)},
        config=instant.config,
        setup=_setup(instant),
        remote_id=predecessor.remote_id if predecessor else "",  # Google's names the resource, not the channel
    )
    ledger.subscriptions[instant.pk].append(ledger.track(subscription))
    return subscription
