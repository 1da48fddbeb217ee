"""The comparer's network, and its training on pairs of statements."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents_memory.common.own_words import own_words
from agents_memory.facts.distillers.claim import Claim, Exchange, Utterance
from agents_memory.facts.distillers.local import LocalDistiller
from agents_memory.facts.distillers.local.compared import MEANINGS, VECTOR_PARTS, Compared
from agents_memory.facts.distillers.local.comparison import (
    KINDS,
    nearness,
    word_features,
)
from agents_memory.facts.distillers.local.encoding import DIMENSIONS
from agents_memory.facts.distillers.local.tagger import HIDDEN_WIDTH, Flag, TaggedSpan
from agents_memory.facts.distillers.relations import RELATIONS
from benchmarks.training.examples import sentence_lines, turns_of
from benchmarks.training.fitting import fit
from benchmarks.training.markup import LabelledFact, LabelledPerson
from benchmarks.training.pairs import as_note, labelled_kinds

NOW = datetime(2026, 1, 5, tzinfo=UTC)
EPOCHS, BATCH = 8, 128
PROJECTED, WIDTH = 48, 256
# Of the pairs that repeat or replace, so many are also shown as an agent would have written them.
NOTE_SHARE = 0.2
STRANGERS_TRIED = 30


class Pair(NamedTuple):
    earlier: Compared
    later: Compared
    kind: str


class Stated(NamedTuple):
    label: LabelledFact
    compared: Compared
    turn: int
    is_assistant: bool


class ComparerNetwork(nn.Module):  # type: ignore[misc]
    def __init__(self, word_feature_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.3)
        self.meaning = nn.Linear(DIMENSIONS, PROJECTED)
        self.hidden = nn.Linear(HIDDEN_WIDTH, PROJECTED * 2)
        self.relation = nn.Linear(len(RELATIONS), PROJECTED // 2)
        learned = MEANINGS * PROJECTED + 8 * PROJECTED + 3 * (PROJECTED // 2)
        measured = MEANINGS**2 + 2 + 2 * len(Flag) + word_feature_count
        self.learned = nn.Linear(learned, WIDTH)
        self.measured = nn.Linear(measured, WIDTH)
        self.verdict = nn.Sequential(
            nn.GELU(), nn.Dropout(0.2), nn.Linear(WIDTH, 96), nn.GELU(), nn.Linear(96, len(KINDS))
        )

    def scores(self, earlier: Tensor, later: Tensor, words: Tensor) -> Tensor:
        old_meanings, old_hidden, old_relation, old_flags = earlier.split(VECTOR_PARTS, dim=1)
        new_meanings, new_hidden, new_relation, new_flags = later.split(VECTOR_PARTS, dim=1)
        old_meanings = old_meanings.reshape(-1, MEANINGS, DIMENSIONS)
        new_meanings = new_meanings.reshape(-1, MEANINGS, DIMENSIONS)
        measured = [
            4 * (old_meanings @ new_meanings.transpose(1, 2)).flatten(1),
            3 * functional.cosine_similarity(old_hidden, new_hidden)[:, None],
            3 * (old_relation * new_relation).sum(dim=1, keepdim=True),
            # The tagger is surer of these in its own training text than it will be later.
            self.dropout(old_flags),
            self.dropout(new_flags),
            words,
        ]
        old, new = (self.meaning(self.dropout(m * 14)) for m in (old_meanings, new_meanings))
        learned = [(old * new).flatten(1)]
        old, new = (self.hidden(self.dropout(each)) for each in (old_hidden, new_hidden))
        learned += [old, new, old * new, (old - new).abs()]
        old, new = (self.relation(3 * each) for each in (old_relation, new_relation))
        learned += [old, new, old * new]
        return self.verdict(
            self.measured(torch.cat(measured, dim=1))
            + self.learned(self.dropout(torch.cat(learned, dim=1)))
        )

    def forward(self, earlier: Tensor, later: Tensor, words: Tensor) -> Tensor:
        return self.scores(earlier, later, words).softmax(dim=1)


def statements_of(person: LabelledPerson, distiller: LocalDistiller) -> list[Stated]:
    """Each labelled fact, as the distiller would have stored it had it found the same words."""
    stated = []
    places = [(t, seq) for t, thread in enumerate(person.threads) for seq in range(len(thread))]
    for number, (example, place) in enumerate(zip(turns_of(person), places, strict=True)):
        turn, is_assistant = example.turn, example.turn.role == "assistant"
        if not turn.facts:
            continue
        tagged = distiller.tag(own_words(turn.text), example.context, is_assistant=is_assistant)
        if tagged is None:
            continue
        utterance = Utterance(turn.text, NOW, example.context, is_assistant)
        for fact in turn.facts:
            spans = enumerate(tagged.turn.words)
            words = [n for n, (start, stop) in spans if stop > fact.start and start < fact.stop]
            span = TaggedSpan(tagged, range(words[0], words[-1] + 1)) if words else None
            claims = list(distiller.claims_of(span, utterance)) if span else []
            if len(claims) == 1:  # a list's label does not say which item is meant
                stated.append(Stated(fact, _compared(claims[0], place), number, is_assistant))
    return stated


def labelled_pairs(stated: list[Stated]) -> Iterator[Pair]:
    """Of one person."""
    for a, b, kind in labelled_kinds([(each.label, each.turn) for each in stated]):
        yield Pair(stated[a].compared, stated[b].compared, kind)


def stranger_pairs(stated: list[Stated], chance: random.Random) -> Iterator[Pair]:
    """A long history holds many facts that only look related, and no one person here has many."""
    persons = [each for each in stated if not each.is_assistant]
    for later in persons:
        if later.label.replaces or chance.random() < 0.3:
            tried = chance.sample(persons, STRANGERS_TRIED)
            unrelated = [e.compared for e in tried if e.label.relation != later.label.relation]
            nearest = unrelated[int(nearness(later.compared, unrelated).argmax())]
            yield Pair(_unplaced(nearest), later.compared, "coexists")


def sentence_pairs(distiller: LocalDistiller) -> Iterator[Pair]:
    for name, kind in [("replacing", "replaces"), ("coexisting", "coexists")]:
        for line in sentence_lines(name):
            earlier, later = (compared_claims(text, distiller) for text in line.split(" | ", 1))
            if earlier and later:
                yield Pair(earlier[0], later[int(nearness(earlier[0], later).argmax())], kind)


def note_pairs(
    pairs: list[Pair], distiller: LocalDistiller, chance: random.Random
) -> Iterator[Pair]:
    """With one side in the third person, as agents and earlier releases write facts."""
    for pair in pairs:
        if chance.random() < (NOTE_SHARE / 3 if pair.kind == "coexists" else NOTE_SHARE):
            side = chance.choice(["earlier", "earlier", "later"])
            text = as_note(getattr(pair, side).text, chance)
            traits, vector = distiller.describe(text)
            if vector:
                note = Compared(text, traits, vector)
                yield (
                    pair._replace(earlier=note) if side == "earlier" else pair._replace(later=note)
                )


def compared_claims(text: str, distiller: LocalDistiller) -> list[Compared]:
    (claims,) = distiller.distil(Exchange([Utterance(text, NOW)]))
    return [_compared(claim, None) for claim in claims]


def train_comparer(pairs: list[Pair], chance: random.Random) -> ComparerNetwork:
    words = torch.tensor([word_features(earlier, later) for earlier, later, _ in pairs]).float()
    labels = torch.tensor([KINDS.index(pair.kind) for pair in pairs])
    network = ComparerNetwork(words.shape[1])

    def loss(rows: list[int]) -> Tensor:
        earlier, later = (
            torch.from_numpy(np.stack([pairs[row][side].numbers for row in rows]))  # type: ignore[union-attr]
            for side in (0, 1)
        )
        return functional.cross_entropy(
            network.scores(earlier, later, words[rows]).float(), labels[rows]
        )

    orders = [chance.sample(range(len(pairs)), len(pairs)) for _ in range(EPOCHS)]
    epochs = [[rows[n : n + BATCH] for n in range(0, len(rows), BATCH)] for rows in orders]
    fit({network: 3e-3}, epochs, loss)
    return network


def _compared(claim: Claim, place: tuple[int, int] | None) -> Compared:
    return Compared(
        claim.text, claim.traits, claim.vector or b"", claim.retracts, place, claim.quote
    )


def _unplaced(compared: Compared) -> Compared:
    return replace(compared, place=None)
