"""Whom a recall is for, and all that it may draw on. Nothing else can reach their prompt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.agents import agent_or_new
from agents_memory.facts.buckets import find_bucket
from agents_memory.models import Agent, Bucket, Fact, Passage, Thread
from agents_memory.privacy.withheld import withheld_turns
from agents_memory.problems import Conflict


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
        key = None if thread is None else limits.clean_thread_key(thread)
        owner = agent_or_new(access, agent)
        found = access.threads(agent).filter(key=key).first() if key else None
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
        reached = Q(pk__in=[])
        if self.user:
            reached |= Q(agent=self.agent, scope=Agent.Scope.PERSON, user=self.user)
        if self.thread:
            reached |= Q(thread=self.thread)
        if self.agent.scope != Agent.Scope.PERSON:
            reached |= find_bucket(self.access, self.agent, user=self.user, project=self.project)
        return list(Bucket.objects.filter(reached))

    @cached_property
    def threads(self) -> QuerySet[Thread]:
        own = Q(user=self.user) if self.user else Q(pk__in=[])
        return self.access.threads(self.agent.name).filter(
            own | Q(pk=self.thread.pk) if self.thread else own
        )

    @property
    def facts(self) -> QuerySet[Fact]:
        return self.access.facts(self.agent.name).filter(bucket__in=self.buckets)

    @cached_property
    def withheld(self) -> set[int]:
        return withheld_turns(self.threads)

    @property
    def held(self) -> QuerySet[Passage]:
        """Their turns, and their buckets' facts and digests, withheld or not."""
        turns = Q(agent=self.agent, user=self.user) if self.user else Q(pk__in=[])
        if self.thread:
            turns |= Q(thread=self.thread)
        facts = Q(kind__in=[Passage.Kind.FACT, Passage.Kind.DIGEST], bucket__in=self.buckets)
        return self.access.passages(self.agent.name).filter(
            (turns & Q(kind=Passage.Kind.TURN)) | facts
        )

    @property
    def passages(self) -> QuerySet[Passage]:
        return self.held.exclude(turn__in=self.withheld)
