"""Selects turns by where they stand."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_

from django.db.models import Q

# A thread's id and a turn's seq.
Place = tuple[int, int]


def at_places(places: Iterable[Place]) -> Q:
    """With none, the ORM makes no query."""
    seqs = defaultdict(set)
    for thread, seq in places:
        seqs[thread].add(seq)
    return reduce(or_, (Q(thread=t, seq__in=own) for t, own in seqs.items()), Q(pk__in=[]))
