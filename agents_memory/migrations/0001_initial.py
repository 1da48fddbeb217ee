import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.utils.timezone
import pgvector.django.halfvec
from django.conf import settings
from django.db import migrations, models

import agents_memory.models.tenancy


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                (
                    "scope",
                    models.TextField(
                        choices=[
                            ("person", "Person"),
                            ("person-all-agents", "Person All Agents"),
                            ("project", "Project"),
                            ("agent", "Agent"),
                            ("integration", "Integration"),
                        ],
                        default="person",
                    ),
                ),
                ("long_term", models.BooleanField(default=True)),
                (
                    "distillation",
                    models.TextField(
                        choices=[("graph", "Graph"), ("facts", "Facts")], default="graph"
                    ),
                ),
                ("core_memory", models.BooleanField(default=True)),
                ("core_max_tokens", models.PositiveIntegerField(default=600)),
                (
                    "profile_fields",
                    models.JSONField(default=agents_memory.models.tenancy.usual_profile_fields),
                ),
                (
                    "strategy",
                    models.TextField(
                        choices=[
                            ("none", "None"),
                            ("short-term", "Short Term"),
                            ("neuralyzer", "Neuralyzer"),
                            ("cod-summarizer", "Cod"),
                        ],
                        default="none",
                    ),
                ),
                ("max_tokens", models.PositiveIntegerField(default=40000)),
                ("max_interactions", models.PositiveIntegerField(default=30)),
                ("metadata_filter", models.JSONField(null=True)),
                ("threshold_interactions", models.IntegerField(default=20)),
                ("threshold_tokens", models.IntegerField(default=20000)),
                ("keep_interactions", models.PositiveIntegerField(default=4)),
                ("max_loops", models.PositiveIntegerField(default=5)),
                ("collection", models.TextField(null=True)),
                ("retention_days", models.PositiveIntegerField(null=True)),
                ("time_zone", models.TextField(default="UTC")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "agents",
            },
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("queue", models.TextField(primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
                ("problem", models.TextField(null=True)),
            ],
            options={
                "db_table": "worker_heartbeats",
            },
        ),
        migrations.CreateModel(
            name="Integration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(unique=True)),
                ("hash_key", models.TextField(default=agents_memory.models.tenancy.new_hash_key)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "integrations",
            },
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("key_hash", models.TextField()),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("project", models.TextField(null=True)),
                ("title", models.TextField(null=True)),
                ("opening", models.TextField(default="")),
                ("turn_count", models.PositiveIntegerField(default=0)),
                ("checkpoint_count", models.PositiveIntegerField(default=0)),
                ("missed_reply", models.BooleanField(default=False)),
                ("waiting_since", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_activity_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "agent_threads",
            },
        ),
        migrations.CreateModel(
            name="Bucket",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scope", models.TextField()),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("user_hash", models.TextField(null=True)),
                ("project", models.TextField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="buckets",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "agent_buckets",
            },
        ),
        migrations.CreateModel(
            name="Digest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("text", models.TextField()),
                ("sources", models.JSONField(default=list)),
                ("read_to", models.JSONField(default=dict)),
                ("model", models.TextField()),
                ("updates", models.PositiveIntegerField(default=0)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="digests",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "agent_digests",
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("client_id", models.TextField(null=True)),
                ("role", models.TextField(choices=[("user", "User"), ("assistant", "Assistant")])),
                ("text", models.TextField()),
                ("fingerprint", models.BigIntegerField()),
                ("speaker", models.TextField(null=True)),
                ("metadata", models.JSONField(default=dict)),
                ("marked_unanswered", models.BooleanField(default=False)),
                ("at", models.DateTimeField()),
                ("stored_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="turns",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="agents_memory.thread",
                    ),
                ),
            ],
            options={
                "db_table": "agent_turns",
            },
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[
                ("chain", models.TextField()),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("project", models.TextField(null=True)),
                (
                    "origin",
                    models.TextField(choices=[("agent", "Agent"), ("distilled", "Distilled")]),
                ),
                ("text", models.TextField()),
                ("name", models.TextField(null=True)),
                ("subject", models.TextField(null=True)),
                ("relation", models.TextField(null=True)),
                ("value", models.TextField(null=True)),
                (
                    "entities",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("valid_from", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("learned_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replaced",
                        to="agents_memory.fact",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "agent_user_memories",
            },
        ),
        migrations.CreateModel(
            name="Forgotten",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text_hash", models.TextField()),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="forgotten",
                        to="agents_memory.turn",
                    ),
                ),
            ],
            options={
                "db_table": "forgotten_turns",
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[("thread", "Thread"), ("fact", "Fact"), ("person", "Person")]
                    ),
                ),
                ("subject_hash", models.TextField()),
                ("agent_hash", models.TextField(null=True)),
                ("user_hash", models.TextField(null=True)),
                ("project_hash", models.TextField(null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("done", models.BooleanField()),
                ("removed", models.JSONField()),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "erasures",
            },
        ),
        migrations.CreateModel(
            name="CoreVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("pairs", models.JSONField()),
                ("editor", models.TextField(null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="core_versions",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="core_versions",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "agent_core_memory",
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.TextField()),
                (
                    "action",
                    models.TextField(
                        choices=[
                            ("read", "Read"),
                            ("search", "Search"),
                            ("export", "Export"),
                            ("change", "Change"),
                            ("erase", "Erase"),
                        ]
                    ),
                ),
                ("what", models.TextField()),
                (
                    "reason",
                    models.TextField(
                        choices=[
                            ("request", "The person asked"),
                            ("wrong", "It is wrong"),
                            ("sensitive", "It should not have been stored"),
                            ("legal", "A legal duty"),
                            ("test", "It is test data"),
                            ("retention", "Its retention period ended"),
                            ("restore", "A restore brought it back"),
                        ],
                        null=True,
                    ),
                ),
                ("agent", models.TextField(null=True)),
                ("user_hash", models.TextField(null=True)),
                ("thread_hash", models.TextField(null=True)),
                ("receipt", models.UUIDField(null=True)),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "audit_log",
            },
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("prefix", models.TextField(unique=True)),
                ("digest", models.TextField(unique=True)),
                ("scopes", models.JSONField()),
                ("agent", models.TextField(null=True)),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("project", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "integration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "api_keys",
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="integration",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to="agents_memory.integration",
            ),
        ),
        migrations.CreateModel(
            name="Purge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("rounds", models.PositiveSmallIntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("failed_with", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                ("buckets", models.JSONField()),
                (
                    "erasure",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents_memory.erasure",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "purges",
            },
        ),
        migrations.CreateModel(
            name="WorkingMemory",
            fields=[
                (
                    "thread",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="working_memory",
                        serialize=False,
                        to="agents_memory.thread",
                    ),
                ),
                ("payload", models.BinaryField()),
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
            ],
            options={
                "db_table": "agent_working_memory",
            },
        ),
        migrations.AddField(
            model_name="thread",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="agents_memory.agent",
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="erasure",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.erasure",
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="integration",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.CreateModel(
            name="SummaryJob",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("rounds", models.PositiveSmallIntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("failed_with", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                ("day", models.DateField(null=True)),
                ("version", models.PositiveIntegerField(default=0)),
                ("is_under_way", models.BooleanField(default=False)),
                ("fold_to", models.PositiveIntegerField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
                (
                    "thread",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents_memory.thread",
                    ),
                ),
            ],
            options={
                "db_table": "summary_jobs",
            },
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_seq", models.PositiveIntegerField()),
                ("passes", models.JSONField()),
                ("text", models.TextField()),
                ("model", models.TextField()),
                ("collection", models.TextField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="summaries",
                        to="agents_memory.thread",
                    ),
                ),
            ],
            options={
                "db_table": "agent_summaries",
            },
        ),
        migrations.CreateModel(
            name="Statement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("chain", models.TextField()),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("project", models.TextField(null=True)),
                (
                    "origin",
                    models.TextField(choices=[("agent", "Agent"), ("distilled", "Distilled")]),
                ),
                ("text", models.TextField()),
                ("name", models.TextField(null=True)),
                ("subject", models.TextField(null=True)),
                ("relation", models.TextField(null=True)),
                ("value", models.TextField(null=True)),
                (
                    "entities",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                ("quote", models.TextField(null=True)),
                ("at", models.DateTimeField()),
                ("retracts", models.BooleanField(default=False)),
                ("traits", models.JSONField(default=dict)),
                ("vector", models.BinaryField(null=True)),
                ("is_pinned", models.BooleanField(default=False)),
                (
                    "effect",
                    models.TextField(
                        choices=[("begins", "Begins"), ("repeats", "Repeats"), ("ends", "Ends")],
                        default="begins",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sources",
                        to="agents_memory.fact",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="statements",
                        to="agents_memory.turn",
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="statements",
                        to="agents_memory.thread",
                    ),
                ),
            ],
            options={
                "db_table": "agent_statements",
                "ordering": ["at", "turn_id", "id"],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("turn", "Turn"),
                            ("fact", "Fact"),
                            ("digest", "Digest"),
                            ("summary", "Summary"),
                        ]
                    ),
                ),
                ("user", models.TextField(db_column="user_id", null=True)),
                ("at", models.DateTimeField()),
                ("seq", models.PositiveIntegerField(null=True)),
                ("role", models.TextField(null=True)),
                ("speaker", models.TextField(null=True)),
                ("has_question", models.BooleanField()),
                ("start", models.PositiveIntegerField()),
                ("stop", models.PositiveIntegerField()),
                ("terms", django.contrib.postgres.search.SearchVectorField()),
                ("word_count", models.PositiveIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
                    ),
                ),
                (
                    "bucket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents_memory.bucket",
                    ),
                ),
                (
                    "digest",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="agents_memory.digest",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="agents_memory.turn",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="agents_memory.fact",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
                (
                    "summary",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="agents_memory.summary",
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="agents_memory.thread",
                    ),
                ),
            ],
            options={
                "db_table": "search_passages",
            },
        ),
        migrations.AddField(
            model_name="bucket",
            name="thread",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="own_bucket",
                to="agents_memory.thread",
            ),
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.TextField()),
                (
                    "erasure",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tombstones",
                        to="agents_memory.erasure",
                    ),
                ),
            ],
            options={
                "db_table": "tombstones",
            },
        ),
        migrations.CreateModel(
            name="Distillation",
            fields=[
                ("at", models.DateTimeField()),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("rounds", models.PositiveSmallIntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("failed_with", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="agents_memory.turn",
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "distillations",
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                ("at", models.DateTimeField()),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("rounds", models.PositiveSmallIntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("failed_with", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                (
                    "passage",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="agents_memory.passage",
                    ),
                ),
                ("model", models.TextField(default="")),
                ("vector", pgvector.django.halfvec.HalfVectorField(null=True)),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "search_embeddings",
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.TextField(
                        choices=[("viewer", "Viewer"), ("support", "Support"), ("admin", "Admin")]
                    ),
                ),
                (
                    "operator",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "grants",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("operator", "integration"),
                        name="one_role_each",
                        nulls_distinct=False,
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["bucket", "chain"], name="facts_of_chain"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["bucket", "-valid_from", "-id"], name="facts_of_bucket"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["agent", "-valid_from", "-id"], name="facts_latest"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["agent", "user"], name="facts_of_person"),
        ),
        migrations.AddConstraint(
            model_name="fact",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at__isnull", True), ("origin", "agent")),
                fields=("bucket", "chain"),
                name="one_current_fact_per_name",
            ),
        ),
        migrations.AddIndex(
            model_name="erasure",
            index=models.Index(fields=["integration", "subject_hash"], name="erasures_of_subject"),
        ),
        migrations.AddConstraint(
            model_name="digest",
            constraint=models.UniqueConstraint(fields=("bucket", "day"), name="digest_of_day"),
        ),
        migrations.AddConstraint(
            model_name="coreversion",
            constraint=models.UniqueConstraint(
                fields=("agent", "version"), name="agents_core_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="coreversion",
            constraint=models.UniqueConstraint(
                fields=("bucket", "version"), name="buckets_core_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="coreversion",
            constraint=models.CheckConstraint(
                condition=models.Q(("agent", None), ("bucket", None), _connector="XOR"),
                name="core_has_one_owner",
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["integration", "-id"], name="audit_latest"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["integration", "user_hash", "-id"], name="audit_of_person"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("integration", "name"), name="agent_name"),
        ),
        migrations.AddField(
            model_name="workingmemory",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="agents_memory.agent",
            ),
        ),
        migrations.AddField(
            model_name="workingmemory",
            name="integration",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["bucket", "at"], name="turns_of_bucket"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(fields=("thread", "seq"), name="turn_seq"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(("client_id__isnull", False)),
                fields=("thread", "client_id"),
                name="turn_client_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["user", "assistant"])), name="turn_role"
            ),
        ),
        migrations.AddIndex(
            model_name="thread",
            index=models.Index(fields=["agent", "-last_activity_at", "-id"], name="threads_latest"),
        ),
        migrations.AddIndex(
            model_name="thread",
            index=models.Index(fields=["key_hash"], name="threads_by_hash"),
        ),
        migrations.AddIndex(
            model_name="thread",
            index=models.Index(
                condition=models.Q(("erasure__isnull", False)),
                fields=["erasure"],
                name="threads_hidden",
            ),
        ),
        migrations.AddIndex(
            model_name="thread",
            index=models.Index(
                fields=["agent", "user", "-last_activity_at", "-id"], name="threads_of_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="thread",
            constraint=models.UniqueConstraint(fields=("agent", "key"), name="thread_key"),
        ),
        migrations.AddIndex(
            model_name="summaryjob",
            index=models.Index(fields=["integration", "-at"], name="summary_jobs_due"),
        ),
        migrations.AddConstraint(
            model_name="summaryjob",
            constraint=models.UniqueConstraint(fields=("bucket", "day"), name="one_job_per_day"),
        ),
        migrations.AddConstraint(
            model_name="summaryjob",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("bucket", None), ("thread__isnull", False)),
                    models.Q(("bucket__isnull", False), ("day__isnull", False), ("thread", None)),
                    _connector="OR",
                ),
                name="job_has_one_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="summary",
            constraint=models.UniqueConstraint(fields=("thread", "last_seq"), name="summary_reach"),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(fields=["bucket", "chain", "at"], name="statements_of_chain"),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                condition=models.Q(("is_pinned", True)), fields=["bucket"], name="statements_pinned"
            ),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["agent", "user"], name="passages_of_person"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["bucket", "kind"], name="passages_of_bucket"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["thread", "seq"], name="passages_of_thread"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(
                condition=models.Q(("digest__isnull", False)),
                fields=["digest"],
                name="passages_of_digest",
            ),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(
                condition=models.Q(("summary__isnull", False)),
                fields=["summary"],
                name="passages_of_summary",
            ),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["terms"], gin_pending_list_limit=256, name="passages_by_term"
            ),
        ),
        migrations.AddIndex(
            model_name="bucket",
            index=models.Index(fields=["user_hash"], name="buckets_of_person"),
        ),
        migrations.AddConstraint(
            model_name="bucket",
            constraint=models.UniqueConstraint(
                fields=("agent", "scope", "user", "project", "thread", "integration"),
                name="bucket_identity",
                nulls_distinct=False,
            ),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(fields=["subject"], name="tombstones_of_subject"),
        ),
        migrations.AddIndex(
            model_name="distillation",
            index=models.Index(fields=["integration", "at", "turn"], name="distillations_due"),
        ),
        migrations.AddIndex(
            model_name="embedding",
            index=models.Index(
                fields=["integration", "model", "-at", "-passage"], name="embeddings_due"
            ),
        ),
        migrations.AddIndex(
            model_name="embedding",
            index=models.Index(
                condition=models.Q(("failed_with__isnull", False)),
                fields=["integration", "failed_with"],
                name="embeddings_failed",
            ),
        ),
    ]
