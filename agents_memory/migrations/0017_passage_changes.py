"""Marks each change to what search ranks, so that a process can tell that its copy is stale."""

import django.db.models.deletion
from django.db import migrations, models

FUNCTIONS = """
CREATE FUNCTION slot_of_person(text) RETURNS int LANGUAGE sql IMMUTABLE
AS $$ SELECT -1 - (hashtext(coalesce($1, '')) & 65535) $$;

CREATE FUNCTION slot_of_bucket(bigint) RETURNS int LANGUAGE sql IMMUTABLE
AS $$ SELECT 1 + ($1 & 65535)::int $$;
"""
MARK = """
INSERT INTO passage_changes (integration_id, slot, mark)
SELECT integration_id, slot, (random() - 0.5) * 2 ^ 40 FROM (
    SELECT DISTINCT integration_id,
        unnest(ARRAY[0, slot_of_person(user_id), slot_of_bucket(bucket_id)]) AS slot
    FROM ({rows}) changed
) slots WHERE slot IS NOT NULL;
"""
ROWS = "SELECT integration_id, user_id, bucket_id FROM {}"
# For each event, its transition tables.
EVENTS = {"insert": ["new"], "update": ["old", "new"], "delete": ["old"]}
TABLES = ["search_passages", "agent_user_memories", "agent_statements"]
# These decide who may reach a thread's passages, and an append sets none of them.
THREADS = """
CREATE TRIGGER mark_change AFTER UPDATE OF erasure_id, project ON agent_threads FOR EACH ROW
WHEN ((OLD.erasure_id, OLD.project) IS DISTINCT FROM (NEW.erasure_id, NEW.project))
EXECUTE FUNCTION mark_thread();
"""


def function(name: str, rows: str) -> str:
    body = f"BEGIN {MARK.format(rows=rows)} RETURN NULL; END"
    return f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$;"


def marking(event: str) -> migrations.RunSQL:
    rows = " UNION ALL ".join(ROWS.format(f"{each}_rows") for each in EVENTS[event])
    referencing = " ".join(f"{each} TABLE AS {each}_rows" for each in EVENTS[event])
    triggers = [
        f"CREATE TRIGGER mark_{event} AFTER {event} ON {table} REFERENCING {referencing} "
        f"FOR EACH STATEMENT EXECUTE FUNCTION mark_{event}()"
        for table in TABLES
    ]
    return migrations.RunSQL(
        [function(f"mark_{event}", rows), *triggers], f"DROP FUNCTION mark_{event} CASCADE"
    )


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0016_traces")]
    operations = [
        migrations.CreateModel(
            name="PassageChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slot", models.IntegerField()),
                ("mark", models.BigIntegerField()),
                ("is_merged", models.BooleanField(db_default=False)),
                (
                    "integration",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents_memory.integration",
                    ),
                ),
            ],
            options={
                "db_table": "passage_changes",
                "indexes": [
                    models.Index(fields=["integration", "slot"], name="changes_of_slot"),
                    models.Index(
                        condition=models.Q(("is_merged", False)),
                        fields=["id"],
                        name="changes_to_merge",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_merged", True)),
                        fields=("integration", "slot"),
                        name="one_merged_change",
                    )
                ],
            },
        ),
        migrations.RunSQL(FUNCTIONS, "DROP FUNCTION slot_of_person, slot_of_bucket"),
        *map(marking, EVENTS),
        migrations.RunSQL(
            [
                function(
                    "mark_thread", "SELECT NEW.integration_id, NEW.user_id, NULL::bigint bucket_id"
                ),
                THREADS,
            ],
            "DROP FUNCTION mark_thread CASCADE",
        ),
        migrations.RunSQL(
            MARK.format(rows="SELECT integration_id, user_id, id AS bucket_id FROM agent_buckets"),
            migrations.RunSQL.noop,
        ),
    ]
