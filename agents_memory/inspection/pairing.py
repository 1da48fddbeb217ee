"""Pairs turns with messages that only resemble them, in order, between the exact pairs."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.inspection.similarity import ComparableText
from agents_memory.inspection.summary_detection import looks_like_summary
from agents_memory.messages import Message
from agents_memory.messages.message import ToolCall
from agents_memory.models import Thread

# Bounds the work for huge threads: the turns that are read at each end of a stretch.
CANDIDATES_PER_END = 150
# After so many messages in a row that fit no turn, only a stretch's first ones are still tried.
MOST_MISSES = 300


class Candidate(NamedTuple):
    """A turn that a message may stand for."""

    role: str
    text: ComparableText


@dataclass
class UnpairedStretch:
    """The turns and the messages between two anchors that are worth comparing."""

    seqs: list[int]
    indexes: list[int]
    # The turn that the last of the messages is expected to stand for.
    expected_last_seq: int


def similar_rows(
    thread: Thread, recorded: int, messages: list[Message], anchors: list[Row]
) -> list[Row]:
    """`anchors` are the exact pairs, with an empty row for each end of the thread."""
    stretches = _unpaired_stretches(recorded, messages, anchors)
    rows = thread.turns.filter(seq__in=[seq for stretch in stretches for seq in stretch.seqs])
    turns = {
        seq: Candidate(role, ComparableText(text))
        for seq, role, text in rows.values_list("seq", "role", "text")
    }
    paired = []
    for stretch in stretches:
        paired += StretchPairer(stretch, turns).pair(messages)
    return paired


def _unpaired_stretches(
    recorded: int, messages: list[Message], anchors: list[Row]
) -> list[UnpairedStretch]:
    stretches = []
    for before, after in pairwise(anchors):
        indexes = [
            index
            for index in range(before.messages[0] + 1, after.messages[0])
            if messages[index].is_turn or _tool_arguments(messages[index])
        ]
        expected_last_seq = recorded if after is anchors[-1] else after.seqs.start - 1
        # Each message may be of a turn that was recorded just after the checkpoint.
        furthest_seq = max(expected_last_seq, before.seqs.stop - 1) + len(indexes)
        seqs = range(before.seqs.stop, min(after.seqs.start, furthest_seq + 1))
        if indexes and seqs:
            per_end = CANDIDATES_PER_END + len(indexes)
            ends = sorted({*seqs[:per_end], *seqs[-per_end:]})
            stretches.append(UnpairedStretch(ends, indexes, expected_last_seq))
    return stretches


def _tool_arguments(message: Message) -> list[str]:
    """Some agents speak through a tool."""
    return [part.text for part in message.parts if isinstance(part, ToolCall)]


class StretchPairer:
    """From the last message back, each takes the latest turn that is still free and fits it."""

    def __init__(self, stretch: UnpairedStretch, turns: dict[int, Candidate]) -> None:
        self._stretch = stretch
        self._turns = {seq: turns[seq] for seq in stretch.seqs if seq in turns}
        self._free_seqs = list(self._turns)
        self._candidates_by_role: dict[str, dict[int, ComparableText]] = {}
        self._rows: list[Row] = []
        # How much of the turn that was paired last its messages hold.
        self._characters_held = 0

    def pair(self, messages: list[Message]) -> list[Row]:
        misses = 0
        for place, index in reversed(list(enumerate(self._stretch.indexes))):
            if misses > MOST_MISSES and place >= CANDIDATES_PER_END:
                continue
            message = messages[index]
            text = ComparableText(message.text or "\n".join(_tool_arguments(message)))
            is_joined = self._join_previous_row(index, message, text)
            is_paired = is_joined or self._start_row(index, message, text)
            # A long run of tool calls is no sign that the turns before it are missing.
            misses = 0 if is_paired else misses + message.is_turn
        return self._rows

    def _join_previous_row(self, index: int, message: Message, text: ComparableText) -> bool:
        """One turn may be several messages, when the reply went on after a tool call."""
        if not (message.is_turn and self._rows):
            return False
        row = self._rows[-1]
        if row.status is not TurnStatus.SHORTENED:
            return False
        turn = self._turns[row.seqs.start]
        whole = turn.text.squeezed
        self._characters_held += len(text.squeezed)
        is_piece_of_turn = (
            turn.role == message.role
            and self._characters_held <= len(whole)
            and text.squeezed in whole
        )
        if not is_piece_of_turn:
            return False
        row.messages.insert(0, index)
        if self._characters_held == len(whole):
            row.status = TurnStatus.KEPT
        return True

    def _start_row(self, index: int, message: Message, text: ComparableText) -> bool:
        candidates = self._candidates(message.role)
        adjacent = {seq: candidates[seq] for seq in self._next_in_line(index) if seq in candidates}
        fit = _best_fit(message, text, candidates, adjacent)
        if fit is None:
            return False
        seq, status = fit
        seqs = self._merged_seqs(seq, text) if status is TurnStatus.KEPT else range(seq, seq + 1)
        self._rows.append(Row(status, seqs, [index]))
        self._characters_held = len(text.squeezed)
        del self._free_seqs[bisect_left(self._free_seqs, seqs.start) :]
        self._candidates_by_role.clear()
        return True

    def _candidates(self, role: str) -> dict[int, ComparableText]:
        """The free turns in that role: the latest from the end back, and then the earliest."""
        if role not in self._candidates_by_role:
            free = self._free_seqs
            latest = free[-CANDIDATES_PER_END:]
            earliest = free[: min(len(free) - len(latest), CANDIDATES_PER_END)]
            self._candidates_by_role[role] = {
                seq: self._turns[seq].text
                for seq in [*reversed(latest), *earliest]
                if self._turns[seq].role == role
            }
        return self._candidates_by_role[role]

    def _next_in_line(self, index: int) -> list[int]:
        """The turns that this message would stand for, going by its place alone."""
        seqs = [self._rows[-1].seqs.start - 1 if self._rows else self._stretch.expected_last_seq]
        is_first_message = index == self._stretch.indexes[0]
        if is_first_message and self._free_seqs:
            seqs.append(self._free_seqs[0])
        return seqs

    def _merged_seqs(self, seq: int, text: ComparableText) -> range:
        """The turn, and those of its neighbours that were merged into the same message."""

        def is_merged(neighbour: int) -> bool:
            if neighbour not in self._turns:
                return False
            return _holds_both(text, self._turns[seq].text, self._turns[neighbour].text)

        first = last = seq
        while is_merged(first - 1):
            first -= 1
        if not self._rows:  # otherwise the later turns are taken
            while is_merged(last + 1):
                last += 1
        return range(first, last + 1)


def _holds_both(text: ComparableText, turn: ComparableText, neighbour: ComparableText) -> bool:
    """A neighbour that only echoes part of the turn needs a copy of its own."""
    if not text.holds(neighbour):
        return False
    echoes = turn.plain.count(neighbour.plain)
    return echoes == 0 or text.copies_of(neighbour) > echoes


def _best_fit(
    message: Message,
    text: ComparableText,
    candidates: dict[int, ComparableText],
    adjacent: dict[int, ComparableText],
) -> tuple[int, TurnStatus] | None:
    """A weak likeness counts only for an adjacent turn: one beside a turn that is placed."""
    if not message.is_turn:
        tests = [(text.holds, adjacent, TurnStatus.KEPT)]
    elif looks_like_summary(message):
        # A summary shares words with many turns without standing in the place of any.
        tests = [
            (text.holds, adjacent, TurnStatus.KEPT),
            (text.is_cut_from, candidates, TurnStatus.SHORTENED),
        ]
    else:
        tests = [
            (text.holds, candidates, TurnStatus.KEPT),
            (text.decorates, adjacent, TurnStatus.KEPT),
            (text.is_cut_from, candidates, TurnStatus.SHORTENED),
            (text.condenses, candidates, TurnStatus.SHORTENED),
            (text.resembles, adjacent, TurnStatus.SHORTENED),
        ]
    for fits, turns, status in tests:
        for seq, turn in turns.items():
            if fits(turn):
                return seq, status
    return None
