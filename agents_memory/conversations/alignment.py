"""Lines a transcript up with working memory: what became of each turn?

Messages carry no ids. Equal text gives the anchors, longest unbroken run first, which is what
places a repeated "yes". Looser matches are then looked for between the anchors only.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import groupby, pairwise

from agents_memory.conversations.likeness import Wording, fingerprint
from agents_memory.conversations.summaries import looks_like_summary
from agents_memory.messages import Message
from agents_memory.models import Thread, WorkingMemory

# Bounds on the work for huge threads: pairs compared, and turns read on each side of a gap.
EXACT_PAIRS = 1_000_000
LOOSE_CANDIDATES = 150


class Fate(StrEnum):
    KEPT = "kept"
    SHORTENED = "shortened"
    SUMMARISED = "summarised"
    PROBABLY_SUMMARISED = "probably summarised"
    GONE = "gone"
    NEWER = "newer than the checkpoint"


@dataclass
class Row:
    """Turns with one fate, beside the messages that stand for them. Either side may be empty."""

    fate: Fate | None
    seqs: range
    messages: list[int] = field(default_factory=list)


@dataclass
class Alignment:
    rows: list[Row]
    summaries: set[int]

    def counts(self) -> Counter[Fate]:
        counts = Counter[Fate]()
        for fate, seqs in self.runs():
            counts[fate] += len(seqs)
        return counts

    def runs(self) -> Iterator[tuple[Fate, range]]:
        fated = [(row.fate, row.seqs) for row in self.rows if row.fate]
        for fate, group in groupby(fated, key=lambda pair: pair[0]):
            ranges = [seqs for _, seqs in group]
            yield fate, range(ranges[0].start, ranges[-1].stop)


def align(thread: Thread, memory: WorkingMemory, messages: list[Message]) -> Alignment:
    linked = _equal_rows(thread, memory, messages)
    taken = {row.messages[0] for row in linked}
    summaries = {
        index
        for index, message in enumerate(messages)
        if index not in taken and looks_like_summary(message)
    }
    loose = [
        i for i, m in enumerate(messages) if m.is_turn and i not in taken and i not in summaries
    ]
    start = Row(None, range(1, 1), [-1])
    end = Row(None, range(thread.turn_count + 1, thread.turn_count + 1), [len(messages)])
    linked += _similar_rows(thread, memory, messages, loose, anchors=[start, *linked, end])
    linked.sort(key=lambda row: row.seqs.start)
    return Alignment(list(_fill_gaps([start, *linked, end], memory, summaries)), summaries)


def _equal_rows(thread: Thread, memory: WorkingMemory, messages: list[Message]) -> list[Row]:
    spoken = [index for index, message in enumerate(messages) if message.is_turn]
    carried = [fingerprint(messages[index].role, messages[index].text) for index in spoken]
    # An agent may save its checkpoint just before it records the turns that are in it.
    horizon = min(memory.turn_count + len(spoken), thread.turn_count)
    turns = thread.turns.filter(seq__lte=horizon).order_by("seq")
    said = list(turns.values_list("fingerprint", flat=True))
    pairs = _match(said[: memory.turn_count], carried)
    if len(said) > memory.turn_count and len(pairs) < len(carried):
        pairs = max(pairs, _match(said, carried), key=len)
    return [Row(Fate.KEPT, range(turn + 1, turn + 2), [spoken[index]]) for turn, index in pairs]


def _match(said: list[int], carried: list[int]) -> list[tuple[int, int]]:
    """Pairs of equal items, in order. Works from the end, since pruning keeps the latest."""
    said, carried = said[::-1], carried[::-1]
    huge = len(said) * len(carried) > EXACT_PAIRS
    tail = 0
    while huge and tail < min(len(said), len(carried)) and said[tail] == carried[tail]:
        tail += 1
    matcher = SequenceMatcher(None, said[tail:], carried[tail:], autojunk=huge)
    blocks = [(0, 0, tail), *((a + tail, b + tail, n) for a, b, n in matcher.get_matching_blocks())]
    return sorted(
        (len(said) - 1 - a - step, len(carried) - 1 - b - step)
        for a, b, size in blocks
        for step in range(size)
    )


def _similar_rows(
    thread: Thread,
    memory: WorkingMemory,
    messages: list[Message],
    loose: list[int],
    anchors: list[Row],
) -> list[Row]:
    gaps: list[tuple[list[int], list[int]]] = []
    for before, after in pairwise(anchors):
        inside = loose[
            bisect_right(loose, before.messages[0]) : bisect_right(loose, after.messages[0])
        ]
        if inside:
            seqs = range(
                before.seqs.stop, min(after.seqs.start, memory.turn_count + len(loose) + 1)
            )
            reach = LOOSE_CANDIDATES + len(inside)
            gaps.append((sorted({*seqs[:reach], *seqs[-reach:]}), inside))
    wanted = thread.turns.filter(seq__in=[seq for seqs, _ in gaps for seq in seqs])
    turns = {
        seq: (role, Wording(text)) for seq, role, text in wanted.values_list("seq", "role", "text")
    }
    return [
        row
        for seqs, inside in gaps
        for row in _link_gap({seq: turns[seq] for seq in seqs if seq in turns}, inside, messages)
    ]


def _link_gap(
    turns: dict[int, tuple[str, Wording]], loose: list[int], messages: list[Message]
) -> list[Row]:
    """From the last message back, each takes the latest turn that is still free and fits it."""
    rows: list[Row] = []
    free = list(turns)
    pieces = 0  # how much of the latest row's turn its messages hold
    for index in reversed(loose):
        role, carried = messages[index].role, Wording(messages[index].text)
        nearby = free[: -LOOSE_CANDIDATES - 1 : -1] + free[:-LOOSE_CANDIDATES][:LOOSE_CANDIDATES]
        candidates = [(seq, turns[seq][1]) for seq in nearby if turns[seq][0] == role]

        # One turn may be several messages, when the reply went on after a tool call.
        if rows and rows[-1].fate is Fate.SHORTENED:
            last_role, last = turns[rows[-1].seqs.start]
            pieces += len(carried.squeezed)
            if (
                last_role == role
                and pieces <= len(last.squeezed)
                and carried.squeezed in last.squeezed
            ):
                rows[-1].messages.insert(0, index)
                rows[-1].fate = Fate.KEPT if pieces == len(last.squeezed) else Fate.SHORTENED
                continue

        found = next(
            (
                (seq, fate)
                for fits, fate in [
                    (carried.holds, Fate.KEPT),
                    (carried.is_cut_from, Fate.SHORTENED),
                    (carried.condenses, Fate.SHORTENED),
                ]
                for seq, turn in candidates
                if fits(turn)
            ),
            None,
        )
        if found is None:
            continue
        seq, fate = found
        first = seq
        while fate is Fate.KEPT and first - 1 in turns and carried.holds(turns[first - 1][1]):
            first -= 1  # neighbours merged into one message
        rows.append(Row(fate, range(first, seq + 1), [index]))
        pieces = len(carried.squeezed)
        del free[bisect_right(free, first - 1) :]
    return rows


def _fill_gaps(linked: list[Row], memory: WorkingMemory, summaries: set[int]) -> Iterator[Row]:
    """Adds the turns that have no message, and the messages that have no turn."""
    covered = memory.summarised
    # A summary that has not yet met the turns it stands for: the first lost ones from there on.
    unplaced_summary = False
    for before, after in pairwise(linked):
        extra = list(range(before.messages[-1] + 1, after.messages[0]))
        unplaced_summary |= not summaries.isdisjoint(extra)
        newer_from = memory.turn_count + 1 if after is linked[-1] else after.seqs.start

        fates = []
        for seq in range(before.seqs.stop, after.seqs.start):
            if covered and seq in covered:
                fates.append((Fate.SUMMARISED, seq))
            elif seq >= newer_from:
                fates.append((Fate.NEWER, seq))
            else:
                guess = unplaced_summary and not covered
                fates.append((Fate.PROBABLY_SUMMARISED if guess else Fate.GONE, seq))
        lost = []
        for fate, group in groupby(fates, key=lambda pair: pair[0]):
            seqs = [seq for _, seq in group]
            lost.append(Row(fate, range(seqs[0], seqs[-1] + 1)))
        unplaced_summary &= not lost

        yield from _interleave(lost, extra, summaries, at_start=before is linked[0])
        if after is not linked[-1]:
            after.messages[:] = range(after.messages[0], after.messages[-1] + 1)
            yield after


def _interleave(
    lost: list[Row], extra: list[int], summaries: set[int], at_start: bool
) -> list[Row]:
    """Orders one gap's rows, with its summary beside the turns that it stands for."""
    folded = next((r for r in lost if r.fate in (Fate.SUMMARISED, Fate.PROBABLY_SUMMARISED)), None)
    places = [place for place, index in enumerate(extra) if index in summaries]
    older = [row for row in lost if row.fate is not Fate.NEWER]
    if folded and places:
        above, below = extra[: places[0]], extra[places[-1] + 1 :]
        folded.messages = extra[places[0] : places[-1] + 1]
    else:
        above, below = (extra, []) if at_start else ([], extra)
    return [
        *(Row(None, range(0), [index]) for index in above),
        *older,
        *(Row(None, range(0), [index]) for index in below),
        *lost[len(older) :],
    ]
