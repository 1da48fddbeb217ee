"""Forgets a fact with its earlier versions, and withholds the turns that hold its words."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from agents_memory.common.problems import NotFound
from agents_memory.conversations.exchanges import with_replies
from agents_memory.core_memory.pins import keep_pins
from agents_memory.facts.across_ids import replaced_across_ids
from agents_memory.facts.distillers.relations import OF_THE_ASSISTANT
from agents_memory.facts.history import earlier_versions, twins_of
from agents_memory.facts.replay import delete_statements, replay
from agents_memory.models import (
    Embedding,
    Erasure,
    Fact,
    Statement,
    Thread,
    Turn,
    WithheldTurn,
)
from agents_memory.privacy.receipts import earlier_receipt, issue_receipt
from agents_memory.recall.log import strike_queries, strike_queries_holding
from agents_memory.search.indexing import index_every_agent
from agents_memory.search.withheld import echoes
from agents_memory.search.words import telling_stems
from agents_memory.summaries.invalidation import days_of_turns, discard_days, discard_summaries
from agents_memory.summaries.notes import strike_from_notes
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.buckets import lock_buckets, remove_if_unused, with_linked_buckets
from agents_memory.tenancy.tombstones import add_tombstones


@dataclass
class Forgetting:
    """What forgetting a fact touches. The dialog shows it, and forget_fact carries it out."""

    access: Access
    agent: str
    fact: Fact

    @cached_property
    def versions(self) -> list[Fact]:
        """It, its twins and the earlier versions of each, and their echoes. Latest first."""
        own = self.access.own_facts(self.agent)
        same = [self.fact, *twins_of(self.fact, own)]
        same += own.filter(pk__in=[pk for fact in same for pk in replaced_across_ids(fact)])
        lineage = [pk for fact in same for pk in (fact.pk, *earlier_versions(fact))]
        versions = own.filter(pk__in=lineage)
        echoing = _assistants_echoes(list(versions), own)
        return list(own.filter(pk__in=[*lineage, *echoing]).order_by(*Fact.LATEST_FIRST))

    @cached_property
    def turns(self) -> list[int]:
        """Those that hold its words."""
        cited = self._sources.exclude(turn=None).values_list("turn", flat=True)
        echoing = echoes(self.versions)
        return list({*cited, *echoing.values_list("pk", flat=True)})

    def threads(self) -> QuerySet[Thread]:
        holding = Turn.objects.filter(pk__in=self.turns).values_list("thread", flat=True)
        return Thread.objects.filter(
            pk__in={*holding, *self._sources.values_list("thread", flat=True)}
        )

    @property
    def _sources(self) -> QuerySet[Statement]:
        return self.access.sources().filter(fact__in=self.versions)


def _assistants_echoes(facts: list[Fact], among: QuerySet[Fact]) -> list[UUID]:
    """ "I've changed your address to Leeds" would go on telling where they live."""
    values = [telling_stems(fact.value or "") for fact in facts if not fact.is_assistants]
    acts = among.filter(
        bucket=facts[0].bucket_id, user=facts[0].user, relation__in=OF_THE_ASSISTANT
    )
    return [
        act.pk
        for act in acts
        if any(value and value <= telling_stems(act.text) for value in values)
    ]


def forget_fact(access: Access, *, agent: str, fact_id: str, reason: str | None = None) -> Erasure:
    """The transcript stays."""
    with suppress(NotFound):  # echoes are found by their words
        fact = one(access.own_facts(agent), "fact", pk=fact_id)
        users = access.ids_of(fact.user) if fact.user and not fact.bucket.is_shared else []
        index_every_agent(access.integration, users=users, seconds=math.inf)
    return _forget(access, agent, fact_id, reason)


@transaction.atomic
def _forget(access: Access, agent: str, fact_id: str, reason: str | None) -> Erasure:
    integration, facts = access.integration, access.own_facts(agent)
    subject = hashes.fact_hash(integration, agent, fact_id)
    try:
        fact = one(facts, "fact", pk=fact_id)
        threads = Forgetting(access, agent, fact).threads()
        list(threads.order_by("pk").select_for_update(no_key=True))
        private = Q(agent=fact.agent_id, user=fact.user) if fact.user else Q()
        buckets = lock_buckets(Q(pk__in=with_linked_buckets(fact.bucket)) | private)
        fact = one(facts, "fact", pk=fact_id)  # again: it may have gone while we waited
    except NotFound:
        return earlier_receipt(access, subject, "fact")

    forgetting = Forgetting(access, agent, fact)
    versions = forgetting.versions
    vectors = Embedding.objects.filter(passage__fact__in=versions).exclude(model="")
    removed = {"facts": len(versions), "vectors": vectors.count()}
    receipt = issue_receipt(
        access,
        Erasure.Kind.FACT,
        subject,
        removed,
        reason=reason,
        agent=agent,
        user=fact.user,
        project=fact.project,
    )
    places = Turn.objects.filter(pk__in=forgetting.turns).values_list("thread__key_hash", "seq")
    add_tombstones(receipt, (hashes.withheld_hash(integration, *place) for place in places))
    add_tombstones(
        receipt, (hashes.fact_hash(integration, hashes.EVERY_AGENT, each.pk) for each in versions)
    )

    leaving = access.own_statements().filter(fact__in=versions)
    statements = list(leaving)
    said = leaving.exclude(thread=None).values_list("thread__key_hash", "turn__seq", "text")
    add_tombstones(receipt, (hashes.statement_hash(integration, *each) for each in said))
    worded = leaving.values_list("agent__name", "user", "text")
    add_tombstones(receipt, {hashes.wording_hash(integration, *each) for each in worded})
    add_tombstones(receipt, strike_from_notes(buckets, versions))
    texts = [(s.turn_id, hashes.keyed_hash(integration, "text", s.text)) for s in statements]
    withhold(
        [(turn, text) for turn, text in texts if turn] + [(turn, "") for turn in forgetting.turns]
    )
    for version in versions:
        strike_queries_holding(version)
    keep_pins(leaving)
    replay(delete_statements(leaving))
    for bucket in buckets:
        remove_if_unused(bucket)
    return receipt


def withhold(marks: list[tuple[int, str]]) -> None:
    """Marks each turn, with the hash of its fact if any, and discards what was made from it."""
    threads = dict(Turn.objects.filter(pk__in=dict(marks)).values_list("pk", "thread"))
    WithheldTurn.objects.bulk_create(
        WithheldTurn(turn_id=turn, thread_id=threads[turn], text_hash=text) for turn, text in marks
    )
    turns = Turn.objects.filter(pk__in=with_replies(turn for turn, _ in marks))
    for thread in Thread.objects.filter(pk__in=turns.values("thread")).order_by("pk"):
        own = turns.filter(thread=thread)
        discard_summaries(thread, from_seq=min(own.values_list("seq", flat=True)))
        discard_days(days_of_turns(thread.agent, own))
        strike_queries(thread, own)
