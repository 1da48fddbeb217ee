"""Queues the work that brings stored verdicts up to date.

Every conversation's troubles are found again, and what a person said under a wider scope is
compared with their private facts.
"""

from django.db import migrations, models

REVIEWS = """
    INSERT INTO reviews (thread_id, integration_id, at, queued_at, attempts, tracks_replies)
    SELECT id, integration_id, least(last_activity_at, now()), now(), 0, true
    FROM agent_threads WHERE erasure_id IS NULL
    ON CONFLICT (thread_id) DO UPDATE SET tracks_replies = true, failed_with = NULL, error = NULL
"""
COMPARISONS = """
    INSERT INTO distillations (statement_id, integration_id, at, queued_at, attempts)
    SELECT said.id, said.integration_id, said.at, now(), 0
    FROM agent_statements said JOIN agent_buckets wider ON wider.id = said.bucket_id
    WHERE wider.scope NOT IN ('person', 'thread', 'erased') AND EXISTS (
        SELECT FROM agent_buckets own JOIN agent_user_memories fact ON fact.bucket_id = own.id
        WHERE own.scope = 'person' AND own.user_id = said.user_id
            AND own.integration_id = said.integration_id
            AND (own.agent_id = said.agent_id OR wider.agent_id IS NULL)
    )
    ON CONFLICT (statement_id) DO NOTHING
"""
# A later migration in the same transaction could not alter a table whose checks are still pending.
CHECK_NOW = ["SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED"]


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0018_held_spans")]

    operations = [
        migrations.AddField("review", "from_version", models.PositiveIntegerField(db_default=0)),
        migrations.AddField("review", "tracks_replies", models.BooleanField(db_default=False)),
        migrations.AddField("thread", "awaits_turns", models.BooleanField(db_default=False)),
        migrations.AddIndex(
            "auditentry",
            models.Index(
                fields=["integration", "agent"],
                condition=models.Q(what__startswith="settings: ")
                | models.Q(what="distilled history again"),
                name="audit_of_settings",
            ),
        ),
        migrations.RunSQL([REVIEWS, COMPARISONS, *CHECK_NOW], migrations.RunSQL.noop),
    ]
