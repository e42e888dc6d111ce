from collections import Counter
from collections.abc import Sequence

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from alerts.models import Alert
from channels.models import Destination
from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, follow_link_into, go_back, member_page
from pulsvault.errors import Invalid
from pulsvault.history_paging import page_of_history
from pulsvault.paging import PAGE_SIZE
from pulsvault.wording import counted
from sources.instant import editing, metrics, reading
from sources.instant.charts import TITLES, charts
from sources.instant.health import Status
from sources.instant.models import Instant
from sources.models import Source

SPANS = (7, 14, 30, 90)
RECENT = 10


def instant_source(request: PageRequest, pk: int) -> Source:
    instants = Source.objects.visible_to(request.actor).filter(instant__isnull=False)
    return get_object_or_404(instants.select_related("instant__account"), pk=pk)


@member_page
def health_list(request: PageRequest) -> HttpResponse:
    groups = reading.by_status(request.actor)
    status = request.GET.get("status") if request.GET.get("status") in groups else None
    page = Paginator(reading.with_status(groups, status), PAGE_SIZE).get_page(request.GET.get("page"))
    counters = metrics.last_48_hours(request.actor, [instant.source_id or 0 for instant in page])
    context = {
        "page": page,
        "rows": [(instant, counters[instant.source_id or 0]) for instant in page],
        "status": status,
        "counts": {name: len(group) for name, group in groups.items() if group or name == status},
        "total": sum(map(len, groups.values())),
    }
    return render(request, "instant/list.html", context)


@member_page
def source_page(request: PageRequest, pk: int) -> HttpResponse:
    follow_link_into(request, Source.objects.filter(pk=pk).values_list("project__team", flat=True))
    source = instant_source(request, pk)
    instant: Instant = source.instant
    context = {
        "source": source,
        "project": source.project,
        "instant": instant,
        "state": instant.state,
        "refresh_seconds": 1 if instant.status == Status.CONNECTING else 5,
        "destination": Destination.objects.visible_to(request.actor).filter(pk=instant.config["forward_to"]).first(),
        "alerts": Alert.objects.open().filter(source_id=pk).order_by("pk"),
        "counters": metrics.last_48_hours(request.actor, [pk])[pk],
        "periods": reading.periods(source)[:RECENT],
        "subscriptions": reading.subscriptions(instant),
        "events": reading.event_deliveries(source, RECENT),
        "alert_deliveries": reading.alert_deliveries(source, RECENT),
        "page": page_of_history(request, reading.history(source)),
    }
    return render(request, "instant/source.html", context)


@member_page
def charts_page(request: PageRequest) -> HttpResponse:
    days = next((span for span in SPANS if str(span) == request.GET.get("days")), 14)
    chosen = request.GET.get("source", "")
    if chosen and not (chosen.isdecimal() and len(chosen) < 19):
        raise Http404("There is no such source.")
    source = instant_source(request, int(chosen)) if chosen else None
    series = metrics.series(request.actor, days, [source.pk] if source else None)
    context = {
        "source": source,
        "spans": SPANS,
        "days": days,
        "first_day": series[0].date,
        "charts": charts(series),
        "titles": TITLES.values(),
        "table": [(day.date, [getattr(day, name) for name in TITLES]) for day in reversed(series)],
    }
    return render(request, "instant/charts.html", context)


@member_page
@require_POST
def retry(request: PageRequest, pk: int) -> HttpResponse:
    editing.retry(request.actor, instant_source(request, pk))
    messages.success(request, "Trying again now.")
    return go_back(request)


def ticked(request: PageRequest) -> list[int]:
    given = request.POST.getlist("source") or request.GET.getlist("source")
    try:
        return editing.Bulk.model_validate({"source_ids": given, "action": "retry"}).source_ids
    except ValidationError:
        raise Invalid({"source": f"Tick from 1 to {editing.MAX_BULK} sources first."}) from None


def report(request: PageRequest, results: Sequence[editing.BulkResult], done: str) -> None:
    for detail, number in Counter(result.detail for result in results).items():
        if detail:
            messages.error(request, f"{counted(number, 'source')} left alone: {detail}")
        else:
            messages.success(request, done.format(counted(number, "source")))


@member_page
@require_POST
def act_on_ticked(request: PageRequest) -> HttpResponse:
    """A button names either a delivery mode, or none for a retry."""
    mode = request.POST.get("delivery_mode")
    request.actor.require(Permission.MANAGE if mode else Permission.RESPOND)
    action = {"action": "delivery", "delivery_mode": mode} if mode else {"action": "retry"}
    try:
        bulk = editing.Bulk.model_validate({"source_ids": ticked(request), **action})
    except ValidationError as error:
        raise Invalid.of(error.errors()) from None
    report(request, editing.act_on_many(request.actor, bulk), "Switched {}." if mode else "Trying {} again now.")
    return go_back(request)
