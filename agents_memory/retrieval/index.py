"""Cuts texts into passages, and files each for word search and for embedding."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from agents_memory.models import Digest, Embedding, Fact, Passage, Summary, Turn
from agents_memory.models.retrieval import Source
from agents_memory.retrieval.words import index_terms
from agents_memory.wakeup import wake_workers

# MiniLM reads 256 tokens. Bytes track tokens across scripts much better than characters do.
PASSAGE_BYTES = 780
OVERLAP_CHARACTERS = 40
_BREAKS = [re.compile(r"(?s).*(?:\n|[.!?]\s|[。！？])"), re.compile(r"(?s).*\W")]
_COPIED = ("bucket_id", "thread", "at", "seq", "role", "speaker")
_QUESTION_MARK = re.compile("[?？؟]")
_WORD_START = re.compile(r"(?<=\s)\S")


def passage_spans(text: str) -> Iterator[tuple[int, int]]:
    """Neighbours overlap a little, so that a word or short phrase is whole in one of them."""
    start = 0
    while True:
        window = (
            text[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore")
        )
        if start + len(window) == len(text):
            yield start, len(text)
            return
        breaks = (pattern.match(window, len(window) // 2) for pattern in _BREAKS)
        stop = start + next((found.end() for found in breaks if found), len(window))
        yield start, stop
        word = _WORD_START.search(text, stop - OVERLAP_CHARACTERS, stop + 1)
        start = word.start() if word else stop - OVERLAP_CHARACTERS


def index_turns(turns: Sequence[Turn]) -> None:
    _store(
        passage
        for turn in turns
        for passage in _passages(
            turn,
            kind=Passage.Kind.TURN,
            turn=turn,
            user=turn.thread.user,
            **{field: getattr(turn, field) for field in _COPIED},
        )
    )


def index_facts(facts: Sequence[Fact]) -> None:
    _store(
        passage
        for fact in facts
        for passage in _passages(
            fact,
            kind=Passage.Kind.FACT,
            fact=fact,
            bucket_id=fact.bucket_id,
            user=fact.user,
            at=fact.valid_from,
        )
    )


def index_digest(digest: Digest) -> None:
    """In place of its earlier text."""
    digest.passages.all().delete()
    noon = datetime.combine(digest.day, time(12), ZoneInfo(digest.agent.time_zone))
    place = {"bucket": digest.bucket, "user": digest.bucket.user, "at": noon}
    if digest.text:
        _store(_passages(digest, kind=Passage.Kind.DIGEST, digest=digest, **place))


def index_summary(summary: Summary) -> None:
    thread = summary.thread
    last = thread.turns.values("bucket_id", "at").get(seq=summary.last_seq)
    place = {"thread": thread, "user": thread.user, **last}
    if summary.text:
        _store(_passages(summary, kind=Passage.Kind.SUMMARY, summary=summary, **place))


def _passages(source: Source, **fields: Any) -> Iterator[Passage]:
    for start, stop in passage_spans(source.text):
        terms, word_count = index_terms(source.text[start:stop])
        yield Passage(
            integration_id=source.integration_id,
            agent_id=source.agent_id,
            has_question=bool(_QUESTION_MARK.search(source.text, start, stop)),
            start=start,
            stop=stop,
            terms=terms,
            word_count=word_count,
            **fields,
        )


def _store(passages: Iterable[Passage]) -> None:
    stored = Passage.objects.bulk_create(passages, batch_size=2000)
    # Filed even with embeddings off, so that turning them on needs no further step.
    Embedding.objects.bulk_create(
        [
            Embedding(passage=each, integration_id=each.integration_id, at=each.at)
            for each in stored
        ],
        batch_size=2000,
    )
    wake_workers("embedding")
