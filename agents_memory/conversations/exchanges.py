"""Finds the assistant's reply to a turn, which often repeats what the person said."""

from collections.abc import Iterable

from agents_memory.conversations import sql


def with_replies(turns: Iterable[int]) -> dict[int, int]:
    """Maps each of these turns, and each turn of the reply to it, to that turn."""
    found = {turn: turn for turn in turns}
    if not found:
        return found
    answered, ended = set(), set()
    for said, later, role in sql.following_turns(found):
        if role == "assistant" and said not in ended:
            answered.add(said)
            found.setdefault(later, said)
        elif said in answered:
            ended.add(said)
    return found
