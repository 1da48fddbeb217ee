"""Gives passages their vectors, newest first."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from django.db.models import Count, F, QuerySet, TextField
from django.db.models.functions import Coalesce, Substr

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import WorkFailed
from agents_memory.common.spans import counted_from, masked
from agents_memory.jobs.batch import Batch
from agents_memory.models import Embedding, Passage
from agents_memory.search import sql
from agents_memory.search.background import embed_as_they_come
from agents_memory.search.corpus import Corpus
from agents_memory.search.embedders import Vectors
from agents_memory.search.provider import embedder

MOST_COUNTED_AS_TEXTS = 5000
VECTORS_AT_ONCE = 96


def embed_passages(batch: Batch[Embedding]) -> None:
    whole = Coalesce(*(f"{kind}__text" for kind in Passage.Kind.values), output_field=TextField())
    passages = Passage.objects.among(batch.ids)
    stretch = Substr(whole, F("start") + 1, F("stop") - F("start"))
    texts = {
        pk: masked(text, counted_from(start, secrets or ()))  # the model may be somebody else's
        for pk, text, start, secrets in passages.values_list("pk", stretch, "start", "secrets")
    }
    try:
        _embed_or_fail_each(batch, texts)
    except WorkFailed as outage:  # no fault of these passages, so it costs them no try
        batch.release(*batch.ids)
        batch.backoff.pause(str(outage), at_least=outage.pause)
    else:
        batch.backoff.failures_in_a_row = 0


def _embed_or_fail_each(batch: Batch[Embedding], texts: dict[int, str]) -> None:
    try:
        _embed(texts)
    except _Unembeddable:
        for passage, text in texts.items():  # find the culprit, and let the others through
            try:
                _embed({passage: text})
            except _Unembeddable as error:
                batch.fail(passage, str(error))


def count_texts(jobs: QuerySet[Embedding]) -> int:
    """However many passages each was cut into. A long backlog is counted in passages."""
    passages = jobs.count()
    if passages == 0 or passages > MOST_COUNTED_AS_TEXTS:
        return passages
    counts = jobs.aggregate(
        **{f"{kind}s": Count(f"passage__{kind}", distinct=True) for kind in Passage.Kind.values}
    )
    return sum(counts.values())


def count_waiting_texts(corpus: Corpus) -> int:
    """Among those that may be hits, as far as MOST_COUNTED_AS_TEXTS passages show."""
    waiting = Embedding.objects.waiting().filter(integration=corpus.integration_id)
    passages = corpus.hit_filter.apply(corpus.passages).filter(pk__in=waiting.values("passage"))
    return len(set(passages.values_list(*Passage.Kind.values)[:MOST_COUNTED_AS_TEXTS]))


class _Unembeddable(Exception):
    pass


def _embed(texts: dict[int, str]) -> None:
    made = _vectors(texts) if texts else iter(())
    while some := dict(islice(made, VECTORS_AT_ONCE)):
        vectors = np.stack(list(some.values()))
        if not (abs(vectors) <= 1.01).all():
            raise _Unembeddable("The model gave a vector that is not a number.")
        sql.store_vectors(some, vectors.tolist(), model=embedding_model())


def _vectors(texts: dict[int, str]) -> Iterator[tuple[int, Vectors]]:
    engine, passages = embedder(), list(texts)
    try:
        for index, vector in embed_as_they_come(engine, list(texts.values())):
            yield passages[index], vector
    except WorkFailed as error:
        if error.pause:
            raise
        raise _Unembeddable(str(error)) from error
    except Exception as error:  # whatever the model's library raises
        raise _Unembeddable(f"{type(error).__name__}: {error}"[:500]) from error
