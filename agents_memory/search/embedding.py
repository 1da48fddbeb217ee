"""Gives passages their vectors, newest first."""

from django.db.models import Count, F, QuerySet, TextField
from django.db.models.functions import Coalesce, Substr

from agents_memory.common import sql
from agents_memory.common.models_in_use import embedding_model
from agents_memory.jobs.batch import Batch
from agents_memory.models import Embedding, Passage
from agents_memory.search.background import embed_backlog
from agents_memory.search.provider import embedder
from agents_memory.search.corpus import Scope, Wanted

MOST_COUNTED_AS_TEXTS = 5000


def embed_passages(batch: Batch[Embedding]) -> None:
    whole = Coalesce(*(f"{kind}__text" for kind in Passage.Kind.values), output_field=TextField())
    passages = Passage.objects.filter(pk__in=batch.ids)
    passages = passages.annotate(text=Substr(whole, F("start") + 1, F("stop") - F("start")))
    texts: dict[int, str] = dict(passages.values_list("pk", "text"))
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


def count_waiting_texts(scope: Scope, wanted: Wanted) -> int:
    """As far as MOST_COUNTED_AS_TEXTS passages show."""
    if embedding_model() is None:
        return 0
    ((count,),) = scope.rows(
        f"""
        SELECT count(DISTINCT (turn_id, fact_id, digest_id, summary_id)) FROM (
            SELECT p.* FROM {scope.table} JOIN search_embeddings waiting ON passage_id = id
            WHERE waiting.integration_id = %(integration)s AND {wanted.condition}
                AND (model < %(model)s OR model > %(model)s)
                AND failed_with IS DISTINCT FROM %(model)s
            LIMIT {MOST_COUNTED_AS_TEXTS}
        ) p
        """,
        integration=scope.integration,
        model=embedding_model(),
        **wanted.values,
    )
    return int(count)


class _Unembeddable(Exception):
    pass


def _embed(texts: dict[int, str]) -> None:
    if not texts:
        return
    engine = embedder()
    try:
        vectors = embed_backlog(engine, list(texts.values()))
    except Exception as error:  # whatever the model's library raises
        raise _Unembeddable(f"{type(error).__name__}: {error}"[:500]) from error
    if not (abs(vectors) <= 1.01).all():
        raise _Unembeddable("The model gave a vector that is not a number.")
    # An UPDATE cannot bring back a row that was erased meanwhile, and skipping the rows
    # that an erasure holds means that the two never deadlock.
    sql.rows(
        """
        UPDATE search_embeddings
        SET vector = new.vector, model = %(model)s,
            attempts = 0, retry_at = NULL, failed_with = NULL, error = NULL
        FROM unnest(%(ids)s::bigint[], string_to_array(%(vectors)s, ' ')::halfvec[])
            AS new (id, vector)
        WHERE passage_id = new.id AND passage_id IN (
            SELECT passage_id FROM search_embeddings
            WHERE passage_id = ANY(%(ids)s::bigint[]) FOR UPDATE SKIP LOCKED
        )
        """,
        {
            "model": embedding_model(),
            "ids": sql.array(texts),
            "vectors": " ".join(map(sql.vector, vectors.tolist())),
        },
        is_prepared=False,
    )
