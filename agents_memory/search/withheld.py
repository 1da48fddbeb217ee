"""The exchanges that a forgotten fact came from or was echoed in. No model is given them again."""

from collections import defaultdict

from django.db.models import Q, QuerySet

from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Passage, Thread, Turn, WithheldTurn
from agents_memory.search.key_words import KeyWordsOfFacts, pattern_of
from agents_memory.tenancy.sql import ids_of_person

# Bounds the size of one tsquery.
FACTS_AT_ONCE = 200


def withheld_turns(threads: QuerySet[Thread]) -> set[int]:
    sources = WithheldTurn.objects.filter(thread__in=threads)
    return set(with_replies(sources.values_list("turn", flat=True)))


def mentioning_turns(key_words: KeyWordsOfFacts) -> set[int]:
    """Those of a fact's person that give it away, and replies to others with all of its words."""
    by_owner = defaultdict(list)
    for fact, own in key_words.of.items():
        if own.whole:
            by_owner[fact.integration_id, fact.agent_id, fact.bucket_id, fact.user].append(own)
    found: set[int] = set()
    for (integration, agent, bucket, user), alike in by_owner.items():
        ids = ids_of_person(integration, user) if user else []
        theirs = Q(Q(agent=agent) | Q(bucket=bucket), user__in=ids) if ids else Q(bucket=bucket)
        replies = Q(role=Turn.Role.ASSISTANT, bucket=bucket)
        for start in range(0, len(alike), FACTS_AT_ONCE):
            some = alike[start : start + FACTS_AT_ONCE]
            any_set = pattern_of({stems for each in some for stems in each.sets})
            whole = pattern_of({each.whole for each in some})
            passages = Passage.objects.visible().filter(
                Q(theirs, terms__matches=any_set) | Q(replies, terms__matches=whole)
            )
            found.update(passages.exclude(turn=None).values_list("turn", flat=True))
    return found
