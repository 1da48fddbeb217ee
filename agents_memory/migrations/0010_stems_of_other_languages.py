"""Indexes again the passages that may not be in English, which gives them their own stems."""

from typing import Any

from django.db import migrations

from agents_memory.search.words import index_terms

PASSAGES_AT_ONCE = 2000
# Any passage in English has one of these words, unless it is very short.
PASSAGES = """
    SELECT id, substr(coalesce(
        (SELECT text FROM agent_turns WHERE id = turn_id),
        (SELECT text FROM agent_user_memories WHERE id = fact_id),
        (SELECT text FROM agent_digests WHERE id = digest_id),
        (SELECT text FROM agent_summaries WHERE id = summary_id), ''
    ), start + 1, stop - start)
    FROM search_passages
    WHERE id > %s AND NOT terms @@ 'the | and | you | that | with | this | it | their'::tsquery
    ORDER BY id LIMIT %s
"""
NEW_TERMS = """
    UPDATE search_passages SET terms = new.terms::tsvector
    FROM unnest(%s::bigint[], %s::text[]) AS new (id, terms) WHERE search_passages.id = new.id
"""


def add_stems(_apps: Any, editor: Any) -> None:
    last = 0
    with editor.connection.cursor() as cursor:
        while rows := cursor.execute(PASSAGES, [last, PASSAGES_AT_ONCE]).fetchall():
            indexed = {pk: index_terms(text)[0] for pk, text in rows}
            foreign = {pk: terms for pk, terms in indexed.items() if "'~" in terms}
            cursor.execute(NEW_TERMS, [list(foreign), list(foreign.values())])
            last = rows[-1][0]


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0009_link_stored_statements")]

    operations = [migrations.RunPython(add_stems, migrations.RunPython.noop)]
