"""Cuts texts into passages, and stores each for word search and for embedding."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import Any

from agents_memory.common.json_object import Json
from agents_memory.common.secrets import find_secrets
from agents_memory.common.spans import Span
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Digest, Embedding, Fact, Summary, Turn
from agents_memory.models.search import IndexedText
from agents_memory.search import sql
from agents_memory.search.words import index_terms

# MiniLM reads 256 tokens. Bytes track tokens across scripts much better than characters do.
PASSAGE_BYTES = 780
OVERLAP_CHARACTERS = 40
_BREAKS = [re.compile(r"(?s).*(?:\n|[.!?]\s|[。！？])"), re.compile(r"(?s).*\W")]
_COPIED = ("bucket_id", "thread_id", "at", "seq", "role", "speaker")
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


def passages_of_turn(turn: Turn, secrets: list[Span]) -> list[Json]:
    """For `store_passages`, once each has its `user_id`. Making them needs no lock."""
    copied = {field: getattr(turn, field) for field in _COPIED}
    return _passages(turn, "turn", secrets, **copied)


def index_facts(facts: Sequence[Fact]) -> None:
    store_passages(
        [
            passage
            for fact in facts
            for passage in _passages(
                fact, "fact", None, bucket_id=fact.bucket_id, user_id=fact.user, at=fact.valid_from
            )
        ]
    )


def index_digest(digest: Digest) -> None:
    """In place of its earlier text."""
    digest.passages.all().delete()
    noon = datetime.combine(digest.day, time(12), digest.agent.zone)
    place = {"bucket_id": digest.bucket_id, "user_id": digest.bucket.user, "at": noon}
    if digest.text:
        store_passages(_passages(digest, "digest", None, **place))


def index_summary(summary: Summary) -> None:
    thread = summary.thread
    last = thread.turns.values("bucket_id", "at").get(seq=summary.last_seq)
    place = {"thread_id": thread.pk, "user_id": thread.user, **last}
    if summary.text:
        store_passages(_passages(summary, "summary", None, **place))


def _passages(
    source: IndexedText, kind: str, secrets: list[Span] | None, **fields: Any
) -> list[Json]:
    """A turn's secrets are found with its context, and any other text's here."""
    secrets = find_secrets(source.text) if secrets is None else secrets
    owner = {"integration_id": source.integration_id, "agent_id": source.agent_id}
    shared = {"kind": kind, f"{kind}_id": source.pk, **owner, **fields}
    found = []
    starts, stops = [a for a, _ in secrets], [b for _, b in secrets]
    for start, stop in passage_spans(source.text):
        terms, word_count = index_terms(source.text[start:stop])
        has_question = bool(_QUESTION_MARK.search(source.text, start, stop))
        own: Json = {"start": start, "stop": stop, "terms": terms, "word_count": word_count}
        own["secrets"] = secrets[bisect_right(stops, start) : bisect_left(starts, stop)] or None
        found.append({**shared, **own, "has_question": has_question})
    return found


def store_passages(passages: Sequence[Json]) -> None:
    if passages:
        sql.insert_passages(passages)
        wake_workers(Embedding)
