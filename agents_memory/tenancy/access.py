"""The only way a request gets hold of an object. What lies outside its reach is not found."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Forbidden, NotFound
from agents_memory.models import (
    Agent,
    Alias,
    ApiKey,
    Bucket,
    Digest,
    Erasure,
    Fact,
    Grant,
    Integration,
    LoggedRecall,
    Passage,
    Statement,
    Thread,
)
from agents_memory.models.facts import BucketQuerySet, FactQuerySet, StatementQuerySet
from agents_memory.models.recall import LoggedRecallQuerySet
from agents_memory.models.search import PassageQuerySet
from agents_memory.tenancy import sql
from agents_memory.tenancy.hashes import keyed_hash

M = TypeVar("M", bound=Model)
Scope = ApiKey.Scope
COMMAND_LINE = "command line"
ROLE_SCOPES: dict[str, frozenset[str]] = {
    Grant.Role.VIEWER: frozenset({Scope.READ}),
    Grant.Role.SUPPORT: frozenset({Scope.READ, Scope.ERASE}),
    Grant.Role.ADMIN: frozenset(Scope),
}


@dataclass(frozen=True)
class Access:
    """What a key, an operator or a command may do in one integration."""

    integration: Integration
    scopes: frozenset[str] = frozenset(Scope)
    agent_pin: str | None = None
    user_pin: str | None = None
    project_pin: str | None = None
    # Who it is, for the audit log.
    actor: str = COMMAND_LINE
    # The person whose facts alone it may remove, as if it were pinned to them.
    owner: str | None = None
    # Those that it has found. A request asks for its agent and its person many times.
    known_agents: dict[str, Agent] = field(default_factory=dict, init=False, compare=False)
    known_people: dict[str, list[str]] = field(default_factory=dict, init=False, compare=False)
    # By agent and key: the one that an append names, as it was when its API key was read.
    named_threads: dict[tuple[str, str], sql.NamedThread] = field(
        default_factory=dict, init=False, compare=False
    )

    def require(self, *any_of: str) -> None:
        if self.scopes.isdisjoint(any_of):
            raise Forbidden(f"This key lacks the {' or '.join(any_of)} scope.")

    def require_whole_agent(self) -> None:
        if self._pins():
            raise Forbidden("A key pinned to a person or a project cannot change a whole agent.")

    def agent_name(self, name: str) -> str:
        return _within_pin(limits.clean_agent_name(name), self.agent_pin, "agent") or name

    def user(self, named: Any) -> str | None:
        """The person that a request acts for."""
        user = limits.optional_user(named)
        if user and self.user_pin and not self.is_same_person(self.user_pin, user):
            raise NotFound("No such person.")
        return user or self.user_pin

    def ids_of(self, user: str) -> list[str]:
        """This id first, and then those that aliases link it to."""
        if user not in self.known_people:
            self.known_people[user] = sql.ids_of_person(self.integration.pk, user)
        return self.known_people[user]

    def is_same_person(self, user: str, other: str | None) -> bool:
        return user == other or other in self.ids_of(user)

    def on_behalf_of(self, named: Any) -> "Access":
        return replace(self, owner=self.user(named))

    def whole_person(self, named: Any, agent: str | None) -> str:
        """A person, all of whose data with this agent, or with all, lies within reach."""
        user = self.user(named)
        if agent:
            self.agent_name(agent)  # refuses one outside the pin
        misses_agents = bool(self.agent_pin) and not agent
        if user is None or self.project_pin or misses_agents:
            raise NotFound("No such person.")
        return user

    @property
    def reaches_projects(self) -> bool:
        return bool(self.project_pin or not self.user_pin)

    def project(self, named: Any) -> str | None:
        project = limits.optional_identifier(named, "project")
        if project and not self.reaches_projects:
            raise NotFound("No such project.")
        return _within_pin(project, self.project_pin, "project")

    def agents(self) -> QuerySet[Agent]:
        agents = Agent.objects.filter(integration=self.integration)
        if self.agent_pin:
            agents = agents.filter(name=self.agent_pin)
        if pins := self._pins():
            agents = agents.filter(
                Q(pk__in=Thread.objects.filter(**pins).values("agent"))
                | Q(pk__in=Fact.objects.filter(**pins).values("agent"))
            )
        return agents

    def threads(self, agent: str) -> QuerySet[Thread]:
        return self._owned(Thread.objects.visible(), agent).filter(**self._pins())

    def thread(self, agent: str, key: str) -> Thread:
        if found := self.find_thread(agent, key):
            return found
        raise NotFound("No such thread.")

    def find_thread(self, agent: str, key: Any) -> Thread | None:
        key, owner = limits.clean_thread_key(key), self.agent(agent)
        found = sql.find_thread(owner, key) if owner else None
        if owner is None or found is None:
            return None
        found.agent = owner
        return found if self.reaches(found) else None

    def reaches(self, thread: Thread) -> bool:
        if self.user_pin and not self.is_same_person(self.user_pin, thread.user):
            return False
        return self.project_pin in (None, thread.project)

    def agent(self, name: str) -> Agent | None:
        if name not in self.known_agents:
            named = Agent.objects.filter(integration=self.integration, name=self.agent_name(name))
            if found := named.first():
                self.known_agents[name] = found
        return self.known_agents.get(name)

    def facts(self, agent: str) -> FactQuerySet:
        """The agent's own, and all those in the buckets that its scope shares."""
        found = self.agent(agent)
        if found is None:
            return Fact.objects.none()
        own = Q(agent=found, **self._pins())
        if not self.reaches_projects:
            own &= Q(bucket__project=None)
        return Fact.objects.filter(own | self._in_shared_buckets(found))

    def own_facts(self, agent: str) -> FactQuerySet:
        """Those that it may remove. A pinned key also reads shared facts that are not."""
        return self.facts(agent).filter(**self._own())

    def own_statements(self) -> StatementQuerySet[Statement]:
        """A shared bucket shares facts, and never the words that they came from."""
        return Statement.objects.filter(integration=self.integration, **self._own())

    def sources(self) -> StatementQuerySet[Statement]:
        return self.own_statements().filter(thread__isnull=False)

    def buckets(self, agent: str) -> BucketQuerySet:
        found = self.agent(agent)
        if found is None:
            return Bucket.objects.none()
        reached = Q(Exists(self.facts(agent).filter(bucket=OuterRef("pk"))))
        if not self.project_pin:
            reached |= Q(agent=found, **self._pins())
        if (shared := self._shared_buckets(found)) is not None:
            reached |= Q(pk__in=shared)
        buckets = Bucket.objects.filter(reached, integration=self.integration)
        return buckets.visible()

    def people(self, agent: str) -> QuerySet[Bucket]:
        """Everyone's private bucket: whoever has a thread or a fact with the agent has one."""
        buckets = self._owned(Bucket.objects.all(), agent)
        return buckets.filter(scope=Agent.Scope.PERSON, **self._pins())

    def reads_core(self, bucket: Bucket) -> bool:
        """Of a bucket in reach. A person's core memory is not any one project's."""
        return not self.project_pin or bool(bucket.project or bucket.thread_id or self.user_pin)

    def digests(self, agent: str) -> QuerySet[Digest]:
        """A digest cannot be split, so a pinned key gets those whose every source it may read."""
        found = self.agent(agent)
        if found is None:
            return Digest.objects.none()
        own = Q(bucket__agent=found) if self.agent_pin or self._pins() else Q(agent=found)
        if self.project_pin:
            own = Q(pk__in=[])
        elif self.user_pin:
            own &= Q(bucket__user__in=self.ids_of(self.user_pin))
        return Digest.objects.filter(own | self._in_shared_buckets(found))

    def passages(self, agent: str) -> PassageQuerySet:
        found = self.agent(agent)
        if found is None:
            return Passage.objects.none()
        if not (self._pins() or self.agent_pin) and self._shared_buckets(found) is None:
            return _visible_passages().filter(agent=found)
        said = Q(agent=found, thread__isnull=False)
        said &= Q(**{f"thread__{name}": pin for name, pin in self._pins().items()})
        made = Q(fact__in=self.facts(agent)) | Q(digest__in=self.digests(agent))
        return _visible_passages().filter(said | made)

    def reach(self, agent: Agent | None) -> Hashable:
        """Where it is equal, `passages` or, for no agent, `every_agents_passages` is the same."""
        users = tuple(self.ids_of(self.user_pin)) if self.user_pin else ()
        pins = (self.agent_pin, self.project_pin, users)
        return self.integration.pk, pins, agent and (agent.pk, agent.scope)

    def every_agents_passages(self) -> PassageQuerySet:
        if self._pins() or self.agent_pin:
            return Passage.objects.none()
        return _visible_passages().filter(agent__in=self.agents())

    def _in_shared_buckets(self, agent: Agent) -> Q:
        shared = self._shared_buckets(agent)
        return Q() if shared is None else Q(bucket__in=shared)

    def _shared_buckets(self, agent: Agent) -> QuerySet[Bucket] | None:
        """The buckets of the agent's present scope, if they may hold what others wrote."""
        if agent.scope == Agent.Scope.PERSON:
            return None
        buckets = Bucket.objects.filter(integration=self.integration, scope=agent.scope)
        match agent.scope:
            case Agent.Scope.PERSON_ALL_AGENTS if not self.project_pin:
                return buckets.filter(**self._pins())
            case Agent.Scope.PROJECT if self.project_pin:
                return buckets.filter(project=self.project_pin)
            case Agent.Scope.PROJECT if not self.user_pin:
                return buckets
            case Agent.Scope.AGENT if not self.project_pin:
                return buckets.filter(agent=agent)
            case Agent.Scope.INTEGRATION if not self.project_pin:
                return buckets
        return None

    def erasures(self) -> QuerySet[Erasure]:
        users = self.ids_of(self.user_pin) if self.user_pin else []
        pins: dict[str, list[Any]] = {
            "agent": [self.agent_pin],
            "user": users,
            "project": [self.project_pin],
        }
        hashes = {
            f"{kind}_hash__in": [keyed_hash(self.integration, kind, pin) for pin in pinned if pin]
            for kind, pinned in pins.items()
            if any(pinned)
        }
        return Erasure.objects.filter(integration=self.integration, **hashes)

    def recalls(self, agent: str) -> LoggedRecallQuerySet:
        logged = LoggedRecall.objects.filter(integration=self.integration, **self._pins())
        return logged.filter(agent=self.agent_name(agent), expires_at__gt=timezone.now())

    def aliases(self) -> QuerySet[Alias]:
        if self.user_pin:
            raise Forbidden("A key pinned to a person cannot list, make or undo links.")
        pins = {"agent": self.agent_pin, "project": self.project_pin}
        made_with = {name: pin for name, pin in pins.items() if pin}
        return Alias.objects.filter(integration=self.integration, **made_with)

    def _pins(self) -> dict[str, Any]:
        """As lookups."""
        pins = {
            "user__in": self.user_pin and self.ids_of(self.user_pin),
            "project": self.project_pin,
        }
        return {name: pin for name, pin in pins.items() if pin}

    def _own(self) -> dict[str, Any]:
        more = {"agent__name": self.agent_pin, "user__in": self.owner and self.ids_of(self.owner)}
        return self._pins() | {name: value for name, value in more.items() if value}

    def _owned(self, rows: QuerySet[M], agent: str) -> QuerySet[M]:
        # A literal id, where a join would do, lets Postgres read the agent's indexes in order.
        found = self.agent(agent)
        return rows.filter(agent=found) if found else rows.none()


@cache
def _visible_passages() -> PassageQuerySet:
    """Built once, since every search and recall starts from it."""
    return Passage.objects.visible()


def _within_pin(named: str | None, pin: str | None, noun: str) -> str | None:
    if pin and named not in (None, pin):
        raise NotFound(f"No such {noun}.")
    return pin or named


def one(rows: QuerySet[M], noun: str, **lookup: Any) -> M:
    try:
        return rows.filter(**lookup)[0]
    except (IndexError, ValidationError, ValueError):  # the last two: not an id at all
        raise NotFound(f"No such {noun}.") from None


def key_access(key: ApiKey) -> Access:
    return Access(
        key.integration,
        frozenset(key.scopes),
        key.agent,
        key.user,
        key.project,
        f"key {key.prefix}",
    )


def operator_accesses(operator: User) -> list[Access]:
    """One for each integration in which the operator has a role, by name."""
    return [
        Access(integration, ROLE_SCOPES[role], actor=operator.username)
        for integration, role in sql.roles_by_integration(operator.pk)
    ]
