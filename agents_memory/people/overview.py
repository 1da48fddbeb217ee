"""What each of an integration's agents holds on one person."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, QuerySet, Sum
from django.utils.functional import cached_property

from agents_memory.core_memory.blocks import Block
from agents_memory.inspection.troubles import ANY, Troubles
from agents_memory.models import Agent, Alias, Bucket, Erasure, Fact, Thread
from agents_memory.models.facts import FactQuerySet
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.hashes import user_hash


@dataclass
class WithAgent:
    agent: Agent
    # Their private one. Of several, that of the id which was asked for.
    bucket: Bucket
    threads: int = 0
    turns: int = 0
    troubled: int = 0
    last_activity_at: datetime | None = None
    facts: int = 0


@dataclass
class PersonOverview:
    """For an operator, whose access has no pins."""

    access: Access
    user: str

    @cached_property
    def ids(self) -> list[str]:
        return self.access.ids_of(self.user)

    @cached_property
    def buckets(self) -> list[Bucket]:
        theirs = Bucket.objects.filter(user_hash__in=self._hashes).select_related("agent")
        return sorted(theirs, key=lambda bucket: (bucket.user != self.user, bucket.pk))

    @cached_property
    def agents(self) -> list[WithAgent]:
        private = {each.agent: each for each in reversed(self.buckets) if each.agent}
        counted = self.threads.values("agent").annotate(
            threads=Count("id"),
            turn_total=Sum("turn_count"),
            troubled=Count("id", filter=self.troubles.condition(ANY)),
            last=Max("last_activity_at"),
        )
        rows = counted.values_list("agent", "threads", "turn_total", "troubled", "last")
        figures = {agent: rest for agent, *rest in rows}
        facts = Counter(dict(self.facts.values_list("agent").annotate(Count("id"))))
        found = [
            WithAgent(agent, bucket, *figures.get(agent.pk, ()))
            for agent, bucket in private.items()
        ]
        for each in found:
            each.facts = facts[each.agent.pk]
        return sorted(found, key=lambda each: each.agent.name)

    @property
    def troubles(self) -> Troubles:
        return Troubles(self.access.integration)

    @property
    def threads(self) -> QuerySet[Thread]:
        return Thread.objects.visible().filter(agent__in=self._agent_ids, user__in=self.ids)

    @property
    def facts(self) -> FactQuerySet:
        """The current ones."""
        return Fact.objects.current().filter(agent__in=self._agent_ids, user__in=self.ids)

    @cached_property
    def core(self) -> list[Block]:
        """The blocks that hold anything."""
        agents = [each.agent for each in self.agents]
        sharing = [agent for agent in agents if agent.scope == agent.Scope.PERSON_ALL_AGENTS]
        blocks = (Block(each.agent or (sharing or agents)[0], each) for each in self.buckets)
        return [block for block in blocks if block.sections or block.pinned]

    @property
    def aliases(self) -> QuerySet[Alias]:
        return self.access.aliases().filter(alias__in=self.ids).order_by("pk")

    @property
    def erasures(self) -> QuerySet[Erasure]:
        return self.access.erasures().filter(user_hash__in=self._hashes).order_by("-at")

    @property
    def _hashes(self) -> list[str]:
        return [user_hash(self.access.integration, each) for each in self.ids]

    @property
    def _agent_ids(self) -> set[int]:
        return {bucket.agent_id for bucket in self.buckets if bucket.agent_id}
