"""Whom a recall is for, and all that it may draw on. Nothing else can reach their prompt."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from agents_memory.common import limits
from agents_memory.common.problems import Conflict
from agents_memory.conversations.exchanges import with_replies
from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.facts.across_buckets import outdated_across_buckets
from agents_memory.models import Agent, Bucket, Passage, Thread
from agents_memory.models.facts import FactQuerySet
from agents_memory.models.search import PassageQuerySet
from agents_memory.recall import sql
from agents_memory.search.changes import Owners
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
    # The key that was named, even if nothing is stored under it yet.
    thread_key: str | None
    metadata: MetadataFilter | None

    @classmethod
    def of(
        cls,
        access: Access,
        *,
        agent: str,
        user: Any,
        project: Any,
        thread: Any,
        metadata: MetadataFilter | None,
    ) -> "Caller":
        """A thread supplies what is not named."""
        named = {"user": access.user(user), "project": access.project(project)}
        owner = agent_or_new(access, agent)
        key = None if thread is None else limits.clean_thread_key(thread)
        found = access.find_thread(agent, key) if key else None
        for field, value in named.items():
            held = getattr(found, field, None)
            is_same = value == held or (
                field == "user" and value and access.is_same_person(value, held)
            )
            if value and held and not is_same:
                raise Conflict(f"this thread belongs to another {field}.", field=field)
            named[field] = value or held
        return cls(access, owner, named["user"], named["project"], found, key, metadata)

    @cached_property
    def ids(self) -> list[str]:
        """All of the person's."""
        return self.access.ids_of(self.user) if self.user else []

    @cached_property
    def buckets(self) -> list[Bucket]:
        """The bucket of the agent's present scope, and the caller's private ones."""
        if not self.agent.pk:
            return []
        found = list(self.history.buckets)
        if self.agent.scope != Agent.Scope.PERSON:
            shared = Q()
            for user in {self.user, *self.ids}:
                shared |= find_bucket(self.access, self.agent, user=user, project=self.project)
            found += [each for each in Bucket.objects.filter(shared) if each not in found]
        return found

    @cached_property
    def history(self) -> sql.History:
        return sql.read_history(self.agent, self.ids, self.thread, project=self.access.project_pin)

    @cached_property
    def threads(self) -> QuerySet[Thread]:
        own = Q(user__in=self.ids)
        if self.thread:
            own |= Q(pk=self.thread.pk)
        return self.access.threads(self.agent.name).filter(own)

    @property
    def facts(self) -> FactQuerySet:
        return self.access.facts(self.agent.name).filter(bucket__in=self.buckets)

    @cached_property
    def outdated_facts(self) -> set[UUID]:
        """Current in their own bucket, but replaced in another that is read with it."""
        # Few callers have facts in two buckets, and the others need no query.
        filled = [each.pk for each in self.buckets if self.history.buckets.get(each, True)]
        return outdated_across_buckets(filled, self.ids) if self.ids and filled[1:] else set()

    @cached_property
    def withheld(self) -> set[int]:
        """The turns that no model is given again. search.withheld says which."""
        return set(with_replies(self.history.marked_withheld))

    @property
    def all_passages(self) -> PassageQuerySet:
        """Their turns, and their buckets' facts and digests, withheld or not."""
        kinds = Passage.Kind
        theirs = Q(kind__in=[kinds.FACT, kinds.DIGEST], bucket__in=self.buckets)
        if self.user and self.agent.pk:
            theirs |= Q(kind=kinds.TURN, agent=self.agent.pk, user__in=self.ids)
        if self._other_thread:
            theirs |= Q(kind=kinds.TURN, thread=self._other_thread)
        return self.access.passages(self.agent.name).filter(theirs)

    @property
    def passages(self) -> PassageQuerySet:
        """Those that may reach their prompt."""
        if self.withheld:
            return self.all_passages.exclude(turn__in=self.withheld)
        return self.all_passages

    @cached_property
    def corpus(self) -> Corpus:
        """What their recall is ranked among."""
        integration = self.access.integration.pk
        users = dict.fromkeys([*self.ids, *([self.thread.user] if self.thread else [])])
        owners = Owners(integration, tuple(users), tuple(bucket.pk for bucket in self.buckets))
        hit_filter = HitFilter(only_current=True, metadata=self.metadata)
        reach, withheld = self.access.reach(self.agent), frozenset(self.withheld)
        name = ("recall", reach, tuple(self.ids), self._other_thread, withheld)
        return Corpus.kept(name, owners, lambda: self.passages, hit_filter)

    @property
    def _other_thread(self) -> int | None:
        """The id of the thread, unless it is the person's. All of theirs share one corpus."""
        return self.thread.pk if self.thread and self.thread.user not in self.ids else None
