"""Pins a fact into its bucket's core memory.

The mark is on its statements and no text is copied, so the pin follows the fact wherever it goes.
"""

from django.db import transaction
from django.db.models import QuerySet

from agents_memory.common.problems import Conflict, NotFound
from agents_memory.core_memory.blocks import Block, lock_block
from agents_memory.facts.history import earlier_versions, later_versions
from agents_memory.models import Fact, Statement
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import Action, record


@transaction.atomic
def set_pinned(access: Access, *, agent: str, fact_id: str, is_pinned: bool) -> Block:
    fact, owner = one(access.own_facts(agent), "fact", pk=fact_id), access.agent(agent)
    if owner is None:
        raise NotFound("No such fact.")
    before = lock_block(access, Block(owner, fact.bucket))
    if is_pinned and fact.status != "current":
        raise Conflict(f"this fact is {fact.status}, and only a current one can be pinned.")
    tokens = before.tokens
    lineage = [fact.pk, *earlier_versions(fact), *later_versions(fact)]
    Statement.objects.filter(fact__in=lineage).update(is_pinned=is_pinned)
    after = Block(owner, before.bucket)
    if after.tokens > tokens:
        after.refuse_past_cap(after.tokens, "fact")
    record(access, Action.CHANGE, "pinned facts", agent=agent, user=fact.user)
    return after


def keep_pins(leaving: QuerySet[Statement]) -> None:
    """Before these statements go, their pins pass to what else says or succeeds their facts."""
    pinned = list(Fact.objects.filter(pk__in=leaving.filter(is_pinned=True).values("fact")))
    lineage = [*(fact.pk for fact in pinned), *later_versions(*pinned)]
    Statement.objects.filter(fact__in=lineage).update(is_pinned=True)
