"""Adding, changing, checking and deleting sources."""

from typing import Annotated, Any, cast

from django.db import IntegrityError
from django.utils import timezone
from pydantic import Field

from alerts.ladder import FIRST_RUNG
from alerts.watching import source_edited, source_unwatched
from pulsvault.accounts.access import Actor, Permission
from pulsvault.config import Mark, Secret
from pulsvault.db import assign, locked, relock, writing
from pulsvault.errors import Invalid
from pulsvault.inputs import (
    Input,
    Keyword,
    Name,
    OptionalLink,
    OptionalName,
    Seconds,
    SourcePath,
    all_optional,
)
from pulsvault.worker.wake import wake_worker
from sources import expiry, references, schedule
from sources.behaviour import behaviour_of
from sources.check import Check
from sources.credentials.registry import likeliest
from sources.dates import TypedDate
from sources.kinds import CREDENTIAL, KINDS, require_provider
from sources.models import Source

Threshold = Annotated[int, Field(ge=1, le=1000)]
_NOT_COLUMNS = ("config", "secret_from", "store_secret", "expires_at", "project", "kind", "provider")


class SourceSettings(Input):
    environment: Annotated[Name, Field(description="Any word, such as production or staging.")]
    path: Annotated[SourcePath, Field(description="Names with slashes between them, such as payments/stripe.")]
    config: dict[str, Any] = {}
    secret_from: Annotated[
        references.Reference | None, Field(description="In place of config.secret: where to read it at check time.")
    ] = None
    store_secret: Annotated[
        Secret | None,
        Field(
            title="The store's own secret",
            description="Its token or secret access key. Needed to choose what is read from it, or where that is sent.",
        ),
        Mark.SECRET,
    ] = None
    interval_seconds: Annotated[
        Seconds | None,
        Field(title="Seconds between checks", description="Blank means 900 for a credential and 60 for a monitor."),
    ] = None
    expires_at: Annotated[
        TypedDate, Field(title="Expiry date", description="As YYYY-MM-DD. A date that the provider tells comes first.")
    ] = None
    expiry_warning_days: Annotated[int, Field(ge=1, le=365, title="Days of warning before expiry"), Mark.ADVANCED] = (
        FIRST_RUNG
    )
    threshold: Annotated[
        Threshold | None,
        Field(description="Failures in a row before it notifies. Blank means 2, or 3 for a monitor (heartbeat: 1)."),
        Mark.ADVANCED,
    ] = None
    group: Annotated[OptionalName, Mark.ADVANCED] = ""
    runbook_url: Annotated[
        OptionalLink, Field(title="Runbook link", description="Shown with its alerts."), Mark.ADVANCED
    ] = ""
    enabled: Annotated[bool, Field(description="Turning this off closes its alert as no longer checked.")] = True


class NewSource(SourceSettings):
    project: Keyword
    kind: Keyword
    provider: Annotated[Keyword | None, Field(description="May be left out when the secret is recognised.")] = None


@all_optional
class SourceChange(SourceSettings):
    pass


def create_source(actor: Actor, new: NewSource) -> Source:
    actor.require(Permission.MANAGE)
    provider = new.provider or (_recognised(new) if new.kind == CREDENTIAL else "")
    require_provider(new.kind, provider)
    source = Source(project=actor.named_project(new.project), kind=new.kind, provider=provider)
    with writing():
        _save(actor, source, new)
    return source


def _recognised(new: NewSource) -> str:
    providers = likeliest(str(new.config.get("secret", "")))
    if len(providers) == 1:
        return providers[0]
    why = f"could be for {' or '.join(providers)}" if providers else "was not recognised"
    raise Invalid({"provider": f"Name the provider, since the secret {why}."})


def change_source(actor: Actor, source: Source, change: SourceChange) -> None:
    actor.require(Permission.MANAGE)
    with writing():
        # Together with its store, in the order that a check locks them in.
        involved = [source.pk, source.store_id or 0, change.secret_from.store if change.secret_from else 0]
        list(locked(Source.objects.filter(pk__in=involved, project__team=actor.team)).values_list("pk"))
        relock(source)
        _save(actor, source, change)
        if source.enabled:
            source_edited(source.watched())
        else:
            source_unwatched(source.pk, actor.email)


def _save(actor: Actor, source: Source, settings: SourceSettings) -> None:
    now, kind, was_enabled = timezone.now(), KINDS[source.kind], source.enabled
    assign(source, settings.given(without=_NOT_COLUMNS))
    check = source.check_class
    scheduled = check is not None and check.scheduled
    source.threshold = source.threshold or (check and check.usual_threshold) or kind.threshold
    source.interval_seconds = None if check and not scheduled else source.interval_seconds or kind.interval_seconds
    if source.enabled != was_enabled:
        source.failing, source.consecutive_failures, source.watched_since = False, 0, now
    if source.check_class:
        _configure(actor, source, settings)
        source.next_check_at = schedule.unless_held(source, now) if source.enabled and scheduled else None
        source.lease = ""
        wake_worker()
    elif definition := kind.definitions.get(source.provider):
        references.refer(actor, source, settings.secret_from)  # which refuses one
        source.config = definition.entered(settings.config or {}, source.config).stored()
    elif settings.config or settings.secret_from:
        raise Invalid({"config": "A reported source has no settings of this kind."})
    if "expires_at" in settings.model_fields_set:
        if (typed := settings.expires_at) and not kind.expiry_event_type:
            raise Invalid({"expires_at": "This kind of source has no expiry date."})
        source.typed_expires_at = typed.replace(tzinfo=typed.tzinfo or actor.team.zone) if typed else None
    expiry.settle(source, now)
    source.unverified_at = schedule.unverified_at(source)
    taken = Invalid({"path": f"{source.project} already has a source {source}."})
    if Source.objects.exclude(pk=source.pk).defer("config").at(source.project, source.environment, source.path):
        raise taken
    try:
        source.save()
    except IntegrityError:
        raise taken from None
    behaviour_of(source).saved(actor, source)


def _configure(actor: Actor, source: Source, settings: SourceSettings) -> None:
    given, stored, old_reference = settings.config or {}, source.config, references.reference_of(source)
    if given.get("secret") and settings.secret_from:
        raise Invalid({"config.secret": "Give either the secret or where to read it, not both."})
    if given.get("secret") or "secret_from" in settings.model_fields_set:
        references.refer(actor, source, settings.secret_from)
    if source.store_id:
        given = given | {"secret": None}
    check = cast(type[Check], source.check_class).entered(given, stored)
    refers_anew = references.reference_of(source) != old_reference
    goes_elsewhere = bool(stored) and check.differs(stored, Mark.ENDPOINT)
    if source.store and (refers_anew or goes_elsewhere or settings.store_secret):
        references.confirm(source, source.store, settings.store_secret)
    source.config, source.target, source.cap_key = check.stored(), check.target(), check.cap_key()
    behaviour_of(source).configured(source, stored)
    references.store_edited(source, stored)
    if source.config != stored or refers_anew or given.get("secret"):
        source.held_until = None
    source.has_worked &= source.config == stored and not refers_anew
    if stored and (refers_anew or goes_elsewhere or source.config.get("secret") != stored.get("secret")):
        source.secret_is_new, source.secret_version = True, ""


def delete_source(actor: Actor, source: Source) -> None:
    actor.require(Permission.MANAGE)
    with writing():
        relock(source)
        references.refuse_if_in_use(source)
        behaviour_of(source).deleting(actor, source)
        source_unwatched(source.pk, actor.email)
        source.delete()


def check_now(actor: Actor, source: Source) -> None:
    actor.require(Permission.RESPOND)
    with writing():
        relock(source)
        if source.next_check_at is None:
            behaviour_of(source).check_now(actor, source)
            return
        if source.lease:
            source.check_again = True
        else:
            schedule.check_at_once(source, timezone.now())
        source.save(update_fields=["check_again", "next_check_at", "held_until"])
        wake_worker()
