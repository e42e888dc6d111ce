import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Window",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=100)),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("paths", models.JSONField(blank=True, default=list)),
                ("public", models.BooleanField(default=False)),
                ("created_by", models.CharField(max_length=254)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("weekly", models.BooleanField(default=False)),
                ("time_zone", models.CharField(max_length=64)),
                ("first_start", models.CharField(blank=True, max_length=32)),
                ("first_end", models.CharField(blank=True, max_length=32)),
                ("started", models.BooleanField(default=False)),
                ("wake_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.project"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("wake_at__isnull", False)), fields=["wake_at"], name="window_wake"
                    ),
                    models.Index(
                        condition=models.Q(("wake_at__isnull", True)),
                        fields=["ends_at", "id", "project"],
                        name="window_past",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("starts_at__lt", models.F("ends_at"))), name="window_has_length"
                    )
                ],
            },
        ),
    ]
