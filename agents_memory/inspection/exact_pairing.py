"""Pairs turns with the messages that have the same role and text, in order.

Messages carry no ids. The longest unbroken run is matched first, which places a repeated "yes".
"""

from difflib import SequenceMatcher
from typing import NamedTuple

from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.inspection.rows import Row
from agents_memory.inspection.similarity import ComparableText
from agents_memory.messages import Message
from agents_memory.models import Thread

# With more pairs than this to compare, the matching takes short cuts.
MOST_COMPARISONS = 1_000_000


class Pair(NamedTuple):
    """Positions from 0, in the transcript and among the messages that are turns."""

    turn: int
    message: int


def equal_rows(thread: Thread, recorded: int, messages: list[Message]) -> list[Row]:
    """`recorded` is the transcript's length when the checkpoint was saved."""
    indexes = [index for index, message in enumerate(messages) if message.is_turn]
    spoken = [messages[index] for index in indexes]
    in_memory = [fingerprint(message.role, message.text) for message in spoken]
    transcript = _transcript_fingerprints(thread, among=in_memory)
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


def _transcript_fingerprints(thread: Thread, among: list[int]) -> list[int | None]:
    """One for each turn. Those that cannot match are not read, and are None."""
    fingerprints: list[int | None] = [None] * thread.turn_count
    turns = thread.turns.filter(fingerprint__in=among, seq__lte=thread.turn_count)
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
    is_huge = len(turns) * len(messages) > MOST_COMPARISONS
    shared = _shared_start_length(turns, messages) if is_huge else 0
    while turns and not turns[-1]:  # these match nothing, and only slow the matcher
        turns.pop()

    from_the_end = [(position, position) for position in range(shared)]
    matcher = SequenceMatcher(None, turns[shared:], messages[shared:], autojunk=is_huge)
    for turn, message, size in matcher.get_matching_blocks():
        from_the_end += [(shared + turn + step, shared + message + step) for step in range(size)]
    return sorted(
        Pair(len(transcript) - 1 - turn, len(in_memory) - 1 - message)
        for turn, message in from_the_end
    )


def _shared_start_length(turns: list[int | None], messages: list[int]) -> int:
    length = 0
    for turn, message in zip(turns, messages, strict=False):
        if turn != message:
            break
        length += 1
    return length
