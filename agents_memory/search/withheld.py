"""The exchanges that a forgotten fact came from or was echoed in. No model is given them again."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Fact, Passage, Thread, Turn, WithheldTurn
from agents_memory.search.words import lexeme, telling_words
from agents_memory.tenancy.sql import ids_of_person

MOST_WORDS = 12
SHORTEST_HEAD = 5


def withheld_turns(threads: QuerySet[Thread]) -> set[int]:
    sources = WithheldTurn.objects.filter(thread__in=threads)
    return set(with_replies(sources.values_list("turn", flat=True)))


def echoes(facts: Iterable[Fact]) -> QuerySet[Turn]:
    """Turns that have all of a fact's words. For the assistant's, its value is enough."""
    found = Q(pk__in=[])
    for fact in facts:
        readers = Q(agent=fact.agent_id) | Q(bucket=fact.bucket_id)
        ids = ids_of_person(fact.integration_id, fact.user) if fact.user else []
        theirs = readers & Q(user__in=ids) if ids else Q(bucket=fact.bucket_id)
        by_assistant = Q(role=Turn.Role.ASSISTANT)
        value = telling_words((fact.value or fact.text)[:1000])
        # "No peanuts, then" echoes "allergic to peanuts".
        head = [
            word
            for word in value[-1:]
            if word.folded.isalpha() and len(word.folded) >= SHORTEST_HEAD
        ]
        for said, near in [
            (telling_words(fact.text[:1000]), theirs | (by_assistant & Q(bucket=fact.bucket_id))),
            (head or value, theirs & by_assistant),
        ]:
            if stems := [lexeme(word.stem) for word in said[:MOST_WORDS]]:
                found |= near & Q(terms__matches=" & ".join(stems))
    return Turn.objects.visible().filter(pk__in=Passage.objects.filter(found).values("turn"))
