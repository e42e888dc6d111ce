"""What an alert says at each stage. Every message stands alone."""

from datetime import datetime
from functools import partial
from typing import Any

from alerts.ladder import time_left
from alerts.lifecycle import Stage, upcoming
from alerts.models import SUBJECT, Alert
from alerts.next_step import next_step
from channels.message import Phase
from pulsvault.db import new_row
from pulsvault.links import public_link
from pulsvault.wording import counted, dated, rfc3339, span
from routes.models import Notification
from routes.standalone import identity

PHASES = {Stage.FIRING: Phase.OPENS, Stage.RECOVERED: Phase.CLOSES, Stage.CLOSED: Phase.CLOSES}
HEADLINES: dict[str, str] = {Stage.CLOSED: "No longer checked"}


def recovery_type(event_type: str) -> str:
    return f"{event_type.partition('.')[0]}.recovered"


def _headline(alert: Alert, stage: Stage, now: datetime) -> str:
    if alert.expires_at and alert.expires_at <= now and not alert.resolved_at:
        return "Expired"
    if stage is Stage.REMINDER and _is_last(alert):
        return "Last reminder"
    return (HEADLINES | dict(alert.wording.headlines)).get(stage, stage.capitalize())


def _is_last(alert: Alert) -> bool:
    return upcoming(alert.state) is None


def _facts(alert: Alert, stage: Stage, now: datetime) -> list[tuple[str, str]]:
    when, words = partial(dated, zone=alert.project.team.zone), alert.wording
    where = f"{alert.path} in {alert.project.name}, {alert.environment}"
    failures = f", {counted(alert.consecutive_failures, 'failure')}" if words.counts_failures else ""
    period = f"{span(now - alert.failing_since)} from {when(alert.failing_since)}{failures}"
    expiry = ("Expiry", time_left(alert.expires_at, now).capitalize() if alert.expires_at else "")
    if stage is Stage.RECOVERED:
        facts = [("What", words.recovered), ("Where", where), (words.had, alert.reason), ("For", period), expiry]
    elif stage is Stage.CLOSED:
        what = f"{alert.closed_by} {words.closing}. {words.still}"
        facts = [("What", what), ("Where", where), ("Reason", alert.reason), ("For", period), expiry]
    else:
        since = when(alert.failing_since) + (failures and f"{failures} in a row")
        facts = [
            ("What", alert.reason),
            ("Error", alert.error),
            ("Where", where),
            expiry if alert.expires_at else ("Since", since),
            ("Next", next_step(alert.state, now, when)),
        ]
    return [(label, text) for label, text in facts if text]


def _data(alert: Alert, stage: Stage, url: str) -> dict[str, Any]:
    own = (
        "environment",
        "path",
        "condition",
        "status",
        "severity",
        "reason",
        "error",
        "consecutive_failures",
    )
    return {
        "stage": stage,
        "alert": {
            "id": alert.pk,
            "url": url,
            "project": alert.project.slug,
            **{name: getattr(alert, name) for name in own},
            "failing_since": rfc3339(alert.failing_since),
            **({"last_reminder": _is_last(alert)} if stage is Stage.REMINDER else {}),
            **({"expires_at": rfc3339(alert.expires_at)} if alert.expires_at else {}),
            **({"closed_by": alert.closed_by} if stage is Stage.CLOSED else {}),
        },
        "source": alert.source,
        "page": identity(alert.project.team),
    }


def notification(alert: Alert, stage: Stage, now: datetime) -> Notification:
    url, phase = public_link("alert", alert.pk), PHASES.get(stage, Phase.CONTINUES)
    return new_row(
        Notification,
        team_id=alert.project.team_id,
        project_id=alert.project_id,
        environment=alert.environment,
        path=alert.path,
        event_type=recovery_type(alert.event_type) if phase == Phase.CLOSES else alert.event_type,
        severity=alert.severity,
        subject_kind=SUBJECT,
        subject_id=alert.pk,
        # The same across consecutive alerts: a late "recovered" must never follow the next "failing".
        order_key=f"{alert.source_id}:{alert.condition}",
        phase=phase,
        wording={
            "headline": _headline(alert, stage, now),
            "subject": str(alert),
            "facts": _facts(alert, stage, now),
            "url": url,
            "tone": {Stage.RECOVERED: "good", Stage.CLOSED: "info"}.get(stage, alert.severity),
            "thread": f"pulsvault-{alert.pk}-{alert.failing_since:%Y%m%d%H%M%S%f}",
        },
        data=_data(alert, stage, url),
        created_at=now,
    )
