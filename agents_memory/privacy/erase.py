"""Erases a thread or forgets a fact, with all that was made from it, in one transaction."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_memory import limits
from agents_memory.access import Access, one
from agents_memory.facts.buckets import lock_buckets, remove_if_unused
from agents_memory.facts.history import earlier_versions
from agents_memory.facts.replay import replay
from agents_memory.models import Embedding, Erasure, Fact, Statement, Thread, WorkingMemory
from agents_memory.privacy.hashes import keyed_hash
from agents_memory.privacy.tombstones import mark_forgotten, thread_hash
from agents_memory.problems import NotFound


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
    thread.delete()
    replay(statements)  # what this thread had superseded is current again
    for bucket in buckets:
        remove_if_unused(bucket)
    return _receipt(access, Erasure.Kind.THREAD, subject, removed, agent=agent, owned=thread)


@transaction.atomic
def forget_fact(access: Access, *, agent: str, fact_id: str) -> Erasure:
    """Its earlier versions go too. The transcript stays."""
    subject = keyed_hash(
        access.integration, Erasure.Kind.FACT, agent, fact_id.lower().replace("-", "")
    )
    facts = access.own_facts(agent)
    try:
        fact = one(facts, "fact", pk=fact_id)
        buckets = lock_buckets(Q(pk=fact.bucket_id) | _private_bucket(fact))
        fact = one(facts, "fact", pk=fact_id)  # again: it may have gone while we waited
    except NotFound:
        return _earlier_receipt(access, subject, "fact")

    versions = list(
        facts.filter(pk__in=[fact.pk, *earlier_versions(fact)]).values_list("pk", flat=True)
    )
    removed = {"facts": len(versions), "vectors": _vector_count(Q(passage__fact__in=versions))}
    doomed = access.own_statements().filter(fact__in=versions)
    statements = list(doomed)
    mark_forgotten(access.integration, statements)
    doomed.delete()
    replay(statements)
    for bucket in buckets:
        remove_if_unused(bucket)
    return _receipt(access, Erasure.Kind.FACT, subject, removed, agent=agent, owned=fact)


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
