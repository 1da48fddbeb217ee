"""Forgets a fact with its earlier versions, and withholds the turns that give it away."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from django.db import transaction
from django.db.models import Q

from agents_memory.common.problems import NotFound
from agents_memory.conversations.exchanges import with_replies
from agents_memory.conversations.titles import replace_opening
from agents_memory.core_memory.pins import keep_pins
from agents_memory.facts.replay import delete_statements, replay
from agents_memory.models import (
    Embedding,
    Erasure,
    Fact,
    Thread,
    Turn,
    WithheldTurn,
)
from agents_memory.privacy.forgetting import Forgetting
from agents_memory.privacy.receipts import earlier_receipt, issue_receipt
from agents_memory.recall.log import strike_queries, strike_queries_holding
from agents_memory.search.indexing import index_every_agent
from agents_memory.summaries.invalidation import days_of_turns, discard_days, discard_summaries
from agents_memory.summaries.notes import strike_from_notes
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.buckets import lock_buckets, remove_if_unused, with_linked_buckets
from agents_memory.tenancy.tombstones import add_tombstones


def forget_fact(
    access: Access,
    *,
    agent: str,
    fact_id: str,
    reason: str | None = None,
    spared: Collection[int] = (),
) -> Erasure:
    """The transcript stays. `spared` are turns that mention it and are not to be withheld."""
    with suppress(NotFound):
        index_turns_of(access, one(access.own_facts(agent), "fact", pk=fact_id))
    return _forget(access, agent, fact_id, reason, spared)


def forget_facts(
    access: Access, facts: Iterable[Fact], *, reason: str | None, spared: Collection[int] = ()
) -> list[Erasure]:
    """Each with its own agent."""
    receipts = []
    for fact in sorted(facts, key=lambda fact: fact.valid_from, reverse=True):
        with suppress(NotFound):  # it went with a later version
            receipts.append(
                forget_fact(
                    access,
                    agent=fact.agent.name,
                    fact_id=str(fact.pk),
                    reason=reason,
                    spared=spared,
                )
            )
    return receipts


def index_turns_of(access: Access, fact: Fact) -> None:
    """The turns that mention it are found by their words."""
    users = access.ids_of(fact.user) if fact.user and not fact.bucket.is_shared else []
    index_every_agent(access.integration, users=users, seconds=math.inf)


@transaction.atomic
def _forget(
    access: Access, agent: str, fact_id: str, reason: str | None, spared: Collection[int]
) -> Erasure:
    integration, facts = access.integration, access.own_facts(agent)
    subject = hashes.fact_hash(integration, agent, fact_id)
    try:
        fact = one(facts, "fact", pk=fact_id)
        threads = Forgetting(access, agent, fact, spared).threads()
        list(threads.order_by("pk").select_for_update(no_key=True))
        private = Q(agent=fact.agent_id, user=fact.user) if fact.user else Q()
        buckets = lock_buckets(Q(pk__in=with_linked_buckets(fact.bucket)) | private)
        fact = one(facts, "fact", pk=fact_id)  # again: it may have gone while we waited
    except NotFound:
        return earlier_receipt(access, subject, "fact")

    forgetting = Forgetting(access, agent, fact, spared)
    versions = forgetting.leaving
    _clear_titles(forgetting)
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
    statements = list(leaving.only("turn", "text"))
    said = leaving.exclude(thread=None).values_list("thread__key_hash", "turn__seq", "text")
    add_tombstones(receipt, (hashes.statement_hash(integration, *each) for each in said))
    worded = leaving.values_list("agent__name", "user", "text")
    add_tombstones(receipt, {hashes.wording_hash(integration, *each) for each in worded})
    add_tombstones(receipt, strike_from_notes(buckets, versions))
    texts = [(s.turn_id, hashes.keyed_hash(integration, "text", s.text)) for s in statements]
    withhold(
        [(turn, text) for turn, text in texts if turn and turn not in spared]
        + [(turn, "") for turn in forgetting.turns]
    )
    strike_queries_holding(forgetting.key_words)
    keep_pins(leaving)
    replay(delete_statements(leaving))
    for bucket in buckets:
        remove_if_unused(bucket)
    return receipt


def _clear_titles(forgetting: Forgetting) -> None:
    """An agent or a file often takes a conversation's title from what was said."""
    titled = forgetting.threads().exclude(title=None).values_list("pk", "title")
    telling = [pk for pk, title in titled if forgetting.is_given_away_by(title or "")]
    Thread.objects.filter(pk__in=telling).update(title=None)


def withhold(marks: list[tuple[int, str]]) -> None:
    """Marks each turn, with the hash of its fact if any, and discards what was made from it."""
    threads = dict(Turn.objects.filter(pk__in=dict(marks)).values_list("pk", "thread"))
    WithheldTurn.objects.bulk_create(
        WithheldTurn(turn_id=turn, thread_id=threads[turn], text_hash=text) for turn, text in marks
    )
    turns = Turn.objects.filter(pk__in=with_replies(turn for turn, _ in marks))
    by_thread: dict[int, dict[int, int]] = defaultdict(dict)
    for thread_id, turn, seq in turns.values_list("thread", "pk", "seq"):
        by_thread[thread_id][turn] = seq
    touched = list(Thread.objects.filter(pk__in=by_thread).select_related("agent").order_by("pk"))
    discard_summaries({thread: min(by_thread[thread.pk].values()) for thread in touched})
    for agent in {thread.agent for thread in touched}:
        discard_days(days_of_turns(agent, turns.filter(agent=agent)))
    for thread in touched:
        strike_queries(thread, Turn.objects.filter(pk__in=by_thread[thread.pk]))
        replace_opening(thread)
