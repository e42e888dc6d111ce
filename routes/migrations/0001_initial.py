import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import channels.registry


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("channels", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField(default=0)),
                ("events", models.JSONField(blank=True, null=True)),
                ("fallback", models.BooleanField(default=False)),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="channels", to="channels.destination"
                    ),
                ),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project_id", models.BigIntegerField(blank=True, null=True)),
                ("order_key", models.CharField(max_length=100)),
                ("route_id", models.BigIntegerField(blank=True, null=True)),
                ("route_name", models.CharField(blank=True, max_length=100)),
                ("channel_id", models.BigIntegerField(blank=True, null=True)),
                ("channel_name", models.CharField(max_length=400)),
                ("fallback", models.BooleanField(default=False)),
                ("kind", models.CharField(choices=channels.registry.kind_choices, max_length=32)),
                ("destination_id", models.BigIntegerField()),
                ("destination_revision", models.PositiveIntegerField()),
                ("recipient_id", models.BigIntegerField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("delivered", "Delivered"),
                            ("retrying", "Retrying"),
                            ("not_delivered", "Not delivered"),
                            ("skipped", "Skipped"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("reached", models.JSONField(blank=True, null=True)),
                ("in_digest", models.BooleanField(default=False)),
                ("queued_at", models.DateTimeField()),
                ("next_attempt_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("may_try_early", models.BooleanField(default=False)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "team",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.team"),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="ChannelTest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("destination_id", models.BigIntegerField()),
                ("destination_revision", models.PositiveIntegerField()),
                ("identity", models.CharField(blank=True, max_length=64)),
                ("reused", models.BooleanField(default=False)),
                ("actor", models.CharField(max_length=254)),
                ("created_at", models.DateTimeField()),
                (
                    "channel",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="test", to="routes.channel"
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="routes.delivery"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ManualRetry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actor", models.CharField(max_length=254)),
                ("created_at", models.DateTimeField()),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="retries", to="routes.delivery"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "manual retries",
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("path", models.CharField(blank=True, max_length=255)),
                ("event_type", models.CharField(max_length=100)),
                (
                    "severity",
                    models.CharField(blank=True, choices=[("warning", "Warning"), ("error", "Error")], max_length=16),
                ),
                ("subject_kind", models.CharField(blank=True, max_length=32)),
                ("subject_id", models.BigIntegerField(blank=True, null=True)),
                ("order_key", models.CharField(db_index=True, max_length=100)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("alone", "Alone"),
                            ("opens", "Opens"),
                            ("continues", "Continues"),
                            ("closes", "Closes"),
                            ("test", "Test"),
                            ("forwarded", "Forwarded"),
                        ],
                        default="alone",
                        max_length=16,
                    ),
                ),
                ("wording", models.JSONField()),
                ("data", models.JSONField(default=dict)),
                ("route_id", models.BigIntegerField(blank=True, null=True)),
                ("fallback_at", models.DateTimeField(blank=True, null=True)),
                ("forget_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.project",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.team"),
                ),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="notification",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="deliveries",
                to="routes.notification",
            ),
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("is_default", models.BooleanField(default=False)),
                (
                    "min_severity",
                    models.CharField(
                        choices=[("warning", "Warning"), ("error", "Error")], default="warning", max_length=16
                    ),
                ),
                ("purpose", models.CharField(blank=True, max_length=16)),
                ("team", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="accounts.team")),
            ],
        ),
        migrations.CreateModel(
            name="PathAssignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("prefix", models.CharField(blank=True, max_length=255)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="accounts.project")),
                (
                    "route",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="paths", to="routes.route"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="channel",
            name="route",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="channels", to="routes.route"
            ),
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project_id", models.BigIntegerField(blank=True, null=True)),
                ("channel_id", models.BigIntegerField(blank=True, null=True)),
                ("event_type", models.CharField(default="", max_length=100)),
                ("kind", models.CharField(choices=channels.registry.kind_choices, max_length=32)),
                ("number", models.PositiveIntegerField()),
                ("status", models.CharField(choices=[("sent", "Sent"), ("failed", "Failed")], max_length=8)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField()),
                (
                    "team",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.team"),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="log", to="routes.delivery"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["team", "id", "project_id", "event_type", "status"], name="attempt_log"),
                    models.Index(
                        condition=models.Q(("status", "failed")),
                        fields=["team", "id", "project_id", "event_type", "status"],
                        name="failed_attempt_log",
                    ),
                    models.Index(
                        fields=["team", "channel_id", "id", "project_id", "event_type", "status"],
                        name="attempt_channel",
                    ),
                    models.Index(
                        condition=models.Q(("status", "failed")),
                        fields=["team", "channel_id", "id", "project_id", "event_type", "status"],
                        name="failed_attempt_channel",
                    ),
                    models.Index(fields=["team", "event_type", "id", "project_id", "status"], name="attempt_event"),
                    models.Index(
                        condition=models.Q(("status", "failed")),
                        fields=["team", "event_type", "id", "project_id", "status"],
                        name="failed_attempt_event",
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["subject_id", "subject_kind", "created_at"], name="notification_subject"),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("fallback_at__isnull", False)), fields=["fallback_at"], name="notification_fallback"
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("forget_at__isnull", False)), fields=["forget_at"], name="notification_forget"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["notification", "status"], name="delivery_outcome"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["channel_id", "id", "team"], name="delivery_channel"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["team", "destination_id", "due_at"],
                name="delivery_due",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", True)),
                fields=["destination_id", "order_key", "notification"],
                name="delivery_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(
                    models.Q(
                        models.Q(("status", "not_delivered"), _negated=True),
                        models.Q(("status", "skipped"), _negated=True),
                    ),
                    ("reached__isnull", False),
                    _connector="OR",
                ),
                fields=["order_key", "destination_id", "notification"],
                name="delivery_since",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status", "not_delivered")), fields=["team", "id", "status"], name="delivery_failed"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status", "not_delivered")),
                fields=["team", "channel_id", "id", "destination_id", "project_id", "status"],
                name="delivery_failed_on",
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at__isnull", True), ("status__in", ["queued", "retrying"])),
                    models.Q(
                        models.Q(("status__in", ["queued", "retrying"]), _negated=True),
                        ("due_at__isnull", True),
                        ("finished_at__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="waiting_until_finished",
            ),
        ),
        migrations.AddConstraint(
            model_name="route",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)), fields=("team",), name="one_default_route"
            ),
        ),
        migrations.AddConstraint(
            model_name="route",
            constraint=models.UniqueConstraint(
                condition=models.Q(("purpose", ""), _negated=True), fields=("team", "purpose"), name="one_per_purpose"
            ),
        ),
        migrations.AddConstraint(
            model_name="pathassignment",
            constraint=models.UniqueConstraint(fields=("project", "environment", "prefix"), name="one_route_per_path"),
        ),
    ]
