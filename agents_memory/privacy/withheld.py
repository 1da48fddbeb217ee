"""The exchanges that a forgotten fact came from. No model is given them again."""

from django.db.models import QuerySet

from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Forgotten, Thread


def withheld_turns(threads: QuerySet[Thread]) -> set[int]:
    sources = Forgotten.objects.filter(turn__thread__in=threads)
    return set(with_replies(sources.values_list("turn", flat=True)))
