"""The rows of the turns and messages that lie between two pairs."""

from dataclasses import dataclass
from itertools import pairwise

from django.utils.functional import cached_property

from agents_memory.inspection.rows import Row, TurnStatus

_SUMMARISED = (TurnStatus.SUMMARISED, TurnStatus.PROBABLY_SUMMARISED)


@dataclass
class Gap:
    seqs: range
    messages: range
    next_row: Row
    # The message that stands for its lost turns. It may lie outside the gap.
    summary: int | None = None

    @classmethod
    def between(cls, before: Row, after: Row) -> "Gap":
        seqs = range(before.seqs.stop, after.seqs.start)
        messages = range(before.messages[-1] + 1, after.messages[0])
        return cls(seqs, messages, next_row=after)

    def seqs_up_to(self, last: int) -> range:
        return range(self.seqs.start, min(self.seqs.stop, last + 1))


@dataclass
class Evidence:
    """What is known of the turns that no message was paired with."""

    # The last turn that the agent had seen when it saved the checkpoint.
    last_seen: int
    # For each turn that is quoted whole, the message that it is in.
    quoted: dict[int, int]
    # The turns that the agent says its summary covers.
    covered: range

    def status_of(self, seq: int, summary: int | None) -> tuple[TurnStatus, int | None]:
        """With the message that quotes or summarises the turn."""
        if seq > self.last_seen:
            return TurnStatus.NEWER, None
        if seq in self.quoted:
            return TurnStatus.KEPT, self.quoted[seq]
        if seq in self.covered:
            return TurnStatus.SUMMARISED, summary
        if summary is not None and not self.covered:
            return TurnStatus.PROBABLY_SUMMARISED, summary
        return TurnStatus.GONE, None

    @cached_property
    def boundaries(self) -> set[int]:
        """Only at these can a turn's status differ from that of the turn before it."""
        after_quoted = {seq + 1 for seq in self.quoted}
        ends = {self.last_seen + 1, self.covered.start, self.covered.stop}
        return ends | set(self.quoted) | after_quoted


def rows_of_gap(gap: Gap, evidence: Evidence, summaries: set[int], *, is_first: bool) -> list[Row]:
    """In order, with a summary beside the turns that it stands for."""
    turn_rows = _turn_rows(gap, evidence)
    beside = _put_messages_beside_turns(gap, turn_rows, summaries)
    if beside:
        above = range(gap.messages.start, beside[0])
        below = range(beside[-1] + 1, gap.messages.stop)
    elif is_first:  # a system prompt comes before every turn
        above = gap.messages
        below = range(0)
    else:
        above = range(0)
        below = gap.messages
    return [
        *map(Row.of_lone_message, above),
        *(row for row in turn_rows if row.status is not TurnStatus.NEWER),
        *map(Row.of_lone_message, below),
        *(row for row in turn_rows if row.status is TurnStatus.NEWER),
    ]


def _turn_rows(gap: Gap, evidence: Evidence) -> list[Row]:
    """One for each run of turns that have the same status, in the same message."""
    if not gap.seqs:
        return []
    cuts = sorted(evidence.boundaries.intersection(gap.seqs) | {gap.seqs.start, gap.seqs.stop})
    rows: list[Row] = []
    for start, stop in pairwise(cuts):
        status, within = evidence.status_of(start, gap.summary)
        if rows and rows[-1].status is status and rows[-1].within == within:
            rows[-1].seqs = range(rows[-1].seqs.start, stop)
        else:
            rows.append(Row(status, range(start, stop), within=within))
    return rows


def _put_messages_beside_turns(gap: Gap, turn_rows: list[Row], summaries: set[int]) -> list[int]:
    """Gives one row the gap's summaries, or else a message that quotes it. Returns those."""
    own_summaries = [index for index in gap.messages if index in summaries]
    for row in turn_rows:
        if own_summaries and row.status in _SUMMARISED:
            row.messages = list(range(own_summaries[0], own_summaries[-1] + 1))
            return row.messages
    for row in turn_rows:
        if row.within is not None and row.within in gap.messages:
            row.messages = [row.within]
            return row.messages
    return []
