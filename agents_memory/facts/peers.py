"""Finds the statements that a statement may repeat or replace, or be repeated or replaced by."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from django.db.models import F, Q, QuerySet
from django.utils.functional import cached_property

from agents_memory.facts.distillers.claim import Verdict
from agents_memory.facts.distillers.relations import OF_THE_ASSISTANT
from agents_memory.facts.statements import persons_chain
from agents_memory.models import Statement, StatementLink
from agents_memory.tenancy import sql
from agents_memory.tenancy.buckets import buckets_beside, with_linked_buckets

# In a longer history, only so many of the latest, and as many again of the same relations.
MOST_PEERS = 1000
MOST_ALIKE = 10
AGENT = Statement.Origin.AGENT
# A statement, and the work that finds its links, which touches no table.
Comparison = tuple[Statement, Callable[[], list[StatementLink]]]


def peers_of(statement: Statement) -> QuerySet[Statement]:
    peers = _peers_in_its_scope(statement)
    if statement.user and (beside := buckets_beside(statement.bucket, statement.user)):
        ids = sql.ids_of_person(statement.integration_id, statement.user)
        theirs = Statement.objects.filter(fact__bucket__in=beside, fact__user__in=ids, user__in=ids)
        if statement.origin == AGENT or statement.relation in OF_THE_ASSISTANT:
            theirs = theirs.exclude(origin=AGENT)
        of_the_assistant = Q(relation__in=OF_THE_ASSISTANT)
        is_assistants = statement.relation in OF_THE_ASSISTANT
        theirs = theirs.filter(of_the_assistant if is_assistants else ~of_the_assistant)
        # A union, since each half has an index of its own.
        both = peers.order_by().values("pk").union(theirs.order_by().values("pk"))
        return Statement.objects.filter(pk__in=both)
    return peers


def _peers_in_its_scope(statement: Statement) -> QuerySet[Statement]:
    bucket, user = statement.bucket, statement.user
    statements = Statement.objects.filter(bucket__in=with_linked_buckets(bucket))
    if statement.origin == AGENT:
        if not bucket.is_shared:
            return statements.filter(chain=persons_chain(bucket, user))
        chains = [persons_chain(bucket, user), persons_chain(bucket, None)]
        return statements.filter(chain__in=chains, user=user) if user else statements.none()
    own_chain = Q(chain=statement.chain)
    if statement.relation in OF_THE_ASSISTANT or (bucket.is_shared and not user):
        return statements.filter(own_chain)
    # Nobody's words replace what an agent wrote of somebody else, or for everyone.
    written = Q(origin=AGENT, user=user) if bucket.is_shared else Q(origin=AGENT)
    return statements.filter(own_chain | written)


@dataclass
class PeerGroup:
    """Statements that have the same peers."""

    statements: list[Statement]

    @classmethod
    def of(cls, statements: Iterable[Statement]) -> list["PeerGroup"]:
        groups = defaultdict(list)
        for each in statements:
            groups[each.bucket_id, each.user, each.origin == AGENT or each.chain].append(each)
        return list(map(cls, groups.values()))

    @cached_property
    def peers(self) -> list[Statement]:
        """Latest first."""
        return self.load(peers_of(self.statements[0]))

    def load(self, peers: QuerySet[Statement]) -> list[Statement]:
        peers = peers.annotate(seq=F("turn__seq")).defer("entities").reverse()
        found: list[Statement] = list(peers[:MOST_PEERS])
        if len(found) == MOST_PEERS:
            alike = peers.filter(relation__in={each.relation for each in self.statements})
            found += alike.filter(at__lt=found[-1].at)[:MOST_PEERS]
        return found

    def comparable_with(self, statement: Statement) -> Iterator[Statement]:
        for peer in self.peers:
            # What is said in one turn is meant to hold together.
            is_same_turn = peer.turn_id is not None and peer.turn_id == statement.turn_id
            if peer.pk == statement.pk or is_same_turn:
                continue
            if self._have_one_speaker(statement, peer) and _is_within_reach(statement, peer):
                yield peer

    def _have_one_speaker(self, one: Statement, other: Statement) -> bool:
        if one.speaker is not None and other.speaker is not None:
            return one.speaker.casefold() == other.speaker.casefold()
        # A fact of an unknown speaker is the unnamed person's, or else the only speaker's.
        return not (one.speaker or other.speaker) or len(self._speakers) == 1

    @cached_property
    def _speakers(self) -> set[str]:
        named = (each.speaker for each in [*self.peers, *self.statements])
        return {name.casefold() for name in named if name is not None}


def _is_within_reach(one: Statement, other: Statement) -> bool:
    """A key that is pinned to a project must not close the facts of another."""
    for written, distilled in [(one, other), (other, one)]:
        if written.origin == AGENT and written.project not in (None, distilled.project):
            return False
    return True


def by_wording(peers: Iterable[Statement]) -> list[list[Statement]]:
    """A thing that was said very often takes one place among those that are compared."""
    by_text = defaultdict(list)
    for peer in peers:
        by_text[peer.text].append(peer)
    return list(by_text.values())


def nearest_in_time(statement: Statement, wordings: list[list[Statement]]) -> list[Statement]:
    """A few of each wording."""
    ordered = (sorted(alike, key=lambda peer: abs(peer.at - statement.at)) for alike in wordings)
    return [peer for alike in ordered for peer in alike[:MOST_ALIKE]]


def in_order(one: Statement, other: Statement) -> tuple[Statement, Statement]:
    """The earlier and the later, by the model's ordering."""
    earlier, later = sorted([one, other], key=lambda s: (s.at, s.turn_id is None, s.turn_id, s.pk))
    return earlier, later


def link(one: Statement, other: Statement, verdict: Verdict | None) -> list[StatementLink]:
    """The link that it calls for, if any. What an agent wrote stays a fact of its own."""
    if verdict is None or (verdict.kind == "repeats" and one.origin != other.origin):
        return []
    earlier, later = in_order(one, other)
    return [StatementLink(earlier=earlier, later=later, kind=verdict.kind, chance=verdict.chance)]
