"""Whom a recall is for, and all that it may draw on. Nothing else can reach their prompt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from agents_memory.common import sql
from agents_memory.common.problems import Conflict
from agents_memory.models import Agent, Bucket, Passage, Thread
from agents_memory.models.facts import FactQuerySet
from agents_memory.search.corpus import Scope
from agents_memory.search.withheld import withheld_from
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.buckets import find_bucket

_HELD = """
    search_passages.kind = 'turn' AND (
        search_passages.agent_id = %s AND search_passages.user_id = %s
        OR search_passages.thread_id = %s
    ) OR search_passages.kind IN ('fact', 'digest')
        AND search_passages.bucket_id = ANY(%s::bigint[])
"""


@dataclass
class Caller:
    access: Access
    agent: Agent
    user: str | None
    project: str | None
    thread: Thread | None

    @classmethod
    def of(cls, access: Access, *, agent: str, user: Any, project: Any, thread: Any) -> "Caller":
        """A thread supplies what is not named."""
        named = {"user": access.user(user), "project": access.project(project)}
        owner = agent_or_new(access, agent)
        found = None if thread is None else access.find_thread(agent, thread)
        for field, value in named.items():
            held = getattr(found, field, None)
            if value and held and value != held:
                raise Conflict(f"this thread belongs to another {field}.", field=field)
            named[field] = value or held
        return cls(access, owner, named["user"], named["project"], found)

    @cached_property
    def buckets(self) -> list[Bucket]:
        """The bucket of the agent's present scope, and the caller's private ones."""
        if not self.agent.pk:
            return []
        private = "agent_id = %s AND scope = 'person' AND user_id = %s OR thread_id = %s"
        found = sql.select(
            Bucket, private, [self.agent.pk, self.user, self.thread and self.thread.pk]
        )
        if self.agent.scope != Agent.Scope.PERSON:
            shared = find_bucket(self.access, self.agent, user=self.user, project=self.project)
            found += [each for each in Bucket.objects.filter(shared) if each not in found]
        return found

    @cached_property
    def threads(self) -> QuerySet[Thread]:
        own = Q(user=self.user) if self.user else Q(pk__in=[])
        return self.access.threads(self.agent.name).filter(
            own | Q(pk=self.thread.pk) if self.thread else own
        )

    @property
    def facts(self) -> FactQuerySet:
        return self.access.facts(self.agent.name).filter(bucket__in=self.buckets)

    @cached_property
    def withheld(self) -> set[int]:
        return withheld_from(self.agent, self.user, self.thread) if self.agent.pk else set()

    @property
    def held(self) -> QuerySet[Passage]:
        """Their turns, and their buckets' facts and digests, withheld or not."""
        thread, buckets = self.thread and self.thread.pk, sql.array(b.pk for b in self.buckets)
        held = RawSQL(_HELD, [self.agent.pk, self.user, thread, buckets], BooleanField())
        return self.access.passages(self.agent.name).filter(held)

    @property
    def passages(self) -> QuerySet[Passage]:
        return self.held.exclude(turn__in=self.withheld) if self.withheld else self.held

    def scope(self, passages: QuerySet[Passage]) -> Scope:
        return Scope(passages, self.access.integration.pk)
