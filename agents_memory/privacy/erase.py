"""Erases a thread or forgets a fact, with all that was made from it, in one transaction."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_memory import limits
from agents_memory.access import Access, one
from agents_memory.facts.buckets import remove_if_unused
from agents_memory.facts.history import settle, versions, with_earlier_versions
from agents_memory.models import Bucket, Embedding, Erasure, Fact, FactSource, Thread, WorkingMemory
from agents_memory.privacy.hashes import keyed_hash
from agents_memory.privacy.tombstones import thread_hash
from agents_memory.problems import NotFound


@dataclass
class ThreadErasure:
    """What erasing a thread removes. The dialog shows it, and the erasure carries it out."""

    thread: Thread

    def cited_facts(self) -> QuerySet[Fact]:
        return Fact.objects.filter(pk__in=self.thread.fact_sources.values("fact"))

    def facts(self) -> QuerySet[Fact]:
        other_sources = FactSource.objects.filter(fact=OuterRef("pk")).exclude(thread=self.thread)
        return self.cited_facts().filter(~Exists(other_sources))

    def restored_count(self) -> int:
        """How many facts that this thread had superseded will be current again."""
        doomed = self.facts()
        losing_current = doomed.filter(valid_to=None, name__isnull=False)
        return sum(versions(fact).exclude(pk__in=doomed).exists() for fact in losing_current)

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

    erasure = ThreadErasure(thread)
    touched = Q(pk__in=erasure.cited_facts().values("bucket"))
    if thread.user is not None:
        touched |= Q(agent=thread.agent_id, scope=Bucket.Scope.PERSON, user=thread.user)
    buckets = list(Bucket.objects.select_for_update(no_key=True).filter(touched).order_by("pk"))
    removed = erasure.counts()
    cited = list(erasure.cited_facts())
    erasure.facts().delete()
    thread.delete()
    for fact in cited:
        settle(fact)  # what this thread had superseded is current again
    for bucket in buckets:
        remove_if_unused(bucket)
    return _receipt(access, Erasure.Kind.THREAD, subject, removed, agent=agent, owned=thread)


@transaction.atomic
def forget_fact(access: Access, *, agent: str, fact_id: str) -> Erasure:
    """Its earlier versions go too. The transcript stays."""
    subject = keyed_hash(
        access.integration, Erasure.Kind.FACT, agent, fact_id.lower().replace("-", "")
    )
    facts = access.facts(agent)
    try:
        buckets = Bucket.objects.select_for_update(no_key=True)
        bucket = one(buckets, "fact", pk=one(facts, "fact", pk=fact_id).bucket_id)
        fact = one(facts, "fact", pk=fact_id)  # again: it may have gone while we waited
    except NotFound:
        return _earlier_receipt(access, subject, "fact")

    doomed = [version.pk for version in with_earlier_versions(fact)]
    removed = {"facts": len(doomed), "vectors": _vector_count(Q(passage__fact__in=doomed))}
    Fact.objects.filter(pk__in=doomed).delete()
    remove_if_unused(bucket)
    return _receipt(access, Erasure.Kind.FACT, subject, removed, agent=agent, owned=fact)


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
