"""The sentence, the bar and the legend above the side-by-side view."""

from collections import Counter
from dataclasses import dataclass

from agents_memory.common.limits import counted
from agents_memory.inspection.alignment import Alignment
from agents_memory.inspection.rows import PRESENT, TurnStatus

# So that one turn in thousands can still be seen.
NARROWEST_PERCENT = 0.4


@dataclass
class Segment:
    status: TurnStatus
    first_seq: int
    last_seq: int
    x: str
    width: str


@dataclass
class LegendEntry:
    status: TurnStatus
    count: int
    first_seq: int


@dataclass
class Overview:
    headline: str
    detail: str
    segments: list[Segment]
    legend: list[LegendEntry]


def overview_of(alignment: Alignment, turn_count: int, *, is_past: bool) -> Overview:
    counts = alignment.counts()
    percent_per_turn = 100 / max(turn_count, 1)
    segments = []
    drawn_until: dict[TurnStatus, float] = {}
    legend: dict[TurnStatus, LegendEntry] = {}
    for status, seqs in alignment.runs():
        x = (seqs.start - 1) * percent_per_turn
        width = max(len(seqs) * percent_per_turn, NARROWEST_PERCENT)
        # Of thousands of short runs, most would lie under the one before.
        if x >= drawn_until.get(status, 0) or width > NARROWEST_PERCENT:
            segments.append(Segment(status, seqs[0], seqs[-1], f"{x:.3f}%", f"{width:.3f}%"))
            drawn_until[status] = x + width
        if status not in legend:
            legend[status] = LegendEntry(status, counts[status], seqs.start)
    present = sum(counts[status] for status in PRESENT)
    headline = _headline(
        present, turn_count, "This version holds" if is_past else "The model still has"
    )
    return Overview(headline, _detail(present, counts), segments, list(legend.values()))


def _headline(present: int, total: int, start: str) -> str:
    if total == 0:
        return "No turns have been recorded."
    if present != total:
        return f"{start} {present:,} of {counted(total, 'turn')}."
    if total == 1:
        return f"{start} the only turn."
    return f"{start} all {total:,} turns."


def _detail(present: int, counts: Counter[TurnStatus]) -> str:
    sentences = []
    shortened = counts[TurnStatus.SHORTENED]
    if shortened and present == 1:
        sentences.append("It is shortened.")
    elif shortened:
        sentences.append(f"{shortened:,} of those {_is_or_are(shortened)} shortened.")
    absent = [
        f"{counts[status]:,} {_is_or_are(counts[status])} {status}"
        for status in TurnStatus
        if counts[status] and status not in PRESENT
    ]
    if absent:
        sentences.append(f"{', '.join(absent)}.")
    return " ".join(sentences)


def _is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"
