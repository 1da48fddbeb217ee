"""Reads what ranking needs of each passage, as one array for each column.

The numbers come packed, since converting thousands of rows would take longer than the query.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from django.db.models import IntegerField
from django.db.models.expressions import RawSQL
from numpy.typing import NDArray

from agents_memory.common.sql import array, rows
from agents_memory.models.search import PassageQuerySet
from agents_memory.search.embedders import Vectors
from agents_memory.search.postings import Flags, Indexes, Postings
from agents_memory.search.sql import FACT_IS_CURRENT, rows_around

Numbers = NDArray[np.float64]

_ARRAY_HEADER_BYTES = 20
_POSTGRES_EPOCH = 946_684_800

_LISTING = """
    SELECT array_send(array_agg(id)), array_send(array_agg(revision)), sum(word_count)
    FROM ({passages}) passage
"""
_PASSAGES = """
    SELECT
        array_send(array_agg(id)),
        array_send(array_agg(xmin)),
        array_send(array_agg(
            coalesce(turn_id, digest_id, summary_id, uuid_hash_extended(fact_id, 0))
        )),
        array_send(array_agg(kind::"char")),
        array_send(array_agg(coalesce(thread_id, 0))),
        array_send(array_agg(coalesce(seq, 0))),
        array_send(array_agg(coalesce(fact_id, '00000000-0000-0000-0000-000000000000'))),
        array_send(array_agg(at)),
        array_send(array_agg(word_count)),
        array_send(array_agg(role IS NOT DISTINCT FROM 'user')),
        array_send(array_agg(has_question)),
        array_send(array_agg(length(terms))),
        array_agg(speaker),
        string_agg(terms::text, ' ')
    FROM search_passages WHERE id = ANY(%s::bigint[])
"""
_CURRENT = f"""
    SELECT array_send(array_agg(place - 1)), date_part('epoch', min(expires_at))
    FROM unnest(%s::uuid[]) WITH ORDINALITY AS given (id, place), LATERAL (
        SELECT expires_at FROM agent_user_memories WHERE id = given.id AND {FACT_IS_CURRENT} LIMIT 1
    ) fact
"""
_VECTORS = """
    SELECT
        array_send(array_agg(passage_id) FILTER (WHERE model = %(model)s)),
        string_agg(halfvec_send(vector), '') FILTER (WHERE model = %(model)s),
        array_send(array_agg(passage_id) FILTER (
            WHERE model <> %(model)s AND failed_with IS DISTINCT FROM %(model)s
        ))
    FROM search_embeddings WHERE passage_id = ANY(%(ids)s::bigint[])
"""
# The function, where `@@` would do, keeps Postgres from the index of every integration's words.
_MATCHES = """
    SELECT array_send(array_agg(id)) FROM search_passages
    WHERE id = ANY(%s::bigint[]) AND ts_match_vq(terms, %s::text::tsquery)
"""


class Listing(NamedTuple):
    ids: Indexes
    # Each changes whenever its row does.
    revisions: Indexes
    word_count: int


def list_passages(passages: PassageQuerySet, *, most: int | None = None) -> Listing:
    revision = RawSQL("search_passages.xmin", [], IntegerField())
    listed = passages.values("id", "word_count", revision=revision)[:most]
    ((ids, revisions, word_count),) = rows_around(_LISTING, listed) or [(None, None, None)]
    return Listing(_unpack(ids, "i8"), _unpack(revisions, "u4").astype(np.intp), word_count or 0)


@dataclass(frozen=True)
class PassageColumns:
    id: Indexes
    revision: Indexes
    # With `kind`, it tells which text the passage was cut from.
    text_id: Indexes
    # Its first letter.
    kind: NDArray[np.bytes_]
    thread: Indexes
    seq: Indexes
    # The bytes of its id, for a fact.
    fact: NDArray[np.void]
    seconds: Numbers
    word_count: Numbers
    is_user: Flags
    has_question: Flags
    speaker: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, chosen: Flags) -> Self:
        return type(self)(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["PassageColumns"]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def read_passages(ids: Indexes) -> tuple[PassageColumns, Postings]:
    """Without any that were erased a moment ago."""
    ((*packed, speakers, tsvectors),) = rows(_PASSAGES, [array(ids.tolist())])
    columns = iter(packed)  # in the order of the query
    passages = PassageColumns(
        id=_unpack(next(columns), "i8"),
        revision=_unpack(next(columns), "u4").astype(np.intp),
        text_id=_unpack(next(columns), "i8"),
        kind=_unpack(next(columns), "S1"),
        thread=_unpack(next(columns), "i8"),
        seq=_unpack(next(columns), "i4").astype(np.intp),
        fact=_unpack(next(columns), "V16"),
        seconds=_unpack(next(columns), "i8") / 1e6 + _POSTGRES_EPOCH,
        word_count=_unpack(next(columns), "i4").astype(float),
        is_user=_unpack(next(columns), "?"),
        has_question=_unpack(next(columns), "?"),
        speaker=np.array(speakers or [], dtype=object),
    )
    return passages, Postings.parse(tsvectors or "", _unpack(next(columns), "i4"))


def read_current_facts(facts: NDArray[np.void]) -> tuple[Indexes, float]:
    """The places of those that are current, and the Unix time at which the first expires."""
    ids = facts.tobytes().hex(",", facts.itemsize)
    ((places, first_expiry),) = rows(_CURRENT, [f"{{{ids}}}"])
    return _unpack(places, "i8"), first_expiry or np.inf


class StoredVectors(NamedTuple):
    ids: Indexes
    vectors: Vectors
    # Of the passages that have none, those whose embedding has not failed.
    waiting: Indexes


def read_vectors(ids: Indexes, model: str) -> StoredVectors:
    ((packed_ids, packed, waiting),) = rows(_VECTORS, {"ids": array(ids.tolist()), "model": model})
    found = _unpack(packed_ids, "i8")
    # Each starts with a header as long as two of its numbers.
    halves = np.frombuffer(packed or b"", ">f2").reshape(max(len(found), 1), -1)[: len(found), 2:]
    return StoredVectors(found, halves.astype(np.float32), _unpack(waiting, "i8"))


def read_matching(ids: Indexes, pattern: str) -> Indexes:
    """Those of these passages that match a tsquery."""
    return _unpack(rows(_MATCHES, [array(ids.tolist()), pattern])[0][0], "i8")


def _unpack(packed: bytes | None, dtype: str) -> NDArray[Any]:
    """Postgres sends an array as a header, and then each item after its length."""
    items = (packed or b"")[_ARRAY_HEADER_BYTES:]
    return np.frombuffer(items, [("length", ">i4"), ("item", f">{dtype}")])["item"].astype(dtype)
