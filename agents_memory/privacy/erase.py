"""Erases a thread or forgets a fact, with all that was made from it, in one transaction."""

from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_memory import limits
from agents_memory.access import Access, one
from agents_memory.conversations.exchanges import with_replies
from agents_memory.facts.buckets import lock_buckets, remove_if_unused
from agents_memory.facts.history import earlier_versions, later_versions
from agents_memory.facts.replay import replay
from agents_memory.models import Embedding, Erasure, Fact, Statement, Thread, Turn, WorkingMemory
from agents_memory.privacy.hashes import keyed_hash
from agents_memory.privacy.tombstones import mark_forgotten, thread_hash
from agents_memory.privacy.withheld import echoes
from agents_memory.problems import NotFound
from agents_memory.summaries.jobs import days_of_turns, discard_days, discard_summaries


@dataclass
class ThreadErasure:
    """What erasing a thread removes. The dialog shows it, and the erasure carries it out."""

    thread: Thread

    def facts(self) -> QuerySet[Fact]:
        stating = Statement.objects.exclude(effect=Statement.Effect.ENDS)
        elsewhere = stating.filter(fact=OuterRef("pk")).exclude(thread=self.thread)
        here = stating.filter(thread=self.thread).values("fact")
        return Fact.objects.filter(~Exists(elsewhere), pk__in=here)

    def restored_count(self) -> int:
        """How many facts that this thread superseded or retracted will be current again."""
        doomed = self.facts()
        retracted = self.thread.statements.filter(effect=Statement.Effect.ENDS).values("fact")
        closed = Q(superseded_by__in=doomed.filter(closed_at=None)) | Q(pk__in=retracted)
        return Fact.objects.filter(closed).exclude(pk__in=doomed).count()

    def counts(self) -> dict[str, int]:
        facts = list(self.facts().values_list("pk", flat=True))
        return {
            "threads": 1,
            "turns": self.thread.turn_count,
            "working_memory": WorkingMemory.objects.filter(thread=self.thread).count(),
            "summaries": self.thread.summaries.count(),
            "facts": len(facts),
            "vectors": _vector_count(Q(passage__thread=self.thread) | Q(passage__fact__in=facts)),
        }


@transaction.atomic
def erase_thread(access: Access, *, agent: str, key: str) -> Erasure:
    key = limits.clean_thread_key(key)
    subject = thread_hash(access.integration, agent, key)
    thread = access.threads(agent).select_for_update().filter(key=key).first()
    if thread is None:
        return _earlier_receipt(access, subject, "thread")

    stamps = thread.turns.order_by().values_list("bucket", flat=True).distinct()
    statements = list(thread.statements.only("bucket", "chain", "at"))
    touched = Q(pk__in={*stamps, *(statement.bucket_id for statement in statements)})
    buckets = lock_buckets(touched | _private_bucket(thread))
    removed = ThreadErasure(thread).counts()
    discard_days(days_of_turns(thread.agent, thread.turns.all()))
    thread.delete()
    replay(statements)  # what this thread had superseded is current again
    for bucket in buckets:
        remove_if_unused(bucket)
    return _receipt(access, Erasure.Kind.THREAD, subject, removed, agent=agent, owned=thread)


@dataclass
class Forgetting:
    """What forgetting a fact touches. The dialog shows it, and forget_fact carries it out."""

    access: Access
    agent: str
    fact: Fact

    @cached_property
    def versions(self) -> list[Fact]:
        """It and the earlier ones, latest first."""
        lineage = [self.fact.pk, *earlier_versions(self.fact)]
        return list(
            self.access.own_facts(self.agent).filter(pk__in=lineage).order_by(*Fact.LATEST_FIRST)
        )

    def turns(self) -> QuerySet[Turn]:
        """Those that hold its words."""
        sources = (
            self.access.sources().filter(fact__in=self.versions).values_list("turn", flat=True)
        )
        echoing = echoes(self.versions, self.access.passages(self.agent)).values_list(
            "pk", flat=True
        )
        return Turn.objects.filter(pk__in={*sources, *echoing})

    def threads(self) -> QuerySet[Thread]:
        cited = (
            self.access.sources().filter(fact__in=self.versions).values_list("thread", flat=True)
        )
        return Thread.objects.filter(
            pk__in={*cited, *self.turns().values_list("thread", flat=True)}
        )


@transaction.atomic
def forget_fact(access: Access, *, agent: str, fact_id: str) -> Erasure:
    """Its earlier versions go too. The transcript stays."""
    subject = keyed_hash(
        access.integration, Erasure.Kind.FACT, agent, fact_id.lower().replace("-", "")
    )
    facts = access.own_facts(agent)
    try:
        fact = one(facts, "fact", pk=fact_id)
        threads = Forgetting(access, agent, fact).threads().order_by("pk")
        list(threads.select_for_update(no_key=True))
        buckets = lock_buckets(Q(pk=fact.bucket_id) | _private_bucket(fact))
        fact = one(facts, "fact", pk=fact_id)  # again: it may have gone while we waited
    except NotFound:
        return _earlier_receipt(access, subject, "fact")

    forgetting = Forgetting(access, agent, fact)
    versions = [version.pk for version in forgetting.versions]
    removed = {"facts": len(versions), "vectors": _vector_count(Q(passage__fact__in=versions))}
    doomed = access.own_statements().filter(fact__in=versions)
    statements = list(doomed)
    turns = list(forgetting.turns().values_list("pk", flat=True))
    mark_forgotten(access.integration, statements, turns)
    if any(statement.is_pinned for statement in statements):
        Statement.objects.filter(fact__in=later_versions(fact)).update(is_pinned=True)
    _discard_what_was_made_from(turns)
    doomed.delete()
    replay(statements)
    for bucket in buckets:
        remove_if_unused(bucket)
    return _receipt(access, Erasure.Kind.FACT, subject, removed, agent=agent, owned=fact)


def _discard_what_was_made_from(sources: list[int]) -> None:
    turns = Turn.objects.filter(pk__in=with_replies(sources))
    for thread in Thread.objects.filter(pk__in=turns.values("thread")).order_by("pk"):
        own = turns.filter(thread=thread)
        discard_summaries(thread, from_seq=min(own.values_list("seq", flat=True)))
        discard_days(days_of_turns(thread.agent, own))


def _private_bucket(owned: Thread | Fact) -> Q:
    return Q(agent=owned.agent_id, user=owned.user) if owned.user else Q(pk__in=[])


def _vector_count(passages: Q) -> int:
    return Embedding.objects.filter(passages).exclude(model="").count()


def _earlier_receipt(access: Access, subject: str, noun: str) -> Erasure:
    return one(access.erasures().order_by("-at"), noun, subject_hash=subject)


def _receipt(
    access: Access,
    kind: str,
    subject: str,
    removed: dict[str, int],
    *,
    agent: str,
    owned: Thread | Fact,
) -> Erasure:
    owners = {"agent": agent, "user": owned.user, "project": owned.project}
    return Erasure.objects.create(
        integration=access.integration,
        kind=kind,
        subject_hash=subject,
        done=True,
        removed=removed,
        **{
            f"{role}_hash": keyed_hash(access.integration, role, owner)
            for role, owner in owners.items()
            if owner is not None
        },
    )
