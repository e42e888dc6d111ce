import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import pulsvault.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("sources", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Push",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("instant_id", models.BigIntegerField()),
                ("subscription_id", models.BigIntegerField()),
                ("content", pulsvault.encryption.EncryptedJSONField()),
                ("received_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "pushes",
            },
        ),
        migrations.CreateModel(
            name="Instant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.CharField(max_length=64)),
                ("config", models.JSONField()),
                ("enabled", models.BooleanField(default=True)),
                ("can_poll", models.BooleanField(default=True)),
                (
                    "delivery_mode",
                    models.CharField(
                        choices=[
                            ("instant", "Push"),
                            ("polling", "Polling"),
                            ("polling_fallback", "Polling, as a fallback"),
                            ("disabled", "Disabled"),
                        ],
                        default="instant",
                        max_length=16,
                    ),
                ),
                ("auto_fallback", models.BooleanField(default=True)),
                ("max_failures", models.PositiveSmallIntegerField(default=3)),
                ("restore_after_minutes", models.PositiveSmallIntegerField(default=30)),
                ("poll_interval_seconds", models.PositiveIntegerField(default=60)),
                ("expected_targets", models.PositiveSmallIntegerField(default=0)),
                ("active_targets", models.PositiveSmallIntegerField(default=0)),
                ("awaits_baseline", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("renew_at", models.DateTimeField(blank=True, null=True)),
                ("push_error", models.TextField(blank=True)),
                ("poll_error", models.TextField(blank=True)),
                ("failure_count", models.PositiveIntegerField(default=0)),
                ("last_healthy_at", models.DateTimeField(blank=True, null=True)),
                ("fallback_started_at", models.DateTimeField(blank=True, null=True)),
                ("stable_since", models.DateTimeField(blank=True, null=True)),
                (
                    "push_cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("account", "The account"),
                            ("permission", "A missing permission"),
                            ("resource", "A missing resource"),
                            ("callback", "The callback address"),
                            ("duplicate", "Another subscription"),
                            ("throttled", "A rate limit or quota"),
                            ("network", "The network"),
                            ("provider", "The provider"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "poll_cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("account", "The account"),
                            ("permission", "A missing permission"),
                            ("resource", "A missing resource"),
                            ("callback", "The callback address"),
                            ("duplicate", "Another subscription"),
                            ("throttled", "A rate limit or quota"),
                            ("network", "The network"),
                            ("provider", "The provider"),
                        ],
                        max_length=16,
                    ),
                ),
                ("poll_failures", models.PositiveIntegerField(default=0)),
                ("last_notification_at", models.DateTimeField(blank=True, null=True)),
                ("last_reconciled_at", models.DateTimeField(blank=True, null=True)),
                ("quiet_since", models.DateTimeField(blank=True, null=True)),
                ("silent", models.BooleanField(default=False)),
                ("next_pass_at", models.DateTimeField(blank=True, null=True)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("overtaken", models.BooleanField(default=False)),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="sources.source",
                    ),
                ),
                (
                    "source",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="instant",
                        to="sources.source",
                    ),
                ),
            ],
            options={
                "verbose_name": "instant source",
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("target", models.CharField(max_length=255)),
                ("name", models.CharField(max_length=64, unique=True)),
                ("secrets", pulsvault.encryption.EncryptedJSONField()),
                ("config", models.JSONField()),
                ("setup", models.CharField(max_length=64)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("active", "Active"),
                            ("stopping", "Stopping"),
                            ("stopped", "Stopped"),
                            ("abandoned", "Could not be stopped"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("may_exist", models.BooleanField(default=False)),
                ("remote_id", models.CharField(blank=True, max_length=255)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("renew_at", models.DateTimeField(blank=True, null=True)),
                ("stop_at", models.DateTimeField(blank=True, null=True)),
                ("stop_failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="sources.source",
                    ),
                ),
                (
                    "instant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="subscriptions", to="instant.instant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("condition", models.CharField(blank=True, max_length=32)),
                ("cursor", pulsvault.encryption.EncryptedJSONField(default=dict)),
                ("has_baseline", models.BooleanField(default=False)),
                ("listing", models.PositiveIntegerField(default=0)),
                ("relisting", models.BooleanField(default=False)),
                ("read_at", models.DateTimeField(blank=True, null=True)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("read_again", models.BooleanField(default=False)),
                ("notified_at", models.DateTimeField(blank=True, null=True)),
                ("unannounced", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("account", "The account"),
                            ("permission", "A missing permission"),
                            ("resource", "A missing resource"),
                            ("callback", "The callback address"),
                            ("duplicate", "Another subscription"),
                            ("throttled", "A rate limit or quota"),
                            ("network", "The network"),
                            ("provider", "The provider"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "instant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="targets",
                        to="instant.instant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seen",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("item", models.TextField()),
                ("version", models.TextField(blank=True)),
                ("listing", models.PositiveIntegerField()),
                ("seen_at", models.DateTimeField()),
                (
                    "target",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="seen",
                        to="instant.target",
                    ),
                ),
            ],
            options={
                "verbose_name": "seen item",
                "get_latest_by": "seen_at",
            },
        ),
        migrations.CreateModel(
            name="TeamSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cooldown_seconds", models.PositiveIntegerField(blank=True, null=True)),
                ("silence_seconds", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "team",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.team"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "team settings",
            },
        ),
        migrations.CreateModel(
            name="DailyCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source_id", models.BigIntegerField()),
                ("day", models.DateField()),
                ("subscriptions_created", models.PositiveIntegerField(default=0)),
                ("subscriptions_renewed", models.PositiveIntegerField(default=0)),
                ("creation_failures", models.PositiveIntegerField(default=0)),
                ("stop_failures", models.PositiveIntegerField(default=0)),
                ("notifications_received", models.PositiveIntegerField(default=0)),
                ("notifications_queued", models.PositiveIntegerField(default=0)),
                ("notifications_duplicate", models.PositiveIntegerField(default=0)),
                ("silences", models.PositiveIntegerField(default=0)),
                ("fallback_starts", models.PositiveIntegerField(default=0)),
                ("restorations", models.PositiveIntegerField(default=0)),
                ("latency_total_ms", models.PositiveBigIntegerField(default=0)),
                ("latency_samples", models.PositiveIntegerField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.project"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "day"], name="count_series")],
                "constraints": [models.UniqueConstraint(fields=("source_id", "day"), name="one_count_per_day")],
            },
        ),
        migrations.CreateModel(
            name="Happening",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("provisioned", "Provisioned"),
                            ("provision_failed", "Provisioning failed"),
                            ("renewed", "Renewed"),
                            ("renew_failed", "Renewal failed"),
                            ("stopped", "Stopped"),
                            ("stop_failed", "Stopping failed"),
                            ("cursor_expired", "Cursor expired"),
                            ("silence", "Silence"),
                            ("fallback", "Fell back to polling"),
                            ("instant_restored", "Push restored"),
                            ("mode_changed", "Mode changed"),
                            ("retried", "Retry asked for"),
                        ],
                        max_length=32,
                    ),
                ),
                ("target", models.CharField(blank=True, max_length=255)),
                ("detail", models.TextField(blank=True)),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("instant", "Push"),
                            ("polling", "Polling"),
                            ("polling_fallback", "Polling, as a fallback"),
                            ("disabled", "Disabled"),
                        ],
                        max_length=32,
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=254)),
                ("at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="happenings",
                        to="sources.source",
                    ),
                ),
            ],
            options={
                "get_latest_by": "at",
                "indexes": [models.Index(fields=["source", "at"], name="happening_history")],
            },
        ),
        migrations.AddIndex(
            model_name="instant",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="instant_due"),
        ),
        migrations.AddConstraint(
            model_name="subscription",
            constraint=models.UniqueConstraint(
                condition=models.Q(("stage__in", ["pending", "active"])),
                fields=("instant", "target", "stage"),
                name="one_subscription_per_target",
            ),
        ),
        migrations.AddIndex(
            model_name="target",
            index=models.Index(condition=models.Q(("read_at__isnull", False)), fields=["read_at"], name="target_due"),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(fields=("instant", "name"), name="one_target_per_name"),
        ),
        migrations.AddIndex(
            model_name="seen",
            index=models.Index(fields=["target", "seen_at"], name="seen_age"),
        ),
        migrations.AddConstraint(
            model_name="seen",
            constraint=models.UniqueConstraint(fields=("target", "item"), name="one_version_per_item"),
        ),
    ]
