"""The two measures of how well a passage fits a query, each relative to the searched scope."""

from dataclasses import dataclass, field
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from pgvector import HalfVector

from agents_memory.models import Passage
from agents_memory.retrieval.embedders import Vectors
from agents_memory.retrieval.words import QueryTerm

CANDIDATES = 200

# Only a text's best passage is a candidate, or one long turn could fill the list.
_BEST = """
    SELECT id, score, total, squares, size FROM (
        SELECT id, score,
            sum(score) OVER () AS total, sum(score * score) OVER () AS squares, {size} AS size,
            row_number() OVER (PARTITION BY turn_id, fact_id ORDER BY score DESC, id) AS place
        FROM scored
    ) ranked
    WHERE place = 1 OR id = ANY(%s::bigint[])
    ORDER BY id = ANY(%s::bigint[]) DESC, score DESC, id DESC LIMIT %s
"""

# BM25, with k1 = 1.2 and b = 0.75. Rarity is counted in the scope, so it never crosses a tenant.
# A word that only starts like the term counts as half an occurrence.
_BM25 = """
    WITH scope AS NOT MATERIALIZED ({scope}),
    totals AS (SELECT count(*)::float AS size, avg(word_count)::float AS length FROM scope),
    matches AS (
        SELECT id, turn_id, fact_id, word_count,
            count(*) OVER (PARTITION BY query.stem) AS found_in,
            coalesce((
                SELECT cardinality(positions)
                FROM unnest(ts_filter(setweight(terms, 'A', ARRAY[query.stem]), '{{a}}'))
            ), 0.5)::float AS times
        FROM unnest(%s::text[], %s::tsquery[]) AS query (stem, pattern)
        JOIN scope ON terms @@ query.pattern
    ),
    scored AS (
        SELECT id, turn_id, fact_id, sum(
            ln(1 + (size - found_in + 0.5) / (found_in + 0.5))
            * times * 2.2 / (times + 1.2 * (0.25 + 0.75 * word_count / length))
        ) AS score
        FROM matches, totals GROUP BY id, turn_id, fact_id
    )
"""

# An exact scan: an approximate index filters after it scans, and silently returns too few rows.
_COSINE = """
    WITH scored AS MATERIALIZED (
        SELECT id, turn_id, fact_id, -(vector <#> %s::halfvec) AS score
        FROM ({scope}) scope JOIN search_embeddings ON passage_id = id AND model = %s
    )
"""


@dataclass
class Signal:
    """The best passages' scores, and how scores are spread over the whole scope."""

    scores: dict[int, float] = field(default_factory=dict)
    mean: float = 0
    deviation: float = 1

    def standing(self, score: float) -> float:
        return (score - self.mean) / self.deviation


def by_words(scope: QuerySet[Passage], terms: list[QueryTerm]) -> Signal:
    sql, parameters = scope.values_list(
        "id", "turn_id", "fact_id", "word_count", "terms"
    ).query.sql_with_params()
    return _run(
        _BM25.format(scope=sql) + _BEST.format(size="(SELECT size FROM totals)"),
        [*parameters, [term.stem for term in terms], [term.tsquery for term in terms]],
        also=[],
    )


def by_meaning(scope: QuerySet[Passage], vector: Vectors, model: str, also: list[int]) -> Signal:
    sql, parameters = scope.values_list("id", "turn_id", "fact_id").query.sql_with_params()
    return _run(
        _COSINE.format(scope=sql) + _BEST.format(size="count(*) OVER ()"),
        [HalfVector(vector).to_text(), *parameters, model],
        also=also,
    )


def _run(sql: str, parameters: list[Any], also: list[int]) -> Signal:
    with connection.cursor() as cursor:
        cursor.execute(sql, [*parameters, also, also, CANDIDATES + len(also)])
        rows = cursor.fetchall()
    if not rows:
        return Signal()
    _, _, total, squares, size = rows[0]
    mean = total / size
    # The floor keeps a scope of a few alike rows from making much of tiny differences.
    deviation = max(squares / size - mean**2, 0.05**2) ** 0.5
    return Signal({passage: score for passage, score, *_ in rows}, mean, deviation)
