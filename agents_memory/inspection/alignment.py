"""Lines a transcript up with working memory: what became of each turn?

Turns are paired with messages in order. The rest are looked for anywhere in working memory's text.
What is still missing is summarised, gone, or newer than the checkpoint.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TypeGuard

from django.db.models.functions import Left

from agents_memory.common.redaction import redacted_turn
from agents_memory.common.secrets import SecretFinder
from agents_memory.inspection.exact_pairing import equal_rows
from agents_memory.inspection.gaps import Evidence, Gap, rows_of_gap
from agents_memory.inspection.pairing import similar_rows
from agents_memory.inspection.quotes import find_quoted
from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.inspection.summary_detection import (
    looks_like_summary,
    narrates,
    unheaded_summary,
)
from agents_memory.messages import Decoded, Message
from agents_memory.messages.message import Text
from agents_memory.models import Thread, WorkingMemory

# More would not fit a model's context, and would take a page over a second.
MOST_COMPARED = 25_000
# How much of the lost turns a summary with no heading is compared with.
SAMPLED_TURNS = 100
SAMPLED_CHARACTERS = 500


@dataclass
class Alignment:
    rows: list[Row]
    # The indexes of the messages that are summaries.
    summaries: set[int]

    def counts(self) -> Counter[TurnStatus]:
        counts = Counter[TurnStatus]()
        for status, seqs in self.runs():
            counts[status] += len(seqs)
        return counts

    def runs(self) -> Iterator[tuple[TurnStatus, range]]:
        """Each unbroken run of turns with one status."""
        with_turns = [(row.status, row.seqs) for row in self.rows if row.status]
        for status, group in groupby(with_turns, key=lambda pair: pair[0]):
            ranges = [seqs for _, seqs in group]
            yield status, range(ranges[0].start, ranges[-1].stop)


def can_align(decoded: Decoded | None) -> TypeGuard[Decoded]:
    return decoded is not None and len(decoded.messages) <= MOST_COMPARED


def align(thread: Thread, memory: WorkingMemory, carried: Sequence[Message]) -> Alignment:
    messages = as_stored(list(carried), thread.agent.redact)
    # Empty rows before the first turn and message, and after the last.
    start = Row(None, range(1, 1), [-1])
    end = Row(None, range(thread.turn_count + 1, thread.turn_count + 1), [len(messages)])
    equal = equal_rows(thread, memory.turn_count, messages)
    similar = similar_rows(thread, memory.turn_count, messages, anchors=[start, *equal, end])
    paired = sorted(equal + similar, key=lambda row: row.seqs.start)
    gaps = [Gap.between(before, after) for before, after in pairwise([start, *paired, end])]

    last_seen = memory.turn_count
    if paired:
        last_seen = max(last_seen, paired[-1].seqs[-1])
    unpaired = [seq for gap in gaps for seq in gap.seqs_up_to(last_seen)]
    quoted = find_quoted(thread, unpaired, messages, equal, similar)
    lost = [seq for seq in unpaired if seq not in quoted]
    evidence = Evidence(last_seen, quoted, covered=memory.summarised or range(0))

    spare = [index for gap in gaps for index in gap.messages]
    summaries = _headed_summaries(thread, messages, spare, similar)
    if not summaries:
        summaries = _unheaded_summaries(thread, messages, spare, lost, evidence)
    _give_summaries_to_gaps(gaps, summaries, set(lost))

    rows: list[Row] = []
    for gap in gaps:
        rows += rows_of_gap(gap, evidence, summaries, is_first=gap is gaps[0])
        if gap.next_row is not end:
            rows.append(_with_messages_between(gap.next_row))
    return Alignment(rows, summaries)


def as_stored(messages: list[Message], kinds: list[str]) -> list[Message]:
    """The transcript is masked and working memory is not, so the two would seem to differ."""
    if not kinds:
        return messages
    said = {index: message for index, message in enumerate(messages) if message.is_turn}
    finder = SecretFinder(dict(enumerate(message.text for message in said.values())))
    stored = list(messages)
    for number, (index, message) in enumerate(said.items()):
        text = redacted_turn(finder, number, kinds)
        if text != message.text:
            others = [part for part in message.parts if not isinstance(part, Text)]
            stored[index] = Message(message.role, [Text(text), *others])
    return stored


def _with_messages_between(row: Row) -> Row:
    """A reply that is split around tool calls is shown with them."""
    return Row(row.status, row.seqs, list(range(row.messages[0], row.messages[-1] + 1)))


def _headed_summaries(
    thread: Thread, messages: list[Message], spare: list[int], similar: list[Row]
) -> set[int]:
    """`spare` are the messages that no turn was paired with."""
    summaries = {index for index in spare if looks_like_summary(messages[index])}
    # One message may hold both a summary and a turn, but the turn's own words are no heading.
    kept = (row for row in similar if row.status is TurnStatus.KEPT and len(row.messages) == 1)
    headed = [row for row in kept if looks_like_summary(messages[row.messages[0]])]
    turns = thread.turns.filter(seq__in=[seq for row in headed for seq in row.seqs])
    said = dict(turns.values_list("seq", "text")) if headed else {}
    for row in headed:
        own_words = dict.fromkeys(said.get(seq, "") for seq in row.seqs)
        if looks_like_summary(messages[row.messages[0]], ignoring=own_words):
            summaries.add(row.messages[0])
    return summaries


def _unheaded_summaries(
    thread: Thread, messages: list[Message], spare: list[int], lost: list[int], evidence: Evidence
) -> set[int]:
    """At most one: the spare message that best retells the lost turns."""
    quoting = set(evidence.quoted.values())
    candidates = {index: messages[index] for index in spare if index not in quoting}
    is_promised = bool(evidence.covered)
    if is_promised:
        lost = [seq for seq in lost if seq in evidence.covered]
    else:
        candidates = {index: each for index, each in candidates.items() if narrates(each)}
    if not candidates or not lost:
        return set()
    sample = thread.turns.filter(seq__in=lost[:SAMPLED_TURNS] + lost[-SAMPLED_TURNS:])
    said = " ".join(sample.values_list(Left("text", SAMPLED_CHARACTERS), flat=True))
    summary = unheaded_summary(candidates, said, is_promised=is_promised)
    return set() if summary is None else {summary}


def _give_summaries_to_gaps(gaps: list[Gap], summaries: set[int], lost: set[int]) -> None:
    """A summary stands for the first lost turns from there on, or else for the last before it."""
    unplaced: list[int] = []
    last_with_losses = None
    for gap in gaps:
        nearby = [*gap.messages, *gap.next_row.messages]
        unplaced += [index for index in nearby if index in summaries]
        if lost.isdisjoint(gap.seqs):
            continue
        last_with_losses = gap
        if unplaced:
            gap.summary = unplaced[0]
            unplaced = []
    if unplaced and last_with_losses and last_with_losses.summary is None:
        last_with_losses.summary = unplaced[0]
