"""Finds the assistant's reply to a turn, which often repeats what the person said."""

from collections.abc import Iterable

from agents_memory.common import sql

LOOKAHEAD_TURNS = 20
_FOLLOWING = f"""
    SELECT said.id, later.id, later.role FROM agent_turns said, LATERAL (
        SELECT * FROM agent_turns WHERE thread_id = said.thread_id AND seq > said.seq
        ORDER BY seq LIMIT {LOOKAHEAD_TURNS}
    ) later WHERE said.id = ANY(%s::bigint[]) AND said.role = 'user' ORDER BY said.id, later.seq
"""


def with_replies(turns: Iterable[int]) -> dict[int, int]:
    """Maps each of these turns, and each turn of the reply to it, to that turn."""
    found = {turn: turn for turn in turns}
    if not found:
        return found
    answered, over = set(), set()
    for said, later, role in sql.rows(_FOLLOWING, [sql.array(found)]):
        if role == "assistant" and said not in over:
            answered.add(said)
            found.setdefault(later, said)
        elif said in answered:
            over.add(said)
    return found
