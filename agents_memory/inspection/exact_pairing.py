"""Pairs turns with the messages that have the same role and text, in order.

Messages carry no ids. The longest unbroken run is matched first, which places a repeated "yes".
"""

from typing import NamedTuple

from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.inspection.matching import Run, shared_runs
from agents_memory.inspection.rows import Row
from agents_memory.inspection.similarity import ComparableText
from agents_memory.messages import Message
from agents_memory.models import Thread


class Pair(NamedTuple):
    """Positions from 0, in the transcript and among the messages that are turns."""

    turn: int
    message: int


def equal_rows(thread: Thread, recorded: int, messages: list[Message]) -> list[Row]:
    """`recorded` is the transcript's length when the checkpoint was saved."""
    indexes = [index for index, message in enumerate(messages) if message.is_turn]
    spoken = [messages[index] for index in indexes]
    in_memory = [fingerprint(message.role, message.text) for message in spoken]
    transcript = _transcript_fingerprints(thread, among=set(in_memory))
    pairs = _match(transcript[:recorded], in_memory)

    # An agent may save its checkpoint just before it records the turns that are in it.
    is_complete = len(pairs) == len(spoken) and _ends_at(pairs, recorded - 1)
    if len(transcript) > recorded and not is_complete:
        near = _match(transcript[: recorded + len(spoken)], in_memory)
        if _near_match_is_better(near, pairs, recorded, len(spoken)):
            pairs = near

    # Or long before.
    if len(transcript) > recorded + len(spoken) and len(pairs) < len(spoken):
        far = _match(transcript, in_memory)
        if _far_match_is_better(far, pairs, spoken):
            pairs = far
    return [Row.of_kept_turn(pair.turn + 1, indexes[pair.message]) for pair in pairs]


def _transcript_fingerprints(thread: Thread, among: set[int]) -> list[int | None]:
    """One for each turn. Those that cannot match may be left unread, as None."""
    fingerprints: list[int | None] = [None] * thread.turn_count
    turns = thread.turns.filter(seq__lte=thread.turn_count)
    if len(among) < thread.turn_count / 2:
        turns = turns.filter(fingerprint__in=among)
    for seq, value in turns.values_list("seq", "fingerprint"):
        fingerprints[seq - 1] = value
    return fingerprints


def _ends_at(pairs: list[Pair], turn: int) -> bool:
    return bool(pairs) and pairs[-1].turn == turn


def _near_match_is_better(
    near: list[Pair], pairs: list[Pair], recorded: int, message_count: int
) -> bool:
    if len(near) != len(pairs):
        return len(near) > len(pairs)
    if _ends_at(pairs, recorded - 1):
        return False
    has_next_turn = any(pair.turn == recorded for pair in near)
    return has_next_turn and near[-1].message == message_count - 1


def _far_match_is_better(far: list[Pair], pairs: list[Pair], spoken: list[Message]) -> bool:
    """This takes more proof, since any one phrase may be said again later."""
    ends_in_a_run = len(far) > 1 and far[-1].turn == far[-2].turn + 1
    gain_needed = 1 if ends_in_a_run or len(spoken) == 1 else 2
    if len(far) - len(pairs) < gain_needed:
        return False
    gained = {pair.message for pair in far} - {pair.message for pair in pairs}
    return any(ComparableText(spoken[position].text).is_distinctive for position in gained)


def _match(transcript: list[int | None], in_memory: list[int]) -> list[Pair]:
    """Pairs of equal items, in order. Works from the end, since pruning keeps the latest."""
    turns = transcript[::-1]
    messages = in_memory[::-1]
    is_window = turns[: len(messages)] == messages
    runs = [Run(0, 0, len(messages))] if is_window else shared_runs(turns, messages)
    return sorted(
        Pair(len(turns) - 1 - turn - step, len(messages) - 1 - message - step)
        for turn, message, size in runs
        for step in range(size)
    )
