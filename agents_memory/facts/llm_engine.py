"""Makes statements with an LLM, and links them: at once by relation, and later by asking it."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from agents_memory.common.llm import Llm
from agents_memory.facts.distillers.claim import Claim, Exchange, Verdict
from agents_memory.facts.distillers.llm import LlmDistiller
from agents_memory.facts.distillers.llm_comparison import compare_facts
from agents_memory.facts.peers import (
    Comparison,
    PeerGroup,
    by_wording,
    in_order,
    link,
    nearest_in_time,
)
from agents_memory.jobs.enqueue import enqueue_comparisons
from agents_memory.models import Passage, Statement, StatementLink
from agents_memory.search.corpus import EVERYTHING, Corpus
from agents_memory.search.ranker import Ranker
from agents_memory.search.words import telling_stems

MOST_SHOWN = 12
MOST_OF_ONE_RELATION = 6
# Of a value's wordings. Linking every version to every other would grow with their square.
MOST_LINKED = 50


@dataclass
class LlmEngine:
    llm: Llm
    threads: Executor
    jobs_ahead: int

    def distil(self, exchange: Exchange) -> list[list[Claim]]:
        return LlmDistiller(self.llm).distil(exchange)

    def prepare(self, statements: list[Statement]) -> None:
        """There is nothing to prepare."""

    def link_new(self, statements: list[Statement]) -> list[StatementLink]:
        links, to_compare = [], []
        for group in PeerGroup.of(statements):
            for statement in group.statements:
                peers = list(group.comparable_with(statement))
                verdicts = {peer: _by_relation(*in_order(statement, peer)) for peer in peers}
                related = [peer for peer in peers if verdicts[peer]]
                related.sort(key=lambda peer: abs(peer.at - statement.at))
                for peer in nearest_in_time(statement, by_wording(related)[:MOST_LINKED]):
                    links += link(statement, peer, verdicts[peer])
                if len(related) < len(peers):
                    to_compare.append(statement)
        enqueue_comparisons(to_compare)
        return links

    def comparisons(self, statements: list[Statement]) -> Iterator[Comparison]:
        return ((each, partial(self._ask, each, _nearest(each))) for each in statements)

    def _ask(self, statement: Statement, peers: list[Statement]) -> list[StatementLink]:
        if not peers:
            return []
        texts = [peer.text for peer in peers]
        verdicts = compare_facts(self.llm, statement.text, statement.quote, texts)
        links = []
        for peer, verdict in zip(peers, verdicts, strict=True):
            links += link(statement, peer, verdict)
        return links


def _by_relation(earlier: Statement, later: Statement) -> Verdict | None:
    """A relation that holds one value at a time needs no second opinion."""
    subjects = {(each.subject or "").casefold() for each in (earlier, later)}
    if earlier.relation is None or earlier.relation != later.relation or len(subjects) > 1:
        return None
    if telling_stems(earlier.value or earlier.text) == telling_stems(later.value or later.text):
        return Verdict("repeats" if earlier.retracts == later.retracts else "replaces")
    # "My friend" may be another friend each time.
    is_single = later.traits.get("slot") and "'s " not in (later.subject or "")
    return Verdict("replaces") if is_single and not earlier.retracts else None


def _nearest(statement: Statement) -> list[Statement]:
    """Outdated ones too, which count again if what replaced them is erased."""
    peers = list(PeerGroup([statement]).comparable_with(statement))
    if len(peers) > MOST_SHOWN:
        alike = [peer for peer in peers if peer.relation == statement.relation]
        peers = [*alike[:MOST_OF_ONE_RELATION], *_found_by_search(statement, peers), *peers]
    by_text: dict[str, Statement] = {}
    for peer in peers:
        by_text.setdefault(peer.text, peer)
    return list(by_text.values())[:MOST_SHOWN]


def _found_by_search(statement: Statement, peers: list[Statement]) -> list[Statement]:
    by_fact = {peer.fact_id: peer for peer in peers if peer.fact_id}
    passages = Passage.objects.filter(fact__in=list(by_fact))
    corpus = Corpus.read(passages, statement.integration_id, EVERYTHING)
    hits = Ranker(corpus, statement.text[:500]).rank(is_lenient=True).best(MOST_SHOWN)
    return [by_fact[hit.fact_id] for hit in hits if hit.fact_id]
