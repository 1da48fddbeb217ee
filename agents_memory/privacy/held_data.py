"""Finds all that is held on a person, or in a thread. It is what an erasure would remove."""

from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.functional import cached_property

from agents_memory.models import (
    Agent,
    Alias,
    ApiKey,
    Bucket,
    Fact,
    LoggedRecall,
    RecallCheck,
    Statement,
    Thread,
    Turn,
    WaitingSpan,
)
from agents_memory.models.facts import BucketQuerySet, StatementQuerySet
from agents_memory.privacy.declarations import Owner
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.hashes import user_hash


@dataclass
class HeldData:
    threads: QuerySet[Thread]
    statements: StatementQuerySet[Statement]
    # Those that are theirs alone, and so go whole.
    buckets: QuerySet[Bucket]
    keys: QuerySet[ApiKey]
    aliases: QuerySet[Alias]
    recalls: QuerySet[LoggedRecall]
    checks: QuerySet[RecallCheck]
    spans: QuerySet[WaitingSpan]

    @classmethod
    def of_thread(cls, thread: Thread) -> Self:
        return cls(
            threads=Thread.objects.filter(pk=thread.pk),
            statements=Statement.objects.filter(thread=thread),
            buckets=Bucket.objects.filter(thread=thread),
            keys=ApiKey.objects.none(),
            aliases=Alias.objects.none(),
            recalls=LoggedRecall.objects.filter(
                integration=thread.integration_id, agent=thread.agent.name, thread_key=thread.key
            ),
            checks=RecallCheck.objects.filter(bucket__thread=thread),
            spans=WaitingSpan.objects.filter(
                integration=thread.integration_id, agent=thread.agent.name, thread_key=thread.key
            ),
        )

    @classmethod
    def of_person(cls, access: Access, user: str, agent: str | None) -> Self:
        """Under all of their ids. With one agent or, with none named, with all."""
        integration, ids = access.integration, access.ids_of(user)
        agents = Agent.objects.filter(integration=integration)
        chosen = list(agents.filter(name=agent) if agent else agents)
        threads = Thread.objects.filter(agent__in=chosen, user__in=ids)
        buckets = Bucket.objects.filter(
            user_hash__in=[user_hash(integration, each) for each in ids]
        )
        keys = ApiKey.objects.filter(integration=integration, user__in=ids)
        aliases = Alias.objects.filter(integration=integration, alias__in=ids)
        others = agents.exclude(pk__in=[each.pk for each in chosen]).filter(buckets__in=buckets)
        if others.exists():
            keys, aliases = keys.filter(agent=agent), aliases.none()
            buckets = _not_used_by(others, buckets, chosen)
        threads_buckets = Bucket.objects.filter(thread__in=threads).values("pk")
        theirs = Bucket.objects.filter(pk__in=buckets.values("pk").union(threads_buckets))
        return cls(
            threads=threads,
            statements=_statements_of(access, ids, chosen, threads),
            buckets=theirs,
            keys=keys,
            aliases=aliases,
            recalls=_recalls_of(access, ids, agent, threads),
            checks=RecallCheck.objects.filter(
                Q(user__in=ids) | Q(bucket__in=theirs), agent__in=chosen
            ),
            spans=WaitingSpan.objects.filter(
                Q(user__in=ids) | Q(user=None, thread_key__in=threads.values("key")),
                integration=integration,
                **({"agent": agent} if agent else {}),
            ),
        )

    def is_empty(self) -> bool:
        """Of a person. Whoever has a thread or a fact has a bucket."""
        held = (self.buckets, self.keys, self.aliases, self.recalls, self.spans)
        return not any(rows.exists() for rows in held)

    def facts(self) -> QuerySet[Fact]:
        """Those that nothing else supports."""
        others = Statement.objects.affirming().exclude(pk__in=self.statements.values("pk"))
        stated = Fact.objects.filter(pk__in=self.statements.affirming().values("fact"))
        return stated.filter(~Exists(others.filter(fact=OuterRef("pk"))))

    def owners(self) -> dict[Owner, Any]:
        return {
            Owner.THREAD: self.threads,
            Owner.BUCKET: self.buckets,
            Owner.STATEMENT: self.statements,
            Owner.FACT: self.facts(),
            Owner.KEY: self.keys,
            Owner.ALIAS: self.aliases,
            Owner.RECALL: self.recalls,
            Owner.CHECK: self.checks,
            Owner.SPAN: self.spans,
        }

    @cached_property
    def counts(self) -> dict[str, int]:
        """By the names of a receipt's lines."""
        owners, counts = self.owners(), {}
        for model, table in PERSONAL_DATA.items():
            if line := table.receipt:
                count = sum(rows.filter(line.counted).count() for rows in table.rows(model, owners))
                if count or line.is_shown_at_zero:
                    counts[line.name] = count
        return counts

    def restored_count(self) -> int:
        """How many facts that these superseded or retracted would be current again."""
        leaving = self.facts()
        superseded = Q(superseded_by__in=leaving.filter(closed_at=None))
        retracted = Q(pk__in=self.statements.ending().values("fact"))
        return Fact.objects.filter(superseded | retracted).exclude(pk__in=leaving).count()


def _not_used_by(
    others: QuerySet[Agent], buckets: BucketQuerySet, chosen: list[Agent]
) -> BucketQuerySet:
    """A person's buckets with the chosen agents, and the one across agents if no other uses it."""
    across_agents = buckets.filter(agent=None)
    uses = (
        others.filter(scope=Agent.Scope.PERSON_ALL_AGENTS),
        Turn.objects.filter(bucket__in=across_agents, agent__in=others),
        Statement.objects.filter(bucket__in=across_agents, agent__in=others),
    )
    if any(rows.exists() for rows in uses):
        return buckets.filter(agent__in=chosen)
    return buckets.filter(Q(agent__in=chosen) | Q(agent=None))


def _statements_of(
    access: Access, ids: list[str], agents: list[Agent], threads: QuerySet[Thread]
) -> StatementQuerySet[Statement]:
    facts = Fact.objects.filter(agent__in=agents, user__in=ids)
    # Their statement may only repeat another's fact, so the shared buckets are searched too.
    shared = Bucket.objects.shared().filter(integration=access.integration)
    places = Q(bucket__in=facts.values("bucket")) | Q(bucket__in=shared.values("pk"))
    outside = Statement.objects.filter(places, agent__in=agents, user__in=ids)
    said = Statement.objects.filter(thread__in=threads).order_by().values("pk")
    return Statement.objects.filter(pk__in=said.union(outside.order_by().values("pk")))


def _recalls_of(
    access: Access, ids: list[str], agent: str | None, threads: QuerySet[Thread]
) -> QuerySet[LoggedRecall]:
    logged = LoggedRecall.objects.filter(integration=access.integration)
    named = logged.filter(user__in=ids, **({"agent": agent} if agent else {})).values("pk")
    # A thread may have had no person yet when it was recalled for.
    in_threads = [
        logged.filter(
            agent=name, thread_key__in=threads.filter(agent__name=name).values("key")
        ).values("pk")
        for name in threads.values_list("agent__name", flat=True).distinct()
    ]
    return LoggedRecall.objects.filter(pk__in=named.union(*in_threads))
