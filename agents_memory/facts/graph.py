"""Entities and the relations between them, read off a set of facts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from agents_memory.models import Fact

# More than this is a hairball. The rest are reached by opening a node, or by name.
MOST_NODES = 40
# "mei's sister (Ana)" is both "mei's sister" and "Ana".
_NAMED_RELATIVE = re.compile(r"(?P<described>.+'s .+) \((?P<name>[^()]+)\)")
_PRONOUNS = {"he", "she", "it", "they", "him", "her", "his", "them", "their"}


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
        naming = [fact for fact in facts if fact.subject and fact.entities]
        self._aliases = _aliases(naming)
        for fact in naming:
            self._add(fact)

    def find(self, name: str) -> Entity | None:
        """By any of its names."""
        wanted = name.casefold()
        merged = (whole for (_, alias), whole in self._aliases.items() if alias == wanted)
        return self.entities.get(wanted) or self.entities.get(next(merged, "").casefold())

    def _add(self, fact: Fact) -> None:
        def whole(name: str) -> str:
            return self._aliases.get((fact.user, name.casefold()), name)

        subject = whole(fact.subject or "")
        if subject.casefold() in _PRONOUNS:
            subject = fact.user or subject
        names = {name.casefold(): name for name in [*map(whole, fact.entities), subject]}
        for key, name in names.items():
            self.entities.setdefault(key, Entity(key, name, [])).facts.append(fact.pk)
            self._link(subject.casefold(), key, fact.relation or "")
        # "Mei's sister" hangs from Mei, and so does whoever else she speaks of.
        if fact.user and subject != fact.user:
            user = fact.user.casefold()
            is_theirs = subject.startswith(owner := f"{fact.user}'s ")
            if is_theirs or len(names) == 1:
                self.entities.setdefault(user, Entity(user, fact.user, []))
                self._link(user, subject.casefold(), "has" if is_theirs else "mentions")
            if is_theirs:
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


def _aliases(facts: list[Fact]) -> dict[tuple[str | None, str], str]:
    """The node that each person's name for someone stands for. The facts are latest first."""
    nodes: dict[tuple[str | None, str], str] = {}
    names_of = defaultdict(set)
    for fact in facts:
        if found := _NAMED_RELATIVE.fullmatch(fact.subject or ""):
            node = nodes.setdefault((fact.user, found["name"].casefold()), found[0])
            nodes[fact.user, found[0].casefold()] = node
            names_of[fact.user, found["described"].casefold()].add(node)
    # With two sisters, "my sister" is neither.
    return nodes | {key: found.pop() for key, found in names_of.items() if len(found) == 1}
