"""Entities and the relations between them, read off a set of facts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from agents_memory.models import Fact

# More than this is a hairball. The rest are reached by opening a node, or by name.
MOST_NODES = 40


@dataclass
class Entity:
    key: str
    name: str
    facts: list[UUID]
    owner: str = ""

    @property
    def label(self) -> str:
        """Beside its owner's node, "mei@example.com's sister" needs only "sister"."""
        return self.name.removeprefix(self.owner)


@dataclass
class Link:
    source: str
    target: str
    relation: str


class Graph:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self.entities: dict[str, Entity] = {}
        self._relations: dict[tuple[str, str], str] = {}
        self._neighbours: dict[str, Counter[str]] = defaultdict(Counter)
        for fact in facts:
            if fact.subject and set(fact.entities) - {fact.subject}:
                self._add(fact, fact.subject)

    def _add(self, fact: Fact, subject: str) -> None:
        names = {name.casefold(): name for name in [*fact.entities, subject]}
        for key, name in names.items():
            self.entities.setdefault(key, Entity(key, name, [])).facts.append(fact.pk)
            self._link(subject.casefold(), key, fact.relation or "")
        # "Mei's sister" hangs from Mei.
        if fact.user and subject.startswith(owner := f"{fact.user}'s "):
            self.entities.setdefault(
                fact.user.casefold(), Entity(fact.user.casefold(), fact.user, [])
            )
            self._link(fact.user.casefold(), subject.casefold(), "has")
            self.entities[subject.casefold()].owner = owner

    def _link(self, source: str, target: str, relation: str) -> None:
        if source != target:
            self._relations.setdefault((source, target), relation)
            self._neighbours[source][target] += 1
            self._neighbours[target][source] += 1

    def by_weight(self) -> list[Entity]:
        return sorted(self.entities.values(), key=lambda entity: -len(entity.facts))

    def around(self, focus: str | None) -> tuple[list[Entity], list[Link]]:
        """The weightiest entities, grown outwards so that none is drawn without a link."""
        weight = {key: len(entity.facts) for key, entity in self.entities.items()}
        shown: dict[str, None] = {}
        reach = {focus: 0} if focus in self.entities else {}
        while len(shown) < min(MOST_NODES, len(weight)) and (reach or not (focus and shown)):
            pool = reach if focus and reach else [key for key in weight if key not in shown]
            # Near the focus first. With none, what is linked to the drawing wins a tie.
            key = min(
                pool, key=lambda k: (reach.get(k, 0) if focus else 0, -weight[k], k not in reach)
            )
            distance = reach.pop(key, 0)
            shown[key] = None
            neighbours = [k for k, _ in self._neighbours[key].most_common() if k not in shown]
            if neighbours and not focus and shown.keys().isdisjoint(self._neighbours[key]):
                shown[neighbours[0]] = None
                reach.pop(neighbours.pop(0), None)
            for neighbour in neighbours:
                reach.setdefault(neighbour, distance + 1)
        links = [
            Link(a, b, label)
            for (a, b), label in self._relations.items()
            if a in shown and b in shown
        ]
        return [self.entities[key] for key in shown], links
