"""Works out what forgetting a fact touches. The dialog shows it, and forget.py carries it out."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from agents_memory.core_memory.blocks import Block
from agents_memory.facts.across_buckets import replaced_across_buckets
from agents_memory.facts.history import earlier_versions, later_versions, twins_of
from agents_memory.models import Bucket, Fact, Statement, Thread, Turn
from agents_memory.search.key_words import KeyWordsOfFacts, stems_in
from agents_memory.search.withheld import mentioning_turns
from agents_memory.search.words import telling_stems
from agents_memory.tenancy.access import Access

# The value of these is a place, a firm or a name, of which other things can be true as well.
_NAMING_RELATIONS = (
    *("home", "origin", "employer", "occupation", "education"),
    *("name", "family", "pet", "manager", "role"),
)
# How a written fact begins, if it begins with its person: "The user", or a name.
_SUBJECT = re.compile(
    r"(?:(?:The )?(?:[Uu]ser|[Cc]ustomer)\b"
    r"|(?!Sister|Brother|M[ou]m|Dad|Wife|Husband|Son|Daughter)[A-Z][a-z]*(?= \w+s\b))?"
)
_NAMES_A_PLACE = re.compile(r"\b(?:in|at|from|near|for|called|named) [A-Z]")


@dataclass
class _Wording:
    stems: set[str]
    # Those with which a written fact names its person.
    subject: set[str]

    @classmethod
    def of(cls, fact: Fact) -> "_Wording":
        named = _SUBJECT.match(fact.text) if fact.origin == Fact.Origin.AGENT else None
        return cls(telling_stems(fact.text[:1000]), telling_stems(named[0]) if named else set())

    def is_like(self, other: "_Wording") -> bool:
        if self.stems.isdisjoint(other.stems):
            return False
        subject = self.subject | other.subject
        return bool(own := self.stems - subject) and own == other.stems - subject


@dataclass
class Forgetting:
    access: Access
    agent: str
    fact: Fact
    # The ids of turns that mention it, and that somebody has chosen not to withhold.
    spared: Collection[int] = ()
    # More facts of the same bucket, person and origin, which go with it.
    alongside: Sequence[Fact] = ()

    @classmethod
    def of_many(cls, access: Access, agent: str, facts: Iterable[Fact]) -> list["Forgetting"]:
        """As few as cover them, since each reads all of its person's facts."""
        alike = defaultdict(list)
        for fact in facts:
            alike[fact.bucket_id, fact.user, fact.origin].append(fact)
        return [cls(access, agent, first, alongside=rest) for first, *rest in alike.values()]

    @cached_property
    def versions(self) -> list[Fact]:
        """It, its twins and the earlier versions of each. Latest first."""
        same = [*self._chosen, *twins_of(self._chosen, self._own), *self._rewordings()]
        same += self._own.filter(
            pk__in=[pk for fact in same for pk in replaced_across_buckets(fact)]
        )
        lineage = [*(fact.pk for fact in same), *earlier_versions(*same)]
        return list(self._own.filter(pk__in=lineage).order_by(*Fact.LATEST_FIRST))

    @cached_property
    def source_turns(self) -> set[int]:
        return set(self._sources.exclude(turn=None).values_list("turn", flat=True))

    @cached_property
    def turns(self) -> set[int]:
        """All that are to be withheld."""
        return (self.source_turns | mentioning_turns(self.key_words)).difference(self.spared)

    @cached_property
    def retellings(self) -> dict[Fact, int]:
        """The facts from those turns that would go on telling it, each with one such turn."""
        said = (
            self.access.sources()
            .affirming()
            .filter(
                turn__in=self.turns, bucket=self.fact.bucket_id, origin=Statement.Origin.DISTILLED
            )
        )
        turn_of = dict(said.values_list("fact", "turn"))
        stay = [*(each.pk for each in self.versions), *later_versions(*self._chosen)]
        others = self._own.filter(pk__in=turn_of, user=self.fact.user).exclude(pk__in=stay)
        return {other: turn_of[other.pk] for other in others if self._is_told_by(other)}

    @property
    def leaving(self) -> list[Fact]:
        return [*self.versions, *self.retellings]

    @cached_property
    def copies(self) -> list[Fact]:
        """The person's other facts that tell it too, in any bucket of any agent in reach."""
        if not self.fact.user:
            return []
        settled = [*(each.pk for each in self.leaving), *later_versions(*self._chosen)]
        found: list[Fact] = []
        for agent in self.access.agents():
            theirs = self.access.own_facts(agent.name).filter(
                user__in=self.access.ids_of(self.fact.user), agent=agent
            )
            others = theirs.exclude(pk__in=settled).select_related("agent", "bucket")
            found += filter(self._is_told_by, others)
        return found

    def core_sections(self) -> list[tuple[Bucket, str]]:
        """Those of the person's core memory that give it away. Only an edit takes it out."""
        ids = self.access.ids_of(self.fact.user) if self.fact.user else []
        buckets = self.access.buckets(self.agent).filter(
            Q(user__in=ids) | Q(pk=self.fact.bucket_id)
        )
        return [
            (bucket, name)
            for bucket in buckets
            for name, text in Block(self.fact.agent, bucket).sections.items()
            if self.is_given_away_by(text)
        ]

    def _rewordings(self) -> list[Fact]:
        """An agent writes "Al takes lithium" where the person said "I take lithium"."""
        chosen = [_Wording.of(fact) for fact in self._chosen]
        beside = self._own.filter(bucket=self.fact.bucket_id, user=self.fact.user, closed_at=None)
        others = beside.exclude(origin=self.fact.origin)
        return [other for other in others if any(map(_Wording.of(other).is_like, chosen))]

    def threads(self) -> QuerySet[Thread]:
        holding = Turn.objects.filter(pk__in=self.turns).values_list("thread", flat=True)
        return Thread.objects.filter(
            pk__in={*holding, *self._sources.values_list("thread", flat=True)}
        )

    @property
    def key_stems(self) -> set[str]:
        sets = (
            stems for each in self.key_words.of.values() for stems in each.parts or [each.whole]
        )
        return {stem for stems in sets for stem in stems}

    def is_given_away_by(self, text: str) -> bool:
        return self.key_words.are_in(text)

    def _is_told_by(self, other: Fact) -> bool:
        stems = stems_in(other.text)
        return any(
            _tells(other, fact, has_all=self.key_words.of[fact].are_all_among(stems))
            for fact in self.key_words.given_away_by(stems)
        )

    @cached_property
    def key_words(self) -> KeyWordsOfFacts:
        return KeyWordsOfFacts(self.versions)

    @property
    def _chosen(self) -> list[Fact]:
        return [self.fact, *self.alongside]

    @property
    def _own(self) -> QuerySet[Fact]:
        return self.access.own_facts(self.agent)

    @property
    def _sources(self) -> QuerySet[Statement]:
        return self.access.sources().filter(fact__in=self.versions)


def _tells(other: Fact, fact: Fact, *, has_all: bool) -> bool:
    """`other` has words that give the fact away, and may have all of its words."""
    # "I've changed your address to Leeds" would go on telling where they live.
    if other.is_assistants:
        return not fact.is_assistants
    if fact.is_assistants or _is_of_somebody_else(other, fact):
        return False
    # "I work at Leeds Infirmary" would not.
    is_a_name = fact.relation in _NAMING_RELATIONS or _NAMES_A_PLACE.search(fact.text)
    is_alike = other.relation is not None and other.relation == fact.relation
    return has_all or is_alike or not is_a_name


def _is_of_somebody_else(other: Fact, fact: Fact) -> bool:
    """A fact that an agent wrote names no subject, and is taken to be about its person."""
    subjects = {
        None if each.subject in (each.user, "the person") else each.subject
        for each in (fact, other)
    }
    return len(subjects) > 1 and other.subject is not None
