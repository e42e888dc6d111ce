import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models

import pulsvault.encryption
import sources.kinds


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Leftover",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=100)),
                ("field", models.CharField(max_length=100)),
                ("owner_id", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("environment", models.CharField(max_length=100)),
                ("path", models.CharField(max_length=255)),
                ("kind", models.CharField(choices=sources.kinds.kind_choices, max_length=32)),
                ("provider", models.CharField(blank=True, max_length=64)),
                ("config", pulsvault.encryption.EncryptedJSONField(blank=True, null=True)),
                ("target", models.CharField(blank=True, max_length=2000)),
                ("cap_key", models.CharField(blank=True, max_length=2000)),
                ("episode", models.DateTimeField(blank=True, null=True)),
                ("enabled", models.BooleanField(default=True)),
                ("interval_seconds", models.PositiveIntegerField(blank=True, null=True)),
                ("threshold", models.PositiveIntegerField()),
                ("group", models.CharField(blank=True, max_length=100)),
                ("runbook_url", models.CharField(blank=True, max_length=2000)),
                ("store_path", models.CharField(blank=True, max_length=2000)),
                ("store_field", models.CharField(blank=True, max_length=2000)),
                ("secret_version", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("typed_expires_at", models.DateTimeField(blank=True, null=True)),
                ("found_expires_at", models.DateTimeField(blank=True, null=True)),
                ("lifetime", models.DurationField(blank=True, null=True)),
                ("secret_is_new", models.BooleanField(default=False)),
                ("expiry_warning_days", models.PositiveSmallIntegerField(default=14)),
                ("expiry_due_at", models.DateTimeField(blank=True, null=True)),
                ("watched_since", models.DateTimeField(default=django.utils.timezone.now)),
                ("unverified_at", models.DateTimeField(blank=True, null=True)),
                ("excused_until", models.DateTimeField(blank=True, null=True)),
                ("next_check_at", models.DateTimeField(blank=True, null=True)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("check_again", models.BooleanField(default=False)),
                ("held_until", models.DateTimeField(blank=True, null=True)),
                (
                    "last_outcome",
                    models.CharField(
                        blank=True,
                        choices=[("ok", "OK"), ("failed", "Failed"), ("inconclusive", "Inconclusive")],
                        max_length=16,
                    ),
                ),
                ("last_reason", models.TextField(blank=True)),
                ("last_error", models.TextField(blank=True)),
                ("last_observed_at", models.DateTimeField(blank=True, null=True)),
                ("conclusive_at", models.DateTimeField(blank=True, null=True)),
                ("failing", models.BooleanField(default=False)),
                ("consecutive_failures", models.PositiveIntegerField(default=0)),
                ("has_worked", models.BooleanField(default=False)),
                ("pruned_through", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="accounts.project",
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="dependents",
                        to="sources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.CharField(
                        choices=[("ok", "OK"), ("failed", "Failed"), ("inconclusive", "Inconclusive")], max_length=16
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("latency_ms", models.PositiveIntegerField(blank=True, null=True)),
                ("observed_at", models.DateTimeField()),
                ("reported_at", models.DateTimeField(blank=True, null=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="results",
                        to="sources.source",
                    ),
                ),
            ],
            options={
                "get_latest_by": "observed_at",
            },
        ),
        migrations.CreateModel(
            name="Day",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("ok", models.PositiveIntegerField(default=0)),
                ("failed", models.PositiveIntegerField(default=0)),
                ("latency_total_ms", models.PositiveBigIntegerField(default=0)),
                ("latency_count", models.PositiveIntegerField(default=0)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="days",
                        to="sources.source",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["project", "path", "environment"], name="source_list"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["kind", "project", "path", "environment"], name="source_kind"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(
                condition=models.Q(("next_check_at__isnull", False)), fields=["next_check_at"], name="source_due"
            ),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(
                condition=models.Q(("expiry_due_at__isnull", False)), fields=["expiry_due_at"], name="source_expiry_due"
            ),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["project", "expires_at"],
                name="source_expiry",
            ),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(
                condition=models.Q(("unverified_at__isnull", False)),
                fields=["project", "unverified_at"],
                name="source_unverified",
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                models.F("project"),
                models.F("path"),
                django.db.models.functions.text.Lower("environment"),
                name="one_source_per_path",
            ),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(fields=["source", "observed_at", "id"], name="result_history"),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(
                condition=models.Q(("reported_at__isnull", False)),
                fields=("source", "reported_at", "outcome"),
                name="no_repeats",
            ),
        ),
        migrations.AddConstraint(
            model_name="day",
            constraint=models.UniqueConstraint(fields=("source", "day"), name="one_row_per_day"),
        ),
    ]
