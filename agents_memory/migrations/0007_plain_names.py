"""Renames two models, whose tables keep their names, and lets a heartbeat report a backlog."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0006_passages_by_time")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Filing", "IndexJob"),
                migrations.RenameModel("Forgotten", "WithheldTurn"),
                migrations.AlterField(
                    "indexjob",
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="index_jobs",
                        to="agents_memory.agent",
                    ),
                ),
                migrations.AlterField(
                    "indexjob",
                    "thread",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="index_jobs",
                        to="agents_memory.thread",
                    ),
                ),
            ]
        ),
        migrations.AddField("heartbeat", "has_backlog", models.BooleanField(db_default=False)),
    ]
