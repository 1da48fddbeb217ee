"""Whom a recall is for, and all that it may draw on. Nothing else can reach their prompt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from agents_memory.common.problems import Conflict
from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Agent, Bucket, Passage, Thread
from agents_memory.models.facts import FactQuerySet
from agents_memory.models.search import PassageQuerySet
from agents_memory.recall import sql
from agents_memory.search.corpus import Corpus, HitFilter
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.buckets import find_bucket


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
        found = sql.private_buckets(self.agent, self.user, self.thread)
        if self.agent.scope != Agent.Scope.PERSON:
            shared = find_bucket(self.access, self.agent, user=self.user, project=self.project)
            found += [each for each in Bucket.objects.filter(shared) if each not in found]
        return found

    @cached_property
    def threads(self) -> QuerySet[Thread]:
        own = Q(user=self.user) if self.user else Q(pk__in=[])
        if self.thread:
            own |= Q(pk=self.thread.pk)
        return self.access.threads(self.agent.name).filter(own)

    @property
    def facts(self) -> FactQuerySet:
        return self.access.facts(self.agent.name).filter(bucket__in=self.buckets)

    @cached_property
    def withheld(self) -> set[int]:
        """The turns that no model is given again. search.withheld says which."""
        if not self.agent.pk:
            return set()
        return set(with_replies(sql.turns_marked_withheld(self.agent, self.user, self.thread)))

    @property
    def all_passages(self) -> PassageQuerySet:
        """Their turns, and their buckets' facts and digests, withheld or not."""
        kinds = Passage.Kind
        theirs = Q(kind__in=[kinds.FACT, kinds.DIGEST], bucket__in=self.buckets)
        if self.user and self.agent.pk:
            theirs |= Q(kind=kinds.TURN, agent=self.agent.pk, user=self.user)
        if self.thread:
            theirs |= Q(kind=kinds.TURN, thread=self.thread.pk)
        return self.access.passages(self.agent.name).filter(theirs)

    @property
    def passages(self) -> PassageQuerySet:
        """Those that may reach their prompt."""
        if self.withheld:
            return self.all_passages.exclude(turn__in=self.withheld)
        return self.all_passages

    def corpus(self, passages: PassageQuerySet, hit_filter: HitFilter) -> Corpus:
        return Corpus(passages, self.access.integration.pk, hit_filter)
