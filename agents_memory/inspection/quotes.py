"""Finds turns whose text is in working memory, though not in a message in their place."""

from bisect import bisect_right
from itertools import accumulate, pairwise

from django.db.models.functions import Left

from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.inspection.similarity import ComparableText
from agents_memory.messages import Message
from agents_memory.messages.message import Attachment, Text
from agents_memory.models import Thread

# Bounds on the work for huge threads. Only turns whose opening may be there are read whole.
EARLIEST_SOUGHT = 50
LATEST_SOUGHT = 150
MOST_SOUGHT = 10_000
CHARACTERS_PER_TURN = 15
OPENING_CHARACTERS = 60
SEARCHED_CHARACTERS = 2_000_000
SCANNED_CHARACTERS = 300_000_000
# Each attempt has a price of its own, or a phrase that is everywhere would be free.
CHARACTERS_PER_ATTEMPT = 500
# Room between two quoted turns for a speaker's label and a time, or for JSON's keys.
LABEL_CHARACTERS = 60


class WorkingMemoryText:
    """The messages' texts as one. A span of it stands for one turn, however often that recurs."""

    def __init__(self, texts: dict[int, str]) -> None:
        self._indexes = list(texts)
        self._starts = list(accumulate((len(text) + 1 for text in texts.values()), initial=0))
        self._text = "\n".join(texts.values())
        self._token_pairs = set(pairwise(self._text.split()))
        self._claimed = bytearray(len(self._text))
        self._scan_budget = SCANNED_CHARACTERS
        self._last_find = len(self._text)

    def may_hold(self, tokens: list[str]) -> bool:
        return self._token_pairs.issuperset(pairwise(tokens))

    def message_at(self, span: range) -> int:
        return self._indexes[bisect_right(self._starts, span.start) - 1]

    def claim(self, turn: ComparableText) -> range | None:
        """Looks back from the last find first, which makes a history in order one pass."""
        span = self._claim_between(turn, 0, self._last_find)
        if span is None:
            span = self._claim_between(turn, 0, len(self._text))
        if span is not None:
            self._last_find = span.start + 1
        return span

    def claim_before(self, turn: ComparableText, span: range) -> range | None:
        earliest = max(span.start - LABEL_CHARACTERS - len(turn.plain), 0)
        return self._claim_between(turn, earliest, span.start + 1)

    def claim_after(self, turn: ComparableText, span: range) -> range | None:
        furthest = span.stop + LABEL_CHARACTERS + len(turn.plain)
        start = self._text.find(turn.plain, span.stop - 1, furthest)
        if start == -1:
            return None
        return self._claim_between(turn, start, start + len(turn.plain))

    def _claim_between(self, turn: ComparableText, low: int, high: int) -> range | None:
        """The last copy there that no other turn has claimed."""
        if not turn.plain.strip():
            return None
        while self._scan_budget > 0:
            start = self._text.rfind(turn.plain, low, high)
            self._scan_budget -= high - max(start, low) + CHARACTERS_PER_ATTEMPT
            if start == -1:
                return None
            stop = start + len(turn.plain)
            # The space at each end may be shared with a neighbour.
            is_taken = self._claimed[start + 1] and self._claimed[stop - 2]
            if not is_taken:
                self._claimed[start:stop] = b"\1" * len(turn.plain)
                return range(start, stop)
            high = start + 1
        return None


def find_quoted(
    thread: Thread, seqs: list[int], messages: list[Message], equal: list[Row], similar: list[Row]
) -> dict[int, int]:
    """For each of these turns that is there whole, the message that it is in."""
    if not seqs:
        return {}
    texts = _unexplained_texts(messages, equal, similar)
    if not texts:
        return {}
    memory = WorkingMemoryText(texts)
    likely = _likely_seqs(thread, seqs, memory, sum(len(text) for text in texts.values()))
    if not likely:
        return {}
    paired = {seq for row in similar if row.status is TurnStatus.KEPT for seq in row.seqs}
    rows = thread.turns.filter(seq__in=[*likely, *paired]).order_by("-seq")
    turns = {seq: ComparableText(text) for seq, text in rows.values_list("seq", "text")}
    spans = _claim_spans(memory, turns, paired)
    return {seq: memory.message_at(span) for seq, span in spans.items() if seq not in paired}


def _likely_seqs(
    thread: Thread, seqs: list[int], memory: WorkingMemoryText, characters: int
) -> list[int]:
    """Those whose opening may be there. The more text there is, the further back it may reach."""
    latest = min(LATEST_SOUGHT + characters // CHARACTERS_PER_TURN, MOST_SOUGHT)
    sought = thread.turns.filter(seq__in={*seqs[:EARLIEST_SOUGHT], *seqs[-latest:]})
    openings = sought.values_list("seq", Left("text", OPENING_CHARACTERS))
    return [seq for seq, opening in openings if memory.may_hold(_whole_tokens(opening))]


def _claim_spans(
    memory: WorkingMemoryText, turns: dict[int, ComparableText], paired: set[int]
) -> dict[int, range]:
    """Where each turn is, of those that are found. `turns` are latest first."""
    spans: dict[int, range] = {}
    # Turns that are already paired go first, so that their text is not counted again.
    for seq, turn in turns.items():
        if seq in paired and (span := memory.claim(turn)):
            spans[seq] = span

    for seq, turn in turns.items():
        if seq in paired:
            continue
        span = None
        if turn.is_distinctive and memory.may_hold(turn.plain.split()):
            span = memory.claim(turn)
        elif seq + 1 in spans:
            # A "yes" is anywhere by chance, so it counts only beside a neighbour that was found.
            span = memory.claim_before(turn, spans[seq + 1])
        if span:
            spans[seq] = span

    for seq in sorted(turns.keys() - spans.keys()):
        if seq - 1 in spans and (span := memory.claim_after(turns[seq], spans[seq - 1])):
            spans[seq] = span
    return spans


def _whole_tokens(opening: str) -> list[str]:
    tokens = ComparableText(opening).plain.split()
    # The cut may have fallen inside a word, or inside "1.5".
    return tokens if len(opening) < OPENING_CHARACTERS else tokens[:-2]


def _unexplained_texts(
    messages: list[Message], equal: list[Row], similar: list[Row]
) -> dict[int, str]:
    """Everything but the words of messages that are one turn and nothing more."""
    shortened = [row for row in similar if row.status is TurnStatus.SHORTENED]
    explained = {index for row in equal + shortened for index in row.messages}
    texts = {}
    room = SEARCHED_CHARACTERS
    for index, message in enumerate(messages):
        parts = [part.text for part in message.parts if not isinstance(part, Text | Attachment)]
        if index not in explained:
            parts.insert(0, message.text)
        text = "\n".join(parts)[:room]
        if text:
            texts[index] = ComparableText(text).searchable
            room -= len(text)
    return texts
