"""Gives a stopped installation its size and its past, by copying the rows that it stored for the seeds.

A copy keeps its seed's project, environment and route. Ids, paths and times are its own, except times in sentences.
"""

import copy as objects
import random
import secrets
from collections import defaultdict
from datetime import timedelta
from functools import partial

from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from alerts.maintenance.models import Window
from alerts.models import Action, Alert
from pulsvault.accounts.models import Project
from pulsvault.accounts.tokens import digest
from pulsvault.db import insert_rows
from routes.models import Attempt, Delivery, ManualRetry, Notification
from sources import schedule
from sources.instant.models import DailyCount, Happening
from sources.models import Day, Result, Source
from sources.monitors.models import PingAddress
from statuspage.models import Announcement, Update
from tests.benchmarks.wide.copying import ON_SQLITE, copy, day_of, earlier, number_copies, plan, replaced, sql
from tests.benchmarks.wide.seeding import PLACES
from tests.support.installation import ADMIN

DAY = 86400
# Just short of how long attempts and results are kept, so that nothing is pruned while it is measured.
DAYS, RESULT_SECONDS = 88, int(6.9 * DAY)
SHARES = {"job": 40, "credential": 30, "http": 12, "heartbeat": 10, "tcp": 12, "ssl": 16, "dns": 6, "composite": 3}
INTERVALS = {60: 0.3, 900: 5, 3600: 30, 6 * 3600: 35, DAY: 30}
BUSIEST = [0.1, 0.05, 0.02]  # the shares of all results that three jobs have
SERVICES = ["checkout", "search", "mailer", "ledger", "gateway", "images", "reports", "sessions"]
chance = random.Random(1)


def _weight(seed):
    rank = PLACES.index((seed.project.slug, seed.environment, seed.path.partition("/")[0]))
    return SHARES[seed.path.partition("/")[2].partition("-")[0]] / (rank + 1)


def _vary(source, now):
    if source.next_check_at:
        [source.interval_seconds] = chance.choices(list(INTERVALS), list(INTERVALS.values()))
        source.next_check_at = now + timedelta(seconds=chance.uniform(0, source.interval_seconds))
        source.unverified_at = schedule.unverified_at(source)
    if source.typed_expires_at:
        source.expires_at = source.typed_expires_at = now + timedelta(days=chance.uniform(5, 700))
        source.expiry_due_at = now


def _copy_sources(number, now):
    """Gives every source that has a past, each with its `seed`."""
    seeds = list(Source.objects.filter(path__contains="-seed").select_related("project").order_by("pk"))
    instants = list(Source.objects.filter(kind="instant").order_by("pk"))
    copies = []
    for index, seed in enumerate(chance.choices(seeds, list(map(_weight, seeds)), k=number - Source.objects.count())):
        copies.append(source := objects.copy(seed))
        prefix, _, name = seed.path.partition("-seed")[0].partition("/")
        source.seed, source.path = seed, f"{prefix}/{chance.choice(SERVICES)}/{name}-{index}"
        _vary(source, now)
    insert_rows(copies)
    addresses, pings = {each.source_id: each for each in PingAddress.objects.all()}, []
    for source in copies:
        if source.seed.pk in addresses:
            pings.append(ping := objects.copy(addresses[source.seed.pk]))
            token = secrets.token_hex(20)
            ping.source_id, ping.secret, ping.digest = source.pk, {"token": token}, digest(token)
    insert_rows(pings)
    for source in seeds + instants:
        source.seed = instants[0] if source.kind == "instant" else source
    Source.objects.update(watched_since=now - timedelta(DAYS + 1))
    return seeds + instants + copies


def _copy_alerts(sources, number):
    """Most sources have a few, and some flap: the worst has one in twenty."""
    stories = defaultdict(list)
    for pk, source_id in Alert.objects.filter(resolved_at__isnull=False).order_by("pk").values_list("pk", "source_id"):
        stories[source_id].append(pk)
    sources = [source for source in sources if stories[source.seed.pk]]
    weights = [min(chance.paretovariate(1.2), 300) for _ in sources]
    weights[0] = sum(weights) / 19
    times = sorted(chance.sample(range(600, DAYS * DAY), number), reverse=True)
    first, rows = Alert.objects.latest("pk").pk + 1, []
    for pk, (ago, source) in enumerate(zip(times, chance.choices(sources, weights, k=number), strict=True), first):
        seed = source.seed
        rows.append((pk, chance.choice(stories[seed.pk]), source.pk, seed.pk, source.path, ago))
    plan("alerts", "id bigint, seed_id bigint, source_id bigint, seed_source_id bigint, path text, ago bigint", rows)
    own = {"id": "plan.id", "source_id": "plan.source_id", "path": "plan.path"}
    copy(Alert, "alerts plan", "seed.id = plan.seed_id", "plan.id", **own)
    copy(Action, "alerts plan", "seed.alert_id = plan.seed_id", "plan.id, seed.id", alert_id="plan.id")
    _copy_outbox()
    of_seeds = [pk for each in stories.values() for pk in each]
    Notification.objects.filter(subject_kind="alert", subject_id__in=of_seeds).delete()
    Alert.objects.filter(pk__in=of_seeds).delete()


def _copy_outbox():
    key = "replace(seed.order_key, plan.seed_source_id || ':', plan.source_id || ':') AS order_key"
    about = "seed.subject_id = plan.seed_id AND seed.subject_kind = 'alert'"
    number_copies("notifications", Notification, "alerts", about, f"plan.path, {key}")
    path = "seed.path", "plan.path"
    url, thread, own_id = (
        [f"'{before}' || {alert} || '{after}'" for alert in ("seed.subject_id", "plan.parent_id")]
        for before, after in (("/alerts/", "/"), ("pulsvault-", "-"), ('"id": ', ', "url"'))
    )
    texts = {"wording": replaced("seed.wording", path, url, thread), "data": replaced("seed.data", path, url, own_id)}
    own = {"id": "plan.id", "order_key": "plan.order_key", "subject_id": "plan.parent_id", "path": "plan.path"}
    copy(Notification, "notifications plan", "seed.id = plan.seed_id", "plan.id", **texts, **own)
    _copy_deliveries("notifications")


def _copy_deliveries(notifications):
    name = f"deliveries_of_{notifications}"
    number_copies(name, Delivery, notifications, "seed.notification_id = plan.seed_id", "plan.order_key")
    own = {"id": "plan.id", "order_key": "plan.order_key", "notification_id": "plan.parent_id"}
    copy(Delivery, f"{name} plan", "seed.id = plan.seed_id", "plan.id", **own)
    for model in (Attempt, ManualRetry):
        copy(model, f"{name} plan", "seed.delivery_id = plan.seed_id", "plan.id, seed.id", delivery_id="plan.id")


def _copy_forwarded_events(number):
    """All from one instant source, within the last day."""
    seed, last = Notification.objects.filter(subject_kind="source")[0], Notification.objects.latest("pk").pk
    rows = [(last + 1 + n, seed.pk, seed.order_key, DAY - n * DAY // number) for n in range(number)]
    plan("events", "id bigint, seed_id bigint, order_key text, ago bigint", rows)
    copy(Notification, "events plan", "seed.id = plan.seed_id", "plan.id", id="plan.id")
    _copy_deliveries("events")


def _result_counts(sources, number):
    """A check has as many as its interval gives, and reported jobs share the rest."""
    jobs = [source for source in sources if source.kind == "reported"]
    counts = {source: RESULT_SECONDS // (source.interval_seconds or DAY) for source in sources if source not in jobs}
    counts |= {job: int(number * share) for job, share in zip(jobs, BUSIEST, strict=False)}
    others = jobs[len(BUSIEST) :]
    weights = [min(chance.paretovariate(1.1), 300) for _ in others]
    scale = max(number - sum(counts.values()), 0) / sum(weights)
    return counts | {job: max(round(weight * scale), 1) for job, weight in zip(others, weights, strict=True)}


def _copy_results(sources, number):
    """In the order of time, so that one source's rows lie as far apart as they would."""
    latest = {(each.source_id, each.outcome): each.pk for each in Result.objects.order_by("pk")}
    counts, last_seed, rows = _result_counts(sources, number), Result.objects.latest("pk").pk, []
    for source, count in counts.items():
        ok = latest[source.seed.pk, "ok"]
        failed = latest.get((source.seed.pk, "failed"), ok)
        rows.append((source.pk, ok, failed, count, RESULT_SECONDS // count, chance.choice([20, 200, 2000, 20_000])))
    plan("pasts", "source_id bigint, ok bigint, failed bigint, count bigint, step bigint, one_in bigint", rows)
    plan("numbers", "n integer PRIMARY KEY", [(n,) for n in range(1000)])
    n = "(thousands.n * 1000 + ones.n)"
    tables = "pasts plan CROSS JOIN numbers thousands CROSS JOIN numbers ones"
    within = "thousands.n <= plan.count / 1000 AND ones.n < plan.count - thousands.n * 1000"
    which = f"CASE WHEN {n} > 0 AND ({n} + plan.source_id * 7) % plan.one_in = 0 THEN plan.failed ELSE plan.ok END"
    columns = f"plan.source_id, {which} AS seed_id, {n} * plan.step AS ago"
    sql(f"CREATE TEMPORARY TABLE results AS SELECT {columns} FROM {tables} WHERE {within}")
    copy(Result, "results plan", "seed.id = plan.seed_id", "plan.ago DESC", source_id="plan.source_id")
    Result.objects.filter(pk__lte=last_seed, source__in={source.seed.pk for source in sources}).delete()


def _roll_up():
    """The days that have results are summed from them, and earlier ones go by the source's pace."""
    Day.objects.all().delete()
    insert = "INSERT INTO sources_day (source_id, day, ok, failed, latency_total_ms, latency_count)"
    ok, failed = (f"SUM(CASE WHEN outcome = '{outcome}' THEN 1 ELSE 0 END)" for outcome in ("ok", "failed"))
    timed = "CASE WHEN outcome = 'ok' THEN latency_ms END"
    daily, bad = f"{DAY} / plan.step + 1", "CASE WHEN (n + plan.source_id) % (plan.one_in / 2) = 0 THEN 2 ELSE 0 END"
    latency = f"COALESCE(seed.latency_ms, 0) * ({daily}), CASE WHEN seed.latency_ms IS NULL THEN 0 ELSE {daily} END"
    newest = "SELECT MAX(id) FROM sources_result WHERE source_id = plan.source_id"
    sql(f"CREATE TEMPORARY TABLE paces AS SELECT plan.*, ({newest}) AS newest FROM pasts plan")
    day = day_of(earlier("seed.observed_at", f"n * {DAY}"))
    tables = "numbers CROSS JOIN paces plan CROSS JOIN sources_result seed"
    where = f"n BETWEEN 8 AND {DAYS} AND seed.id = plan.newest"
    sql(f"{insert} SELECT plan.source_id, {day}, {daily}, {bad}, {latency} FROM {tables} WHERE {where} ORDER BY n DESC")
    sums = f"source_id, {day_of('observed_at')}, {ok}, {failed}, COALESCE(SUM({timed}), 0), COUNT({timed})"
    sql(f"{insert} SELECT {sums} FROM sources_result WHERE outcome <> 'inconclusive' GROUP BY 2, 1")


def _copy_instant_days():
    """Every earlier day went as today did."""
    days, ago = f"n BETWEEN 1 AND {DAYS}", f"n * {DAY}"
    copy(Happening, "numbers", days, "n DESC, seed.id", ago)
    copy(DailyCount, "numbers", days, "n DESC, seed.id", day=day_of(earlier("seed.day", ago)))


def _add_maintenance_and_announcements(windows, announcements):
    """One of each every hour, all of them over."""
    project, now = Project.objects.get(slug="shop"), timezone.now()
    times = [(now - timedelta(hours=n, minutes=10), now - timedelta(hours=n)) for n in range(windows, 0, -1)]
    window = partial(Window, project=project, title="Deployment", public=True, created_by=ADMIN, time_zone="UTC")
    insert_rows([window(starts_at=start, ends_at=end) for start, end in times])
    incident = partial(Announcement, team=project.team, title="Search is slow", impact="minor", status="resolved")
    past = Announcement.objects.bulk_create(
        [incident(created_at=start, resolved_at=end) for start, end in times[-announcements:]]
    )
    update = partial(Update, status="resolved", message="It is quick again.", author=ADMIN)
    insert_rows([update(announcement=each, created_at=each.resolved_at) for each in past])


def multiply(sources, alerts, results):
    # Durability and the checking of keys come back with the product's own connections.
    hurried = ["journal_mode=MEMORY", "synchronous=OFF", "foreign_keys=OFF", "cache_size=-1000000", "temp_store=MEMORY"]
    on_postgresql = ["session_replication_role=replica", "work_mem='256MB'", "temp_buffers='512MB'", "jit=off"]
    for setting in hurried if ON_SQLITE else on_postgresql:
        sql(f"{'PRAGMA' if ON_SQLITE else 'SET'} {setting}")
    with transaction.atomic():
        every = _copy_sources(sources, timezone.now())
        _copy_alerts(every, alerts)
        _copy_forwarded_events(alerts // 10)
        _copy_results([source for source in every if source.kind != "instant"], results)
        _roll_up()
        _copy_instant_days()
        _add_maintenance_and_announcements(alerts // 2, alerts // 20)
        for statement in connection.ops.sequence_reset_sql(no_style(), [Alert, Notification, Delivery]):
            sql(statement)
    if not ON_SQLITE:
        sql("VACUUM ANALYZE")  # as autovacuum would have done while the tables grew


def census():
    models = [Source, Alert, Notification, Delivery, Attempt, Result, Day]
    return {str(model._meta.verbose_name_plural): model.objects.count() for model in models}
