"""Makes and links statements with the built-in networks."""

from collections.abc import Callable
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
    PeerGroup,
    by_wording,
    in_order,
    link,
    nearest_in_time,
    peers_of,
)
from agents_memory.jobs.rationing import Rationed
from agents_memory.models import Statement, StatementLink
from agents_memory.search.background import THREADS, background_threads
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
    most_seconds: float = 6

    @classmethod
    def load(cls) -> "LocalEngine":
        model = distillers_model()
        distiller = LocalDistiller(distillers_embedder(), model)
        comparer = Comparer(weights_file(model, "comparer"), distiller.reader)
        return cls(distiller, comparer, Rationed(background_threads("distil"), THREADS + 1))

    def distil(self, exchange: Exchange) -> list[list[Claim]]:
        return self.distiller.distil(exchange)

    def prepare(self, statements: list[Statement]) -> None:
        """Their peers may lack vectors from these weights."""
        for group in PeerGroup.of(statements):
            peers = peers_of(group.statements[0])
            if peers.exclude(traits__contains={"weights": self.distiller.weights}).exists():
                self._save_new_vectors(group.load(peers))

    def link_new(self, statements: list[Statement]) -> list[StatementLink]:
        return self._links(self._pairs(statements))

    def comparison(self, statement: Statement) -> Callable[[], list[StatementLink]]:
        return partial(self._links, self._pairs([statement]))

    def _pairs(self, statements: list[Statement]) -> list[_Pair]:
        pairs = {}
        for group in PeerGroup.of(statements):
            members = [*group.statements, *group.peers]
            self._save_new_vectors(members)
            compared = {each.pk: _compared(each) for each in members}
            for statement in group.statements:
                for peer in _nearest(statement, group, compared):
                    earlier, later = in_order(statement, peer)
                    both = compared[earlier.pk], compared[later.pk]
                    pairs[earlier.pk, later.pk] = _Pair((earlier, later), both)
        return list(pairs.values())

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
