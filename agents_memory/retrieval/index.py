"""Cuts turns and facts into passages, and files each for word search and for embedding."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from agents_memory.models import Embedding, Fact, Passage, Turn
from agents_memory.retrieval.words import index_terms
from agents_memory.wakeup import wake_workers

# MiniLM reads 256 tokens. Bytes track tokens across scripts much better than characters do.
PASSAGE_BYTES = 780
OVERLAP_CHARACTERS = 40
_BREAKS = [re.compile(r"(?s).*(?:\n|[.!?]\s|[。！？])"), re.compile(r"(?s).*\W")]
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
            **{field: getattr(turn, field) for field in ("thread", "at", "seq", "role", "speaker")},
        )
    )


def index_facts(facts: Sequence[Fact]) -> None:
    _store(
        passage
        for fact in facts
        for passage in _passages(
            fact, kind=Passage.Kind.FACT, fact=fact, user=fact.user, at=fact.valid_from
        )
    )


def _passages(source: Turn | Fact, **fields: Any) -> Iterator[Passage]:
    for start, stop in passage_spans(source.text):
        terms, word_count = index_terms(source.text[start:stop])
        yield Passage(
            integration_id=source.integration_id,
            agent_id=source.agent_id,
            bucket_id=source.bucket_id,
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
