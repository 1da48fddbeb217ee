"""Finds the assistant's reply to a turn, which often repeats what the person said."""

from collections.abc import Iterable

from django.db import connection

LOOKAHEAD_TURNS = 20


def with_replies(turns: Iterable[int]) -> dict[int, int]:
    """Maps each of these turns, and each turn of the reply to it, to that turn."""
    found = {turn: turn for turn in turns}
    if not found:
        return found
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT said.id, later.id, later.role FROM agent_turns said JOIN agent_turns later
                ON later.thread_id = said.thread_id
                AND later.seq BETWEEN said.seq + 1 AND said.seq + %s
            WHERE said.id = ANY(%s::bigint[]) AND said.role = 'user' ORDER BY said.id, later.seq
            """,
            [LOOKAHEAD_TURNS, list(found)],
        )
        answered, over = set(), set()
        for said, later, role in cursor.fetchall():
            if role == "assistant" and said not in over:
                answered.add(said)
                found.setdefault(later, said)
            elif said in answered:
                over.add(said)
    return found
