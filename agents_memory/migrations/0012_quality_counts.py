"""Keeps `quality_counts` equal to the facts, threads and logged recalls that it counts."""

from django.db import migrations

# For each table: the agent's name, and each measure with the time at which a row counts for it.
COUNTED = {
    "agent_user_memories": (
        "(SELECT name FROM agents WHERE id = counted.agent_id)",
        """('made', valid_from), ('rejected', rejected_at),
        ('replaced', CASE WHEN superseded_by_id IS NOT NULL THEN closed_at END)""",
    ),
    "agent_threads": (
        "(SELECT name FROM agents WHERE id = counted.agent_id)",
        """('conversations', CASE WHEN erasure_id IS NULL THEN last_activity_at END),
        ('context-lost', CASE
            WHEN erasure_id IS NULL AND first_lost_seq IS NOT NULL THEN last_activity_at END)""",
    ),
    "recall_log": (
        "counted.agent",
        """('recalls', at), ('empty', CASE WHEN is_empty THEN at END),
        ('cut', CASE WHEN is_cut THEN at END), ('degraded', CASE WHEN is_degraded THEN at END)""",
    ),
}
# Every append updates its thread, and few of those change a count.
UPDATES_THAT_COUNT = {
    "agent_user_memories": "true",
    "agent_threads": """quarter_hour(OLD.last_activity_at) <> quarter_hour(NEW.last_activity_at)
        OR (OLD.first_lost_seq IS NULL) <> (NEW.first_lost_seq IS NULL)
        OR OLD.erasure_id IS DISTINCT FROM NEW.erasure_id""",
    "recall_log": "false",
}

QUARTER_HOUR = """
CREATE FUNCTION quarter_hour(timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE
AS $$ SELECT date_bin('15 minutes', $1, '1000-01-01 00:00+00') $$
"""
COUNT = """
INSERT INTO quality_counts (integration_id, agent, measure, at, amount)
SELECT counted.integration_id, {agent}, measure, quarter_hour(moment), sum(sign)
FROM ({rows}) counted, LATERAL (VALUES {measures}) AS measures (measure, moment)
WHERE moment IS NOT NULL GROUP BY 1, 2, 3, 4 HAVING sum(sign) <> 0;
"""
TRIGGERS = """
CREATE FUNCTION count_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN {count} RETURN NULL; END $$;

CREATE TRIGGER count_rows AFTER INSERT OR DELETE ON {table}
FOR EACH ROW EXECUTE FUNCTION count_{table}();

CREATE TRIGGER count_changes AFTER UPDATE ON {table}
FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION count_{table}();
"""


def counting(table: str) -> migrations.RunSQL:
    agent, measures = COUNTED[table]
    changed, stored = (
        COUNT.format(agent=agent, measures=measures, rows=rows)
        for rows in [
            "SELECT OLD.*, -1 AS sign UNION ALL SELECT NEW.*, 1",
            f"SELECT *, 1 AS sign FROM {table}",
        ]
    )
    triggers = TRIGGERS.format(table=table, count=changed, condition=UPDATES_THAT_COUNT[table])
    return migrations.RunSQL([triggers, stored], f"DROP FUNCTION count_{table} CASCADE")


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0011_explanations")]
    operations = [
        migrations.RunSQL(QUARTER_HOUR, "DROP FUNCTION quarter_hour; DELETE FROM quality_counts"),
        *map(counting, COUNTED),
    ]
