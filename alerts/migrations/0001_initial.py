import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models

import pulsvault.filters


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source_id", models.BigIntegerField()),
                ("condition", models.CharField(default="failing", max_length=32)),
                ("event_type", models.CharField(max_length=100)),
                ("environment", models.CharField(max_length=100)),
                ("path", models.CharField(max_length=255)),
                ("source", models.JSONField(default=dict)),
                ("runbook_url", models.CharField(blank=True, max_length=2000)),
                ("reason", models.TextField()),
                ("error", models.TextField(blank=True)),
                ("failing_since", models.DateTimeField()),
                ("cooldown_seconds", models.PositiveIntegerField(blank=True, null=True)),
                ("threshold", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("degraded", "Degraded"),
                            ("firing", "Firing"),
                            ("suppressed", "Suppressed"),
                            ("escalated", "Escalated"),
                            ("resolved", "Resolved"),
                        ],
                        default="degraded",
                        max_length=16,
                    ),
                ),
                (
                    "severity",
                    models.CharField(
                        choices=[("warning", "Warning"), ("error", "Error")], default="warning", max_length=16
                    ),
                ),
                ("consecutive_failures", models.PositiveIntegerField(default=0)),
                ("notified_at", models.DateTimeField(blank=True, null=True)),
                ("next_message_at", models.DateTimeField(blank=True, null=True)),
                ("reminders_sent", models.PositiveIntegerField(default=0)),
                ("acknowledged_at", models.DateTimeField(blank=True, null=True)),
                ("snoozed_until", models.DateTimeField(blank=True, null=True)),
                ("maintenance_until", models.DateTimeField(blank=True, null=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("rungs", models.JSONField(blank=True, default=list)),
                ("rung_sent", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("wake_at", models.DateTimeField(blank=True, null=True)),
                (
                    "rank",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Error"),
                            (1, "Warning"),
                            (2, "Degraded"),
                            (3, "Acknowledged Error"),
                            (4, "Acknowledged Warning"),
                            (5, "Acknowledged Degraded"),
                        ],
                        default=2,
                    ),
                ),
                ("heard_at", models.DateTimeField(blank=True, null=True)),
                ("acknowledged_by", models.CharField(blank=True, max_length=254)),
                ("snoozed_by", models.CharField(blank=True, max_length=254)),
                ("closed_by", models.CharField(blank=True, max_length=254)),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("acknowledged", "Acknowledged"),
                            ("unacknowledged", "Acknowledgement taken back"),
                            ("snoozed", "Snoozed"),
                            ("snooze_ended", "Snooze ended"),
                        ],
                        max_length=32,
                    ),
                ),
                ("actor", models.CharField(max_length=254)),
                ("until", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="actions", to="alerts.alert"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["source_id", "resolved_at"], name="alert_source"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(condition=models.Q(("wake_at__isnull", False)), fields=["wake_at"], name="alert_wake"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("resolved_at__isnull", True)),
                fields=["project", "rank", "failing_since"],
                name="alert_open",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("resolved_at__isnull", True)),
                fields=["project", "environment", "rank", "notified_at", "heard_at", "resolved_at"],
                name="alert_verdict",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("resolved_at__isnull", False)),
                fields=["resolved_at", "id", "status", "environment", "path", "project"],
                name="alert_past",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                models.F("project"),
                pulsvault.filters.PathKey("path"),
                models.F("resolved_at"),
                models.F("id"),
                models.F("status"),
                models.F("environment"),
                models.F("path"),
                condition=models.Q(("status", "resolved")),
                name="alert_past_path",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                models.F("project"),
                django.db.models.functions.text.Upper("environment"),
                models.F("resolved_at"),
                models.F("id"),
                models.F("status"),
                models.F("environment"),
                models.F("path"),
                condition=models.Q(("status", "resolved")),
                name="alert_past_environment",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("condition", "failing"), _negated=True),
                fields=["project", "resolved_at"],
                name="alert_not_failing",
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at__isnull", True)),
                fields=("source_id", "condition"),
                name="one_open_alert",
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("resolved_at__isnull", False), ("status", "resolved")),
                    models.Q(models.Q(("status", "resolved"), _negated=True), ("resolved_at__isnull", True)),
                    _connector="OR",
                ),
                name="resolved_with_a_time",
            ),
        ),
    ]
