"""Makes searchable what is stored already: tool calls and results, and the numbers inside codes."""

from importlib import import_module
from typing import Any

import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
from django.db import migrations, models

from agents_memory.search.words import index_terms

stems = import_module("agents_memory.migrations.0010_stems_of_other_languages")

WITH_CODES = stems.PASSAGES.partition("WHERE id > %s")[0] + (
    "WHERE id > %s AND strip(terms)::text ~ '[^0-9'',.:][0-9]{4}|[0-9]{4}[^0-9'',.:]' "
    "ORDER BY id LIMIT %s"
)
REVIEW_EVERY_WORKING_MEMORY = """
    INSERT INTO reviews (thread_id, integration_id, at, queued_at, attempts)
    SELECT thread_id, integration_id, updated_at, now(), 0 FROM agent_working_memory
    ON CONFLICT DO NOTHING
"""


def index_numbers(_apps: Any, editor: Any) -> None:
    last = 0
    with editor.connection.cursor() as cursor:
        while rows := cursor.execute(WITH_CODES, [last, stems.PASSAGES_AT_ONCE]).fetchall():
            terms = [index_terms(text)[0] for _, text in rows]
            cursor.execute(stems.NEW_TERMS, [[pk for pk, _ in rows], terms])
            last = rows[-1][0]
        # Postgres builds no index while rows are still to be checked.
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0019_review_again")]

    operations = [
        migrations.AddField(
            model_name="thread",
            name="tools_indexed_to",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.CreateModel(
            name="ToolText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.BigIntegerField()),
                ("start", models.PositiveIntegerField()),
                ("last_version", models.PositiveIntegerField(null=True)),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("text", models.TextField()),
                ("terms", django.contrib.postgres.search.SearchVectorField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents_memory.agent",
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
                (
                    "thread",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_texts",
                        to="agents_memory.thread",
                    ),
                ),
            ],
            options={
                "db_table": "tool_texts",
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["terms"], gin_pending_list_limit=256, name="tool_texts_by_term"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("thread", "fingerprint", "start"), name="one_of_a_tool_text"
                    )
                ],
            },
        ),
        migrations.RunSQL(REVIEW_EVERY_WORKING_MEMORY, migrations.RunSQL.noop),
        migrations.RunPython(index_numbers, migrations.RunPython.noop),
    ]
