import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents_memory", "0004_filings"),
    ]

    operations = [
        migrations.AddField(
            model_name="thread",
            name="first_lost_seq",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="thread",
            name="has_tool_error",
            field=models.BooleanField(db_default=False),
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("at", models.DateTimeField()),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("rounds", models.PositiveSmallIntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("failed_with", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                (
                    "thread",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="agents_memory.thread",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "reviews",
                "indexes": [models.Index(fields=["integration", "-at"], name="reviews_due")],
            },
        ),
        migrations.RunSQL(
            "INSERT INTO reviews (thread_id, integration_id, at, queued_at, attempts) "
            "SELECT thread_id, integration_id, updated_at, now(), 0 FROM agent_working_memory",
            migrations.RunSQL.noop,
        ),
    ]
