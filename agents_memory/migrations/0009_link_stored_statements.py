"""Writes as links what was made of each stored statement, so that a replay gives the same facts.

Links also skip over a few statements and versions, which matters once those are erased.
"""

from django.db import migrations

LINKS = """
    INSERT INTO statement_links (later_id, earlier_id, kind, chance)
    WITH RECURSIVE stating AS (
        SELECT id, fact_id, row_number() OVER (PARTITION BY fact_id ORDER BY at, turn_id, id) AS n
        FROM agent_statements
        WHERE origin = 'distilled' AND fact_id IS NOT NULL AND effect <> 'ends'
    ), closing AS (
        SELECT stating.id AS statement_id, fact.id AS fact_id, 1 AS depth
        FROM agent_user_memories fact JOIN stating ON stating.fact_id = fact.superseded_by_id
        WHERE stating.n <= 10
        UNION ALL
        SELECT ending.id, fact.id, 1
        FROM agent_statements ending JOIN agent_user_memories fact
            ON (fact.bucket_id, fact.chain, fact.closed_at)
                = (ending.bucket_id, ending.chain, ending.at)
        WHERE ending.effect = 'ends' AND fact.superseded_by_id IS NULL AND (
            fact.id = ending.fact_id OR NOT EXISTS (
                SELECT FROM agent_statements WHERE fact_id = fact.id AND effect = 'ends'
            )
        )
        UNION ALL
        SELECT statement_id, earlier.id, depth + 1
        FROM closing JOIN agent_user_memories earlier ON earlier.superseded_by_id = closing.fact_id
        WHERE depth < 5
    )
    SELECT later.id, earlier.id, 'repeats', 1
    FROM stating later CROSS JOIN generate_series(1, 10) AS back
        JOIN stating earlier ON earlier.fact_id = later.fact_id AND earlier.n = later.n - back
    UNION ALL
    SELECT statement_id, stating.id, 'replaces', 1
    FROM closing JOIN stating USING (fact_id) WHERE stating.n <= 10
    ON CONFLICT DO NOTHING
"""
SPEAKERS = """
    UPDATE agent_statements said SET speaker = turn.speaker FROM agent_turns turn
    WHERE turn.id = said.turn_id AND said.origin = 'distilled'
        AND lower(turn.speaker) NOT IN ('user', 'human', 'me', lower(coalesce(said.user_id, '')))
"""
# A later migration in the same transaction could not alter a table whose checks are still pending.
CHECK_NOW = ["SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED"]


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0008_links")]

    operations = [migrations.RunSQL([LINKS, SPEAKERS, *CHECK_NOW], migrations.RunSQL.noop)]
