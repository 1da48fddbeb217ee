"""Pairs turns with the messages that stand in their place, in order.

Messages carry no ids. Equal text gives the anchors, longest unbroken run first, which is what
places a repeated "yes". Looser matches are then looked for between the anchors only.
"""

from bisect import bisect_right
from difflib import SequenceMatcher
from itertools import pairwise

from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.inspection.similarity import ComparableText
from agents_memory.inspection.summary_detection import looks_like_summary
from agents_memory.messages import Message
from agents_memory.messages.message import ToolCall
from agents_memory.models import Thread

# Bounds on the work for huge threads: pairs compared, and turns read on each side of a gap.
EXACT_PAIRS = 1_000_000
LOOSE_CANDIDATES = 150


def equal_rows(thread: Thread, recorded: int, messages: list[Message]) -> list[Row]:
    """`recorded` is the transcript's length when the checkpoint was saved."""
    spoken = [index for index, message in enumerate(messages) if message.is_turn]
    carried = [fingerprint(messages[index].role, messages[index].text) for index in spoken]
    said: list[int | None] = [None] * thread.turn_count
    equal = thread.turns.filter(fingerprint__in=carried, seq__lte=thread.turn_count)
    for seq, known in equal.values_list("seq", "fingerprint"):
        said[seq - 1] = known
    pairs = _match(said[:recorded], carried)

    # An agent may save its checkpoint just before it records the turns that are in it.
    reaches_the_end = bool(pairs) and pairs[-1][0] == recorded - 1
    if len(said) > recorded and not (reaches_the_end and len(pairs) == len(carried)):
        near = _match(said[: recorded + len(carried)], carried)
        follows_on = recorded in dict(near) and near[-1][1] == len(carried) - 1
        if len(near) > len(pairs) or (
            len(near) == len(pairs) and follows_on and not reaches_the_end
        ):
            pairs = near

    # Or long before. That takes more proof, since any one phrase may be said again later.
    if len(said) > recorded + len(carried) and len(pairs) < len(carried):
        far = _match(said, carried)
        gained = {index for _, index in far} - {index for _, index in pairs}
        more = len(far) - len(pairs)
        ends_in_a_run = len(far) > 1 and far[-1][0] == far[-2][0] + 1
        needed = 1 if ends_in_a_run or len(carried) == 1 else 2
        if more >= needed and any(
            ComparableText(messages[spoken[i]].text).is_distinctive for i in gained
        ):
            pairs = far
    return [
        Row(TurnStatus.KEPT, range(turn + 1, turn + 2), [spoken[index]]) for turn, index in pairs
    ]


def _match(said: list[int | None], carried: list[int]) -> list[tuple[int, int]]:
    """Pairs of equal items, in order. Works from the end, since pruning keeps the latest."""
    said, carried = said[::-1], carried[::-1]
    huge = len(said) * len(carried) > EXACT_PAIRS
    tail = 0
    while huge and tail < min(len(said), len(carried)) and said[tail] == carried[tail]:
        tail += 1
    reach = len(said) - next((n for n, known in enumerate(reversed(said)) if known), len(said))
    matcher = SequenceMatcher(None, said[tail:reach], carried[tail:], autojunk=huge)
    blocks = [(0, 0, tail), *((a + tail, b + tail, n) for a, b, n in matcher.get_matching_blocks())]
    return sorted(
        (len(said) - 1 - a - step, len(carried) - 1 - b - step)
        for a, b, size in blocks
        for step in range(size)
    )


def similar_rows(
    thread: Thread, recorded: int, messages: list[Message], anchors: list[Row]
) -> list[Row]:
    """`anchors` opens and closes with an empty row for each end of the thread."""
    gaps: list[tuple[list[int], list[int], int]] = []
    for before, after in pairwise(anchors):
        loose = [
            index
            for index in range(before.messages[0] + 1, after.messages[0])
            if messages[index].is_turn or _arguments(messages[index])
        ]
        last = recorded if after is anchors[-1] else after.seqs.start - 1
        horizon = max(last, before.seqs.stop - 1) + len(loose)
        seqs = range(before.seqs.stop, min(after.seqs.start, horizon + 1))
        if loose and seqs:
            reach = LOOSE_CANDIDATES + len(loose)
            gaps.append((sorted({*seqs[:reach], *seqs[-reach:]}), loose, last))
    wanted = thread.turns.filter(seq__in=[seq for seqs, _, _ in gaps for seq in seqs])
    turns = {
        seq: (role, ComparableText(text))
        for seq, role, text in wanted.values_list("seq", "role", "text")
    }
    return [
        row
        for seqs, loose, last in gaps
        for row in _link_gap({s: turns[s] for s in seqs if s in turns}, last, loose, messages)
    ]


def _arguments(message: Message) -> list[str]:
    """Some agents speak through a tool."""
    return [part.text for part in message.parts if isinstance(part, ToolCall)]


def _link_gap(
    turns: dict[int, tuple[str, ComparableText]],
    last: int,
    loose: list[int],
    messages: list[Message],
) -> list[Row]:
    """From the last message back, each takes the latest turn that is still free and fits it."""
    rows: list[Row] = []
    free = list(turns)
    pieces = 0  # how much of the latest row's turn its messages hold
    for index in reversed(loose):
        message = messages[index]
        carried = ComparableText(message.text or "\n".join(_arguments(message)))

        # One turn may be several messages, when the reply went on after a tool call.
        if message.is_turn and rows and rows[-1].fate is TurnStatus.SHORTENED:
            role, whole = turns[rows[-1].seqs.start]
            pieces += len(carried.squeezed)
            if (
                role == message.role
                and pieces <= len(whole.squeezed)
                and carried.squeezed in whole.squeezed
            ):
                rows[-1].messages.insert(0, index)
                rows[-1].fate = (
                    TurnStatus.KEPT if pieces == len(whole.squeezed) else TurnStatus.SHORTENED
                )
                continue

        nearby = free[: -LOOSE_CANDIDATES - 1 : -1] + free[:-LOOSE_CANDIDATES][:LOOSE_CANDIDATES]
        candidates = {seq: turns[seq][1] for seq in nearby if turns[seq][0] == message.role}
        in_line = [rows[-1].seqs.start - 1 if rows else last, *free[: index == loose[0]]]
        found = _best_fit(message, carried, candidates, in_line)
        if found is None:
            continue
        seq, fate = found
        first, stop = seq, seq + 1
        if fate is TurnStatus.KEPT:  # neighbours may be merged into one message
            while first - 1 in turns and _merges(carried, turns[first - 1][1], turns[seq][1]):
                first -= 1
            while not rows and stop in turns and _merges(carried, turns[stop][1], turns[seq][1]):
                stop += 1
        rows.append(Row(fate, range(first, stop), [index]))
        pieces = len(carried.squeezed)
        del free[bisect_right(free, first - 1) :]
    return rows


def _merges(carried: ComparableText, neighbour: ComparableText, turn: ComparableText) -> bool:
    """A neighbour that only echoes part of the turn needs a copy of its own."""
    echoes = turn.plain.count(neighbour.plain)
    return carried.holds(neighbour) and (not echoes or carried.copies_of(neighbour) > echoes)


def _best_fit(
    message: Message,
    carried: ComparableText,
    candidates: dict[int, ComparableText],
    in_line: list[int],
) -> tuple[int, TurnStatus] | None:
    """A weak likeness counts only for a turn that is next in line, beside one already placed."""
    adjacent = {seq: candidates[seq] for seq in in_line if seq in candidates}
    if not message.is_turn:
        tests = [(carried.holds, adjacent, TurnStatus.KEPT)]
    elif looks_like_summary(message):
        # A summary shares words with many turns without standing in the place of any.
        tests = [
            (carried.holds, adjacent, TurnStatus.KEPT),
            (carried.is_cut_from, candidates, TurnStatus.SHORTENED),
        ]
    else:
        tests = [
            (carried.holds, candidates, TurnStatus.KEPT),
            (carried.decorates, adjacent, TurnStatus.KEPT),
            (carried.is_cut_from, candidates, TurnStatus.SHORTENED),
            (carried.condenses, candidates, TurnStatus.SHORTENED),
            (carried.resembles, adjacent, TurnStatus.SHORTENED),
        ]
    return next(
        ((seq, fate) for fits, among, fate in tests for seq, turn in among.items() if fits(turn)),
        None,
    )
