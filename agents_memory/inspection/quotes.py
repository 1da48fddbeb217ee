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
SOUGHT_FIRST, SOUGHT_LAST, SOUGHT_MOST = 50, 150, 10_000
CHARACTERS_PER_TURN = 15
OPENING_CHARACTERS = 60
SEARCHED_CHARACTERS = 2_000_000
SCANNED_CHARACTERS = 300_000_000
# Room between two quoted turns for a speaker's label and a time, or for JSON's keys.
LABEL_CHARACTERS = 60


class Haystack:
    """Working memory's text. A stretch of it accounts for one turn, however often that recurs."""

    def __init__(self, texts: dict[int, str]) -> None:
        self._indexes = list(texts)
        self._starts = list(accumulate((len(text) + 1 for text in texts.values()), initial=0))
        self._text = "\n".join(texts.values())
        self._pairs = set(pairwise(self._text.split()))
        self._claimed = bytearray(len(self._text))
        self._budget = SCANNED_CHARACTERS
        self._cursor = len(self._text)

    def may_hold(self, tokens: list[str]) -> bool:
        return self._pairs.issuperset(pairwise(tokens))

    def message_at(self, span: range) -> int:
        return self._indexes[bisect_right(self._starts, span.start) - 1]

    def claim(self, turn: ComparableText) -> range | None:
        """Looks back from the last find first, which makes a history in order one pass."""
        span = self._claim(turn, 0, self._cursor) or self._claim(turn, 0, len(self._text))
        if span:
            self._cursor = span.start + 1
        return span

    def claim_before(self, turn: ComparableText, span: range) -> range | None:
        return self._claim(turn, span.start - LABEL_CHARACTERS - len(turn.plain), span.start + 1)

    def claim_after(self, turn: ComparableText, span: range) -> range | None:
        reach = span.stop + LABEL_CHARACTERS + len(turn.plain)
        start = self._text.find(turn.plain, span.stop - 1, reach)
        return self._claim(turn, start, start + len(turn.plain)) if start >= 0 else None

    def _claim(self, turn: ComparableText, low: int, high: int) -> range | None:
        low = max(low, 0)
        while self._budget > 0 and turn.plain.strip():
            start = self._text.rfind(turn.plain, low, high)
            # Each attempt has a price of its own, or a phrase that is everywhere would be free.
            self._budget -= high - max(start, low) + 500
            if start < 0:
                break
            stop = start + len(turn.plain)
            if not (self._claimed[start + 1] and self._claimed[stop - 2]):
                self._claimed[start:stop] = b"\1" * len(turn.plain)
                return range(start, stop)
            high = start + 1
        return None


def find_quoted(
    thread: Thread, seqs: list[int], messages: list[Message], equal: list[Row], similar: list[Row]
) -> dict[int, int]:
    """For each of these turns that is there whole, the message that it is in."""
    texts = _unexplained_texts(messages, equal, similar) if seqs else {}
    if not texts:
        return {}
    haystack = Haystack(texts)
    wrapped = {seq for row in similar if row.fate is TurnStatus.KEPT for seq in row.seqs}
    # The more text there is, the further back it may reach.
    room = sum(map(len, texts.values())) // CHARACTERS_PER_TURN
    sought = {*seqs[:SOUGHT_FIRST], *seqs[-min(SOUGHT_LAST + room, SOUGHT_MOST) :]}
    openings = thread.turns.filter(seq__in=sought)
    likely = [
        seq
        for seq, opening in openings.values_list("seq", Left("text", OPENING_CHARACTERS))
        if haystack.may_hold(_whole_tokens(opening))
    ]
    if not likely:
        return {}
    whole = thread.turns.filter(seq__in=[*likely, *wrapped]).order_by("-seq")
    turns = {seq: ComparableText(text) for seq, text in whole.values_list("seq", "text")}

    # Turns that are already paired go first, so that their text is not counted again.
    spans: dict[int, range] = {}
    for seq in sorted(turns, key=lambda seq: seq not in wrapped):
        turn = turns[seq]
        if seq in wrapped or (turn.is_distinctive and haystack.may_hold(turn.plain.split())):
            span = haystack.claim(turn)
        else:
            # A "yes" is anywhere by chance, so it counts only beside a neighbour that was found.
            span = haystack.claim_before(turn, spans[seq + 1]) if seq + 1 in spans else None
        if span:
            spans[seq] = span
    for seq in sorted(turns.keys() - spans.keys()):
        if seq - 1 in spans and (span := haystack.claim_after(turns[seq], spans[seq - 1])):
            spans[seq] = span
    return {seq: haystack.message_at(span) for seq, span in spans.items() if seq not in wrapped}


def _whole_tokens(opening: str) -> list[str]:
    tokens = ComparableText(opening).plain.split()
    # The cut may have fallen inside a word, or inside "1.5".
    return tokens if len(opening) < OPENING_CHARACTERS else tokens[:-2]


def _unexplained_texts(
    messages: list[Message], equal: list[Row], similar: list[Row]
) -> dict[int, str]:
    """Everything but the words of messages that are one turn and nothing more."""
    shortened = [row for row in similar if row.fate is TurnStatus.SHORTENED]
    explained = {index for row in equal + shortened for index in row.messages}
    texts = {}
    room = SEARCHED_CHARACTERS
    for index, message in enumerate(messages):
        parts = [part.text for part in message.parts if not isinstance(part, Text | Attachment)]
        text = "\n".join(parts if index in explained else [message.text, *parts])[:room]
        if text:
            texts[index] = ComparableText(text).searchable
            room -= len(text)
    return texts
