"""Gives passages their vectors, newest first."""

from collections.abc import Callable
from functools import partial

from django.db.models import Count, F, Q, QuerySet, TextField
from django.db.models.functions import Coalesce, Substr

from agents_memory.common import sql
from agents_memory.jobs.runner import Batch, Queue
from agents_memory.models import Embedding, Passage
from agents_memory.search.background import embed_backlog
from agents_memory.search.embedders import Embedder
from agents_memory.search.provider import embedder, model_in_use
from agents_memory.search.scope import Scope, Wanted
from agents_memory.search.vector_index import Builder

MOST_COUNTED_AS_TEXTS = 5000


class EmbeddingQueue(Queue[Embedding]):
    name = "embedding"
    table = Embedding
    batch_rows = 96
    _builder = Builder()

    @property
    def model(self) -> str | None:
        return model_in_use()

    def undone(self) -> QuerySet[Embedding]:
        # Two ranges, where `<>` would do, let the index skip all that is done.
        return Embedding.objects.filter(Q(model__lt=self.model) | Q(model__gt=self.model))

    def in_order(self, due: QuerySet[Embedding]) -> list[QuerySet[Embedding]]:
        newest = due.order_by("-at", "-passage_id")
        return [newest.filter(model=""), newest]  # no vector at all, before another model's

    def count(self, rows: QuerySet[Embedding]) -> int:
        """In texts, however many passages each was cut into. A long backlog is in passages."""
        if not 0 < (passages := rows.count()) <= MOST_COUNTED_AS_TEXTS:
            return passages
        counts = rows.aggregate(
            **{f"{kind}s": Count(f"passage__{kind}", distinct=True) for kind in Passage.Kind.values}
        )
        return sum(counts.values())

    def count_within(self, scope: Scope, wanted: Wanted) -> int:
        """Its texts that wait, as far as MOST_COUNTED_AS_TEXTS passages show."""
        if self.model is None:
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
            model=self.model,
            **wanted.values,
        )
        return int(count)

    def _work(self) -> bool:
        if self.model:
            self._builder.check_now_and_then(self.model)
        return super()._work()

    def processor(self) -> Callable[[Batch], None]:
        return partial(self._embed, embedder(), self.model or "")

    def _embed(self, engine: Embedder, model: str, batch: Batch) -> None:
        whole = Coalesce(
            *(f"{kind}__text" for kind in Passage.Kind.values), output_field=TextField()
        )
        passages = Passage.objects.filter(pk__in=batch)
        passages = passages.annotate(text=Substr(whole, F("start") + 1, F("stop") - F("start")))
        texts: dict[int, str] = dict(passages.values_list("pk", "text"))
        try:
            _store(engine, model, texts)
        except _Unembeddable:
            for passage, text in texts.items():  # find the culprit, and let the others through
                try:
                    _store(engine, model, {passage: text})
                except _Unembeddable as error:
                    self.postpone(passage, batch[passage], str(error))


class _Unembeddable(Exception):
    pass


def _store(engine: Embedder, model: str, texts: dict[int, str]) -> None:
    if not texts:
        return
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
            "model": model,
            "ids": sql.array(texts),
            "vectors": " ".join(map(sql.vector, vectors.tolist())),
        },
        is_prepared=False,
    )


EMBEDDING = EmbeddingQueue()
