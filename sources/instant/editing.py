"""What people do to instant sources: saving one, retrying it, and choosing how it gets its events."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from alerts.conditions import PROVISIONING, RENEWAL, SILENCE
from channels.models import Destination
from pulsvault.accounts.access import Actor, Permission
from pulsvault.db import assign
from pulsvault.errors import Conflict, Invalid
from pulsvault.inputs import Input, RowId, Seconds, all_optional, any_case
from sources.behaviour import Behaviour
from sources.instant.health import State
from sources.instant.ledger import Ledger, recording
from sources.instant.models import Happening, Instant, Target
from sources.instant.planning import retire_unwanted
from sources.instant.providers.definition import Definition, Pollable
from sources.instant.providers.registry import DEFINITIONS
from sources.kinds import CREDENTIAL
from sources.models import Source

MAX_BULK = 100


class Delivery(Input):
    delivery_mode: Annotated[Literal["instant", "polling"], BeforeValidator(any_case)] = "instant"
    auto_fallback: Annotated[bool, Field(title="Fall back to polling when push fails")] = State.auto_fallback
    max_failures: Annotated[int, Field(ge=1, le=20, title="Failures before falling back")] = State.max_failures
    restore_after_minutes: Annotated[int, Field(ge=1, le=1440, title="Healthy minutes before push is restored")] = (
        State.restore_after_minutes
    )
    poll_interval_seconds: Annotated[Seconds, Field(title="Seconds between polls")] = State.poll_interval_seconds


@all_optional
class DeliveryChange(Delivery):
    pass


class Bulk(DeliveryChange):
    source_ids: Annotated[list[RowId], Field(min_length=1, max_length=MAX_BULK)]
    action: Annotated[Literal["retry", "delivery"], BeforeValidator(any_case)]

    @property
    def change(self) -> DeliveryChange:
        return DeliveryChange(**self.given(without=("source_ids", "action")))

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        if bool(self.change.given()) != (self.action == "delivery"):
            raise ValueError("Give delivery_mode or a policy field with the action delivery, and none with retry.")
        return self


@dataclass(frozen=True)
class BulkResult:
    source_id: int
    result: Literal["ok", "not_found", "refused"]
    detail: str = ""


class InstantBehaviour(Behaviour):
    page, edit_page = "instant_source", "edit_instant"

    def saved(self, actor: Actor, source: Source) -> None:
        definition = DEFINITIONS[source.provider].load(source.config)
        fresh = {"provider": source.provider, "config": {}, "can_poll": isinstance(definition, Pollable)}
        stored, is_new = Instant.objects.get_or_create(source=source, defaults=fresh)
        with recording([stored.pk]) as ledger:
            instant = ledger.instants[stored.pk]
            _connect(actor, source, instant, definition)
            _set_targets(ledger, instant, definition)
            before = None if is_new else instant.state
            instant.config, instant.enabled = source.config, source.enabled
            if source.interval_seconds:
                # It has no checks, so its interval is that of its polls.
                instant.poll_interval_seconds = source.interval_seconds
            source.interval_seconds = source.unverified_at = None
            source.save(update_fields=["target", "interval_seconds", "unverified_at"])
            _apply(ledger, instant, before, actor)

    def deleting(self, actor: Actor, source: Source) -> None:
        with recording([source.instant.pk]) as ledger:
            instant = ledger.instants[source.instant.pk]
            before, instant.enabled = instant.state, False
            _apply(ledger, instant, before, actor)

    def check_now(self, actor: Actor, source: Source) -> None:
        retry(actor, source)


def _connect(actor: Actor, source: Source, instant: Instant, definition: Definition) -> None:
    """Only what has changed is looked at, so a source whose account is gone can still be disabled."""
    if definition.account != instant.config.get("account"):
        usable = Source.objects.filter(
            project=source.project, kind=CREDENTIAL, provider__in=definition.account_providers
        )
        if not (account := usable.filter(pk=definition.account).first()):
            kinds = " or ".join(definition.account_providers)
            raise Invalid({"config.account": f"Choose a {kinds} credential of the project {source.project.slug}."})
        instant.account_id, source.target = account.pk, definition.origin_for(account.config)
    is_known = Destination.objects.integrations(actor).filter(pk=definition.forward_to).exists()
    if definition.forward_to != instant.config.get("forward_to") and not is_known:
        raise Invalid({"config.forward_to": f"There is no destination {definition.forward_to} in this team."})


def _set_targets(ledger: Ledger, instant: Instant, definition: Definition) -> None:
    targets = ledger.targets[instant.pk]
    # Another account's primary calendar is another calendar, with a baseline of its own.
    foreign = definition.own_targets if targets and instant.definition.identity() != definition.identity() else ()
    for name in [name for name in targets if name not in definition.targets or name in foreign]:
        targets.pop(name).delete()
    new = [Target(instant=instant, name=name) for name in definition.targets if name not in targets]
    targets.update({target.name: ledger.track(target) for target in Target.objects.bulk_create(new)})


def _apply(ledger: Ledger, instant: Instant, before: State | None, actor: Actor) -> None:
    """Brings everything else in line with what was set, and has it reconciled and read at once."""
    targets = ledger.targets[instant.pk].values()
    if not instant.state.wants_push:
        assign(instant, {"push_error": "", "failure_count": 0, "fallback_started_at": None, "stable_since": None})
        instant.silent = False
        ledger.close_alerts(instant, [PROVISIONING, RENEWAL, SILENCE], actor.email)
    if not instant.enabled:
        instant.poll_error, instant.poll_failures = "", 0
    for target in targets:
        target.lease, target.read_at = "", ledger.now if instant.enabled and instant.can_poll else None
        target.condition = target.condition if instant.state.wants_push else ""
        target.failures = target.failures if instant.enabled else 0
    if not before or before.runtime_mode != instant.state.runtime_mode:
        ledger.note(instant, Happening.Kind.MODE_CHANGED, mode=instant.state.runtime_mode, actor=actor.email)
    retire_unwanted(ledger, instant)
    instant.ask_for_pass(ledger.now)
    ledger.wakes_worker = True


def instant_of(source: Source) -> Instant:
    if not hasattr(source, "instant"):
        raise Conflict("This is not an instant source.")
    return source.instant


def retry(actor: Actor, source: Source) -> None:
    actor.require(Permission.RESPOND)
    with recording([pk := instant_of(source).pk]) as ledger:
        _retry(ledger, ledger.instants[pk], actor)


def _retry(ledger: Ledger, instant: Instant, actor: Actor) -> None:
    if not instant.state.wants_push:
        raise Conflict("This source is switched to polling." if instant.state.enabled else "This source is disabled.")
    if not instant.account_id:
        raise Conflict("This source's account was deleted. Edit it and choose another.")
    if not (instant.next_pass_at and instant.next_pass_at <= ledger.now):
        ledger.note(instant, Happening.Kind.RETRIED, actor=actor.email)
    instant.ask_for_pass(ledger.now)
    for target in ledger.targets[instant.pk].values():
        target.ask_for_read(ledger.now)
    ledger.wakes_worker = True


def change_delivery(actor: Actor, source: Source, change: DeliveryChange) -> None:
    actor.require(Permission.MANAGE)
    with recording([pk := instant_of(source).pk]) as ledger:
        _change_delivery(ledger, ledger.instants[pk], actor, change)


def _change_delivery(ledger: Ledger, instant: Instant, actor: Actor, change: DeliveryChange) -> None:
    if change.delivery_mode == "polling" and not instant.can_poll:
        raise Invalid({"delivery_mode": f"{instant.provider} has no polling counterpart."})
    before = instant.state
    assign(instant, change.given())
    if instant.state != before:
        _apply(ledger, instant, before, actor)


def act_on_many(actor: Actor, bulk: Bulk) -> list[BulkResult]:
    actor.require(Permission.RESPOND if bulk.action == "retry" else Permission.MANAGE)
    visible = dict(Source.objects.visible_to(actor).filter(pk__in=bulk.source_ids).values_list("pk", "instant"))
    results = []
    with recording([pk for pk in visible.values() if pk]) as ledger:
        for source_id in dict.fromkeys(bulk.source_ids):
            try:
                if source_id not in visible:
                    results.append(BulkResult(source_id, "not_found", "Not found."))
                    continue
                if not (instant := ledger.instants.get(visible[source_id])):
                    raise Conflict("This is not an instant source.")
                if bulk.action == "retry":
                    _retry(ledger, instant, actor)
                else:
                    _change_delivery(ledger, instant, actor, bulk.change)
            except Conflict as conflict:
                results.append(BulkResult(source_id, "refused", str(conflict)))
            except Invalid as invalid:
                results.append(BulkResult(source_id, "refused", " ".join(invalid.problems.values())))
            else:
                results.append(BulkResult(source_id, "ok"))
    return results
