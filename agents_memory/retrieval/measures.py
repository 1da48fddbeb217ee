"""How Postgres measures a passage against a query, as expressions on Passage."""

from django.db.models import BooleanField, Case, F, FloatField, Func, Q, TextField, Value, When
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from agents_memory.retrieval.meaning import Meaning
from agents_memory.retrieval.query import Query
from agents_memory.retrieval.words import lexeme


class Matches(Func):
    template = "(%(expressions)s::tsquery)"
    arg_joiner = " @@ "
    output_field = BooleanField()

    def __init__(self, *patterns: str) -> None:
        """Whether the passage matches any of these tsqueries."""
        super().__init__(F("terms"), Value(" | ".join(f"({each})" for each in patterns)))


def occurrences(query: Query) -> Case:
    """The query's stems that the passage has, as a tsvector's text, or null with none."""
    stems = [term.stem for term in query.terms]
    marked = Func(F("terms"), Value("A"), Value(stems), function="setweight")
    only = Func(
        marked, template="ts_filter(%(expressions)s, '{a}')::text", output_field=TextField()
    )
    return Case(When(Matches(*map(lexeme, stems)), then=only))


def cosine(meaning: Meaning) -> Case:
    """Null while the passage has no vector from this model."""
    product = MaxInnerProduct("embedding__vector", HalfVector(meaning.vector))
    return Case(When(Q(embedding__model=meaning.model), then=-product), output_field=FloatField())
