"""Erases a thread or a person.

One transaction removes all that was made from their turns, and hides the turns. Then purge.py
deletes those in batches, so a large erasure holds no lock for long.
"""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum, TextField, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.core_memory.pins import keep_pins
from agents_memory.facts.replay import replay
from agents_memory.jobs.enqueue import DigestDay
from agents_memory.models import (
    Agent,
    ApiKey,
    Bucket,
    CoreVersion,
    Digest,
    Embedding,
    Erasure,
    Fact,
    IndexJob,
    Purge,
    Statement,
    Summary,
    SummaryJob,
    Thread,
    Turn,
    WorkingMemory,
)
from agents_memory.privacy.purge import REQUEST_SECONDS, purge_for_a_while
from agents_memory.privacy.receipts import earlier_receipt, issue_receipt
from agents_memory.summaries.invalidation import days_of_turns, discard_days
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import lock_buckets
from agents_memory.tenancy.tombstones import add_tombstones, lock_person


@dataclass
class Doomed:
    """What an erasure removes. A dialog shows it, and `hide` carries it out."""

    threads: QuerySet[Thread]
    statements: QuerySet[Statement]
    # Those that go whole, with their core memory and digests.
    buckets: QuerySet[Bucket]
    keys: QuerySet[ApiKey]

    @classmethod
    def with_thread(cls, thread: Thread) -> "Doomed":
        threads, own = Thread.objects.filter(pk=thread.pk), Bucket.objects.filter(thread=thread)
        return cls(threads, thread.statements.all(), own, ApiKey.objects.none())

    @classmethod
    def with_person(cls, access: Access, user: str, agent: str | None) -> "Doomed":
        agents = Agent.objects.filter(integration=access.integration)
        chosen = list(agents.filter(name=agent) if agent else agents)
        threads = Thread.objects.filter(agent__in=chosen, user=user)
        theirs = Bucket.objects.filter(user_hash=hashes.user_hash(access.integration, user))
        keys = ApiKey.objects.filter(integration=access.integration, user=user)
        others = agents.exclude(pk__in=[each.pk for each in chosen]).filter(buckets__in=theirs)
        if others.exists():
            keys, theirs = keys.filter(agent=agent), _not_used_by(others, theirs, chosen)
        own = Bucket.objects.filter(thread__in=threads).values("pk")
        return cls(
            threads,
            _statements_of(access, user, chosen, threads),
            Bucket.objects.filter(pk__in=theirs.values("pk").union(own)),
            keys,
        )

    def facts(self) -> QuerySet[Fact]:
        """Those that nothing else supports."""
        stating = Statement.objects.exclude(effect=Statement.Effect.ENDS)
        elsewhere = stating.filter(fact=OuterRef("pk")).exclude(pk__in=self.statements.values("pk"))
        here = self.statements.exclude(effect=Statement.Effect.ENDS).values("fact")
        return Fact.objects.filter(~Exists(elsewhere), pk__in=here)

    def restored_count(self) -> int:
        """How many facts that these superseded or retracted will be current again."""
        doomed = self.facts()
        retracted = self.statements.filter(effect=Statement.Effect.ENDS).values("fact")
        closed = Q(superseded_by__in=doomed.filter(closed_at=None)) | Q(pk__in=retracted)
        return Fact.objects.filter(closed).exclude(pk__in=doomed).count()

    @cached_property
    def counts(self) -> dict[str, int]:
        vectors = Embedding.objects.exclude(model="")
        counts = {
            "threads": self.threads.count(),
            "turns": self.threads.aggregate(turns=Sum("turn_count", default=0))["turns"],
            "working_memory": WorkingMemory.objects.filter(thread__in=self.threads).count(),
            "facts": self.facts().count(),
            "vectors": vectors.filter(passage__thread__in=self.threads).count()
            + vectors.filter(passage__fact__in=self.facts()).count(),
        }
        others = {
            "summaries": Summary.objects.filter(thread__in=self.threads).count(),
            "digests": Digest.objects.filter(bucket__in=self.buckets).exclude(text="").count(),
            "core_versions": CoreVersion.objects.filter(bucket__in=self.buckets).count(),
            "keys": self.keys.count(),
        }
        return counts | {kind: count for kind, count in others.items() if count}

    def lock(self) -> list[int]:
        """Returns every bucket that it touches."""
        list(self.threads.select_for_update().order_by("pk").values_list("pk"))
        stamps = Turn.objects.filter(thread__in=self.threads).values_list("bucket", flat=True)
        people = self.threads.exclude(user=None).values_list("agent", "user").distinct()
        touched = {*stamps.distinct(), *self.buckets.values_list("pk", flat=True)}
        touched |= set(self.statements.order_by().values_list("bucket", flat=True).distinct())
        private = Q(*(Q(agent=agent, user=user) for agent, user in people), _connector=Q.OR)
        return [bucket.pk for bucket in lock_buckets(Q(pk__in=touched) | private)]

    def hide(self, erasure: Erasure, touched: list[int]) -> None:
        threads = dict(self.threads.values_list("pk", "key_hash"))
        whole = list(self.buckets.values_list("pk", flat=True))
        add_tombstones(erasure, threads.values())
        self.keys.delete()
        for agent in Agent.objects.filter(pk__in=self.threads.values("agent")):
            turns = Turn.objects.filter(thread__in=threads, agent=agent).exclude(bucket__in=whole)
            # A digest that was filed just as the time zone changed is found by what it read.
            read = Digest.objects.filter(bucket__in=touched, agent=agent).exclude(bucket__in=whole)
            filed = read.filter(read_to__has_any_keys=list(map(str, threads))).values_list(
                "bucket", "day"
            )
            discard_days([*days_of_turns(agent, turns), *(DigestDay(*day, agent) for day in filed)])
        SummaryJob.objects.filter(Q(thread__in=threads) | Q(bucket__in=whole)).delete()
        for table in (IndexJob, WorkingMemory, Summary):
            table.objects.filter(thread__in=threads).only("pk").delete()

        elsewhere = list(self.statements.exclude(bucket__in=whole).only("bucket", "chain", "at"))
        keep_pins(self.statements.exclude(bucket__in=whole))
        Statement.objects.filter(pk__in=[statement.pk for statement in elsewhere]).delete()
        for held in (Statement, Fact, Digest, CoreVersion):
            held.objects.filter(bucket__in=whole).only("pk").delete()
        replay(elsewhere)  # what they had superseded is current again

        # The rows stay until their turns are gone, under names that say nothing.
        nameless = Concat(
            Value(f"{uuid.uuid4()}/"), Cast("pk", TextField()), output_field=TextField()
        )
        Thread.objects.filter(pk__in=threads).update(
            erasure=erasure, key=nameless, user=None, project=None, title=None, opening=""
        )
        Bucket.objects.filter(pk__in=whole).update(
            scope=Bucket.ERASED_SCOPE, project=nameless, user=None, user_hash=None, thread=None
        )
        Purge.objects.create(
            integration=erasure.integration,
            erasure=erasure,
            buckets=touched,
            at=erasure.at,
            retry_at=timezone.now() + timedelta(seconds=REQUEST_SECONDS),
        )


def _not_used_by(
    others: QuerySet[Agent], theirs: QuerySet[Bucket], chosen: list[Agent]
) -> QuerySet[Bucket]:
    """A person's buckets with the chosen agents, and their roaming one if no other uses it."""
    roaming = theirs.filter(agent=None)
    uses = (
        others.filter(scope=Agent.Scope.PERSON_ALL_AGENTS),
        Turn.objects.filter(bucket__in=roaming, agent__in=others),
        Statement.objects.filter(bucket__in=roaming, agent__in=others),
    )
    is_shared = any(rows.exists() for rows in uses)
    return theirs.filter(Q(agent__in=chosen) | (Q() if is_shared else Q(agent=None)))


def _statements_of(
    access: Access, user: str, agents: list[Agent], threads: QuerySet[Thread]
) -> QuerySet[Statement]:
    facts = Fact.objects.filter(agent__in=agents, user=user)
    # Their statement may only repeat another's fact, so the shared buckets are searched too.
    shared = Bucket.objects.filter(integration=access.integration, user=None, thread=None)
    places = Q(bucket__in=facts.values("bucket")) | Q(bucket__in=shared.values("pk"))
    outside = Statement.objects.filter(places, agent__in=agents, user=user)
    said = Statement.objects.filter(thread__in=threads).order_by().values("pk")
    return Statement.objects.filter(pk__in=said.union(outside.order_by().values("pk")))


def erase_thread(
    access: Access,
    *,
    agent: str,
    key: str,
    reason: str | None = None,
    if_idle_since: datetime | None = None,
) -> Erasure:
    return purge_for_a_while(_hide_thread(access, agent, key, reason, if_idle_since))


def erase_person(
    access: Access, *, user: str, agent: str | None = None, reason: str | None = None
) -> Erasure:
    """From one agent or, with none named, from all."""
    return purge_for_a_while(_hide_person(access, access.whole_person(user, agent), agent, reason))


@transaction.atomic
def _hide_thread(
    access: Access, agent: str, key: str, reason: str | None, if_idle_since: datetime | None
) -> Erasure:
    key = limits.clean_thread_key(key)
    subject = hashes.thread_hash(access.integration, agent, key)
    threads = access.threads(agent).filter(key=key)
    if if_idle_since:
        threads = threads.filter(last_activity_at__lt=if_idle_since)
    thread = threads.select_for_update().first()
    if thread is None:
        return earlier_receipt(access, subject, "thread")
    doomed = Doomed.with_thread(thread)
    touched = doomed.lock()
    receipt = issue_receipt(
        access,
        Erasure.Kind.THREAD,
        subject,
        doomed.counts,
        reason=reason,
        agent=agent,
        user=thread.user,
        project=thread.project,
        thread=key,
    )
    doomed.hide(receipt, touched)
    return receipt


@transaction.atomic
def _hide_person(access: Access, user: str, agent: str | None, reason: str | None) -> Erasure:
    subject = hashes.person_hash(access.integration, agent or hashes.EVERY_AGENT, user)
    lock_person(access.integration, user, to_erase=True)
    doomed = Doomed.with_person(access, user, agent)
    if not (doomed.buckets.exists() or doomed.keys.exists()):
        return earlier_receipt(access, subject, "person")
    touched = doomed.lock()
    receipt = issue_receipt(
        access,
        Erasure.Kind.PERSON,
        subject,
        doomed.counts,
        reason=reason,
        agent=agent,
        user=user,
    )
    add_tombstones(receipt, [subject])
    doomed.hide(receipt, touched)
    return receipt
