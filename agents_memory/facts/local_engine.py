"""Makes and links statements with the built-in networks."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from agents_memory.facts.distillers.claim import Claim, Exchange, Traits
from agents_memory.facts.distillers.local import LocalDistiller, weights_file
from agents_memory.facts.distillers.local.compared import Compared
from agents_memory.facts.distillers.local.comparison import Comparer, nearness
from agents_memory.facts.peers import (
    Comparison,
    PeerGroup,
    by_wording,
    in_order,
    link,
    nearest_in_time,
    peers_of,
)
from agents_memory.models import Statement, StatementLink
from agents_memory.search.background import background_threads
from agents_memory.search.provider import distillers_embedder, distillers_model

# The comparer is asked about only so many of the nearest wordings.
MOST_COMPARED = 24
_NOT_IN_ITS_TEXT = ("tentative", "slot", "former", "is_item")


class _Pair(NamedTuple):
    """Each holds the earlier and then the later."""

    statements: tuple[Statement, Statement]
    compared: tuple[Compared, Compared]


@dataclass
class LocalEngine:
    distiller: LocalDistiller
    comparer: Comparer
    threads: Executor
    jobs_ahead: int = 16

    @classmethod
    def load(cls) -> "LocalEngine":
        model = distillers_model()
        distiller = LocalDistiller(distillers_embedder(), model)
        comparer = Comparer(weights_file(model, "comparer"), distiller.reader)
        return cls(distiller, comparer, background_threads("distil"))

    def distil(self, exchange: Exchange) -> list[list[Claim]]:
        return self.distiller.distil(exchange)

    def prepare(self, statements: list[Statement]) -> None:
        """Their peers may lack vectors from these weights."""
        for group in PeerGroup.of(statements):
            peers = peers_of(group.statements[0])
            if peers.exclude(traits__contains={"weights": self.distiller.weights}).exists():
                self._save_new_vectors(group.load(peers))

    def link_new(self, statements: list[Statement]) -> list[StatementLink]:
        distinct = {
            (pair.statements[0].pk, pair.statements[1].pk): pair
            for _, pairs in self._pairs(statements)
            for pair in pairs
        }
        return self._links(list(distinct.values()))

    def comparisons(self, statements: list[Statement]) -> Iterator[Comparison]:
        return ((each, partial(self._links, pairs)) for each, pairs in self._pairs(statements))

    def _pairs(self, statements: list[Statement]) -> Iterator[tuple[Statement, list[_Pair]]]:
        for group in PeerGroup.of(statements):
            members = [*group.statements, *group.peers]
            self._save_new_vectors(members)
            compared = {each.pk: _compared(each) for each in members}
            for statement in group.statements:
                ordered = (in_order(statement, n) for n in _nearest(statement, group, compared))
                pairs = [_Pair((a, b), (compared[a.pk], compared[b.pk])) for a, b in ordered]
                yield statement, pairs

    def _links(self, pairs: list[_Pair]) -> list[StatementLink]:
        verdicts = self.comparer.compare([pair.compared for pair in pairs])
        links = []
        for pair, verdict in zip(pairs, verdicts, strict=True):
            links += link(*pair.statements, verdict)
        return links

    def _save_new_vectors(self, statements: list[Statement]) -> None:
        """For those that an agent, an LLM or other weights made."""
        for statement in statements:
            if statement.traits.get("weights") == self.distiller.weights:
                continue
            traits, statement.vector = self.distiller.describe(_wording(statement))
            kept = {name: statement.traits.get(name) for name in _NOT_IN_ITS_TEXT}
            statement.traits = traits.model_dump(exclude_defaults=True)
            statement.traits |= {name: value for name, value in kept.items() if value}
            stored = Statement.objects.filter(pk=statement.pk)
            stored.update(traits=statement.traits, vector=statement.vector)


def _compared(statement: Statement) -> Compared:
    seq = getattr(statement, "seq", None)
    return Compared(
        _wording(statement),
        Traits.model_validate(statement.traits),
        bytes(statement.vector or b""),
        statement.retracts,
        (statement.thread_id, seq) if statement.thread_id and seq else None,
        statement.quote,
    )


def _nearest(
    statement: Statement, group: PeerGroup, compared: dict[int, Compared]
) -> list[Statement]:
    own = compared[statement.pk]
    peers = group.comparable_with(statement)
    wordings = by_wording(peer for peer in peers if own.vector and compared[peer.pk].vector)
    if len(wordings) > MOST_COMPARED:
        near = nearness(own, [compared[alike[0].pk] for alike in wordings])
        wordings = [wordings[index] for index in np.argsort(-near)[:MOST_COMPARED]]
    return nearest_in_time(statement, wordings)


def _wording(statement: Statement) -> str:
    if statement.name:
        return f"{statement.name.replace('_', ' ')}: {statement.text}"
    return statement.text.removeprefix(f"{statement.speaker}: ")
