"""The exchanges that a forgotten fact came from or was echoed in. No model is given them again."""

from collections.abc import Iterable
from dataclasses import replace

from django.db.models import Q, QuerySet

from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Fact, Passage, Thread, Turn, WithheldTurn
from agents_memory.search.key_words import KeyWords
from agents_memory.tenancy.sql import ids_of_person


def withheld_turns(threads: QuerySet[Thread]) -> set[int]:
    sources = WithheldTurn.objects.filter(thread__in=threads)
    return set(with_replies(sources.values_list("turn", flat=True)))


def mentioning_turns(facts: Iterable[Fact]) -> QuerySet[Turn]:
    """Those of a fact's person that give it away, and replies to others with all of its words."""
    found = Q(pk__in=[])
    for fact in facts:
        readers = Q(agent=fact.agent_id) | Q(bucket=fact.bucket_id)
        ids = ids_of_person(fact.integration_id, fact.user) if fact.user else []
        theirs = readers & Q(user__in=ids) if ids else Q(bucket=fact.bucket_id)
        replies = Q(role=Turn.Role.ASSISTANT, bucket=fact.bucket_id)
        key_words = KeyWords.of(fact.text, fact.value)
        if key_words.whole:
            found |= theirs & Q(terms__matches=key_words.pattern)
            found |= replies & Q(terms__matches=replace(key_words, parts=()).pattern)
    return Turn.objects.visible().filter(pk__in=Passage.objects.filter(found).values("turn"))
