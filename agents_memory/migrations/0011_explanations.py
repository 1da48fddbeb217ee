"""Adds the recall log, saved checks, aliases, marks on facts and earlier working memory."""

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents_memory", "0010_stems_of_other_languages"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("alias", models.TextField()),
                ("user", models.TextField(db_column="user_id")),
                ("main_id", models.TextField()),
                ("agent", models.TextField(null=True)),
                ("project", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "aliases",
            },
        ),
        migrations.CreateModel(
            name="EarlierWorkingMemory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content_type", models.TextField()),
                ("size", models.PositiveIntegerField()),
                ("origin", models.TextField(choices=[("agent", "Agent"), ("import", "Import")])),
                ("version", models.PositiveIntegerField()),
                ("iteration", models.PositiveIntegerField(null=True)),
                ("tokens", models.PositiveIntegerField(null=True)),
                ("turn_count", models.PositiveIntegerField()),
                ("summarised_from", models.PositiveIntegerField(null=True)),
                ("summarised_to", models.PositiveIntegerField(null=True)),
                ("updated_at", models.DateTimeField()),
                ("delta", models.BinaryField()),
            ],
            options={
                "db_table": "earlier_working_memory",
            },
        ),
        migrations.CreateModel(
            name="LoggedRecall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.TextField()),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("project", models.TextField(null=True)),
                ("thread_key", models.TextField(null=True)),
                ("turn_count", models.PositiveIntegerField()),
                ("at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("query", models.TextField(null=True)),
                ("query_fingerprint", models.BigIntegerField(null=True)),
                ("metadata_filter", models.TextField(null=True)),
                ("budget", models.PositiveIntegerField()),
                ("long_term", models.BooleanField()),
                (
                    "buckets",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
                (
                    "core_versions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
                ("cut_core", models.BooleanField()),
                ("given", models.JSONField()),
                ("left_out", models.JSONField()),
                ("lists_every_fact", models.BooleanField()),
                ("tokens", models.PositiveIntegerField()),
                ("is_empty", models.BooleanField()),
                ("is_cut", models.BooleanField()),
                ("is_degraded", models.BooleanField()),
            ],
            options={
                "db_table": "recall_log",
            },
        ),
        migrations.CreateModel(
            name="QualityCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.TextField()),
                ("measure", models.TextField()),
                ("at", models.DateTimeField()),
                ("amount", models.IntegerField()),
                ("is_merged", models.BooleanField(db_default=False)),
            ],
            options={
                "db_table": "quality_counts",
            },
        ),
        migrations.CreateModel(
            name="RecallCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("project", models.TextField(null=True)),
                ("query", models.TextField()),
                ("expected", models.TextField()),
                ("budget", models.PositiveIntegerField()),
                ("metadata_filter", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cause", models.TextField(null=True)),
                ("ran_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "recall_checks",
            },
        ),
        migrations.RemoveConstraint(
            model_name="fact",
            name="one_current_fact_per_name",
        ),
        migrations.AddField(
            model_name="agent",
            name="recall_log_days",
            field=models.PositiveIntegerField(default=30),
        ),
        migrations.AddField(
            model_name="agent",
            name="recalls_logged_since",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="agent",
            name="working_memory_versions",
            field=models.PositiveIntegerField(default=20),
        ),
        migrations.AddField(
            model_name="fact",
            name="kept_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="fact",
            name="rejected_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="fact",
            name="reviewed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="statement",
            name="kept_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="statement",
            name="rejected_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="statement",
            name="reviewed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="erasure",
            index=models.Index(fields=["user_hash", "-at"], name="erasures_of_person"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                fields=["agent", "relation", "-valid_from", "-id"], name="facts_of_relation"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("closed_at", None), ("kept_at", None), ("reviewed_at", None)),
                fields=["agent", "-valid_from", "-id"],
                name="facts_to_review",
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("superseded_by__isnull", False)),
                fields=["agent", "-closed_at", "-id"],
                name="facts_replaced",
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("rejected_at__isnull", False)),
                fields=["agent", "-rejected_at", "-id"],
                name="facts_rejected",
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("kept_at__isnull", False)),
                fields=["agent", "-kept_at", "-id"],
                name="facts_kept",
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass("metadata", name="jsonb_path_ops"),
                condition=models.Q(("metadata", {}), _negated=True),
                gin_pending_list_limit=256,
                name="turns_by_metadata",
            ),
        ),
        migrations.AddConstraint(
            model_name="fact",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("closed_at__isnull", True), ("kept_at__isnull", True), ("origin", "agent")
                ),
                fields=("bucket", "chain"),
                name="one_current_fact_per_name",
            ),
        ),
        migrations.AddField(
            model_name="alias",
            name="integration",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddField(
            model_name="earlierworkingmemory",
            name="agent",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="agents_memory.agent",
            ),
        ),
        migrations.AddField(
            model_name="earlierworkingmemory",
            name="integration",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddField(
            model_name="earlierworkingmemory",
            name="thread",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="earlier_working_memory",
                to="agents_memory.thread",
            ),
        ),
        migrations.AddField(
            model_name="loggedrecall",
            name="integration",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddField(
            model_name="qualitycount",
            name="integration",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddField(
            model_name="recallcheck",
            name="agent",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="agents_memory.agent",
            ),
        ),
        migrations.AddField(
            model_name="recallcheck",
            name="bucket",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="recall_checks",
                to="agents_memory.bucket",
            ),
        ),
        migrations.AddField(
            model_name="recallcheck",
            name="integration",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddIndex(
            model_name="alias",
            index=models.Index(fields=["integration", "main_id"], name="aliases_of_person"),
        ),
        migrations.AddConstraint(
            model_name="alias",
            constraint=models.UniqueConstraint(
                fields=("integration", "alias"), name="one_link_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="earlierworkingmemory",
            constraint=models.UniqueConstraint(
                fields=("thread", "version"), name="one_of_a_version"
            ),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(
                fields=["integration", "agent", "-at", "-id"], name="recalls_latest"
            ),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(
                fields=["integration", "user", "-at", "-id"], name="recalls_of_person"
            ),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(
                fields=["integration", "agent", "thread_key", "turn_count"],
                name="recalls_of_thread",
            ),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(fields=["expires_at"], name="recalls_by_expiry"),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(
                condition=models.Q(("is_empty", True)),
                fields=["integration", "agent", "-at", "-id"],
                name="recalls_empty",
            ),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(
                condition=models.Q(("is_cut", True)),
                fields=["integration", "agent", "-at", "-id"],
                name="recalls_cut",
            ),
        ),
        migrations.AddIndex(
            model_name="loggedrecall",
            index=models.Index(
                condition=models.Q(("is_degraded", True)),
                fields=["integration", "agent", "-at", "-id"],
                name="recalls_degraded",
            ),
        ),
        migrations.AddIndex(
            model_name="qualitycount",
            index=models.Index(fields=["integration", "agent", "at"], name="counts_of_agent"),
        ),
        migrations.AddIndex(
            model_name="qualitycount",
            index=models.Index(
                condition=models.Q(("is_merged", False)), fields=["id"], name="counts_to_merge"
            ),
        ),
        migrations.AddConstraint(
            model_name="qualitycount",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_merged", True)),
                fields=("integration", "agent", "at", "measure"),
                name="one_merged_count",
            ),
        ),
        migrations.AddIndex(
            model_name="recallcheck",
            index=models.Index(fields=["agent", "user"], name="checks_of_person"),
        ),
    ]
