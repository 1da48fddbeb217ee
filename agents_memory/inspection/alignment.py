"""Lines a transcript up with working memory: what became of each turn?

Turns are paired with messages in order. The rest are looked for anywhere in working memory's text.
What is still missing is summarised, gone, or newer than the checkpoint.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, filterfalse, groupby, pairwise

from django.db.models.functions import Left

from agents_memory.inspection.pairing import equal_rows, similar_rows
from agents_memory.inspection.quotes import find_quoted
from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.inspection.summary_detection import (
    looks_like_summary,
    narrates,
    unheaded_summary,
)
from agents_memory.messages import Message
from agents_memory.models import Thread, WorkingMemory

# How much of the lost turns a summary with no heading is compared with.
SAMPLED_TURNS = 100
SAMPLED_CHARACTERS = 500


@dataclass
class Alignment:
    rows: list[Row]
    summaries: set[int]

    def counts(self) -> Counter[TurnStatus]:
        counts = Counter[TurnStatus]()
        for fate, seqs in self.runs():
            counts[fate] += len(seqs)
        return counts

    def runs(self) -> Iterator[tuple[TurnStatus, range]]:
        fated = [(row.fate, row.seqs) for row in self.rows if row.fate]
        for fate, group in groupby(fated, key=lambda pair: pair[0]):
            ranges = [seqs for _, seqs in group]
            yield fate, range(ranges[0].start, ranges[-1].stop)


@dataclass
class Gap:
    """The turns and the messages between two paired rows."""

    seqs: range
    extra: range
    after: Row


def align(thread: Thread, memory: WorkingMemory, messages: list[Message]) -> Alignment:
    start = Row(None, range(1, 1), [-1])
    end = Row(None, range(thread.turn_count + 1, thread.turn_count + 1), [len(messages)])
    equal = equal_rows(thread, memory.turn_count, messages)
    similar = similar_rows(thread, memory.turn_count, messages, anchors=[start, *equal, end])
    paired = sorted(equal + similar, key=lambda row: row.seqs.start)
    gaps = [
        Gap(range(a.seqs.stop, b.seqs.start), range(a.messages[-1] + 1, b.messages[0]), b)
        for a, b in pairwise([start, *paired, end])
    ]
    # The last turn that the agent had seen when it saved the checkpoint.
    seen = max(memory.turn_count, paired[-1].seqs[-1] if paired else 0)
    unpaired = list(chain(*(range(g.seqs.start, min(g.seqs.stop, seen + 1)) for g in gaps)))
    quoted = find_quoted(thread, unpaired, messages, equal, similar)
    lost = list(filterfalse(quoted.__contains__, unpaired))

    covered = memory.summarised or range(0)
    extra = [index for gap in gaps for index in gap.extra]
    summaries = _headed_summaries(thread, messages, extra, similar)
    if not summaries:
        quoting = set(quoted.values())
        unexplained = [index for index in extra if index not in quoting]
        summaries = _unheaded_summaries(thread, messages, unexplained, lost, covered)
    summary_of = _summary_of_each_gap(gaps, summaries, set(lost))

    def fate_of(seq: int, summary: int | None) -> tuple[TurnStatus, int | None]:
        if seq > seen:
            return TurnStatus.NEWER, None
        if seq in quoted:
            return TurnStatus.KEPT, quoted[seq]
        if seq in covered:
            return TurnStatus.SUMMARISED, summary
        if summary is not None and not covered:
            return TurnStatus.PROBABLY_SUMMARISED, summary
        return TurnStatus.GONE, None

    rows: list[Row] = []
    # Only at these can one turn's fate differ from that of the turn before it.
    edges = {seen + 1, covered.start, covered.stop, *quoted, *(seq + 1 for seq in quoted)}
    for number, gap in enumerate(gaps):
        runs = _runs(gap.seqs, edges, partial(fate_of, summary=summary_of.get(number)))
        rows += _interleave(runs, gap.extra, summaries, number == 0)
        if (row := gap.after) is not end:
            rows.append(Row(row.fate, row.seqs, list(range(row.messages[0], row.messages[-1] + 1))))
    return Alignment(rows, summaries)


def _headed_summaries(
    thread: Thread, messages: list[Message], extra: list[int], similar: list[Row]
) -> set[int]:
    summaries = {index for index in extra if looks_like_summary(messages[index])}
    # One message may hold both a summary and a turn, but the turn's own words are no heading.
    for row in similar:
        message = messages[row.messages[0]]
        if row.fate is TurnStatus.KEPT and len(row.messages) == 1 and looks_like_summary(message):
            said = thread.turns.filter(seq__in=row.seqs).values_list("text", flat=True)
            if looks_like_summary(message, ignoring=said):
                summaries.add(row.messages[0])
    return summaries


def _unheaded_summaries(
    thread: Thread, messages: list[Message], extra: list[int], lost: list[int], covered: range
) -> set[int]:
    candidates = {i: messages[i] for i in extra if covered or narrates(messages[i])}
    seqs = [seq for seq in lost if seq in covered or not covered]
    if not (candidates and seqs):
        return set()
    sample = thread.turns.filter(seq__in=seqs[:SAMPLED_TURNS] + seqs[-SAMPLED_TURNS:])
    said = " ".join(sample.values_list(Left("text", SAMPLED_CHARACTERS), flat=True))
    index = unheaded_summary(candidates, said, is_promised=bool(covered))
    return set() if index is None else {index}


def _summary_of_each_gap(gaps: list[Gap], summaries: set[int], lost: set[int]) -> dict[int, int]:
    """A summary stands for the first lost turns from there on, or else for the last before it."""
    placed: dict[int, int] = {}
    waiting: list[int] = []
    latest = None
    for number, gap in enumerate(gaps):
        waiting += [index for index in (*gap.extra, *gap.after.messages) if index in summaries]
        if not lost.isdisjoint(gap.seqs):
            latest = number
            if waiting:
                placed[number], waiting = waiting[0], []
    if waiting and latest is not None:
        placed.setdefault(latest, waiting[0])
    return placed


def _runs(
    seqs: range, edges: set[int], fate_of: Callable[[int], tuple[TurnStatus, int | None]]
) -> list[Row]:
    starts = sorted(edges.intersection(seqs) | set(seqs[:1]))
    firsts = [(next(group), fate) for fate, group in groupby(starts, key=fate_of)]
    stops = [*(first for first, _ in firsts[1:]), seqs.stop]
    return [
        Row(fate, range(first, stop), within=within)
        for (first, (fate, within)), stop in zip(firsts, stops, strict=False)
    ]


def _interleave(runs: list[Row], extra: range, summaries: set[int], at_start: bool) -> list[Row]:
    """Orders one gap's rows, with its summary beside the turns that it stands for."""
    folded = next(
        (r for r in runs if r.fate in (TurnStatus.SUMMARISED, TurnStatus.PROBABLY_SUMMARISED)), None
    )
    quoted = next((r for r in runs if r.within is not None and r.within in extra), None)
    places = [index for index in extra if index in summaries]
    beside = []
    if folded and places:
        beside = folded.messages = list(range(places[0], places[-1] + 1))
    elif quoted and quoted.within is not None:
        beside = quoted.messages = [quoted.within]
    if beside:
        above, below = range(extra.start, beside[0]), range(beside[-1] + 1, extra.stop)
    else:
        above, below = (extra, range(0)) if at_start else (range(0), extra)
    older = [row for row in runs if row.fate is not TurnStatus.NEWER]
    return [
        *(Row(None, range(0), [index]) for index in above),
        *older,
        *(Row(None, range(0), [index]) for index in below),
        *runs[len(older) :],
    ]
