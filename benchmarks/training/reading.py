"""The English reader's network, and the pairs of facts that it learns to compare."""

import random
import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import torch
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from agents_memory.facts.distillers.local.comparison import KINDS
from agents_memory.facts.distillers.local.encoding import DIMENSIONS
from agents_memory.search.embedders import DEFAULT_MODEL
from agents_memory.search.words import telling_stems
from benchmarks.training.examples import Example, sentence_lines, turns_of
from benchmarks.training.markup import LabelledFact, LabelledPerson
from benchmarks.training.pairs import as_note, labelled_kinds

# Of the pairs that both hold, the share that an epoch sees: if they look alike, and if not.
ALIKE_SHARE, UNLIKE_SHARE = 0.75, 0.13
NOTE_SHARE = 0.12


class TextPair(NamedTuple):
    earlier: str
    later: str
    kind: str
    # The chance that an epoch sees it.
    share: float = 1


class ReaderNetwork(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(
            DEFAULT_MODEL,
            add_pooling_layer=False,
            attention_probs_dropout_prob=0.0,
            attn_implementation="eager",
        )
        # Words that the training text lacks must stay comparable with those that it has.
        self.bert.embeddings.requires_grad_(False)
        self.bert.encoder.layer[0].requires_grad_(False)
        self.verdict = nn.Linear(DIMENSIONS, len(KINDS))

    def read(self, tokens: list[Encoding]) -> Tensor:
        def padded(name: str) -> Tensor:
            rows = [torch.tensor(getattr(each, name)) for each in tokens]
            return nn.utils.rnn.pad_sequence(rows, batch_first=True)

        return self._vectors(padded("ids"), padded("type_ids"), padded("attention_mask"))

    def forward(self, ids: Tensor, types: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self._vectors(ids, types, None)
        return vectors, self.verdict(vectors[:, 0]).softmax(dim=1)

    def pair_loss(self, pairs: list[tuple[Encoding, str]]) -> Tensor:
        scores = self.verdict(self.read([tokens for tokens, _ in pairs])[:, 0]).float()
        kinds = torch.tensor([KINDS.index(kind) for _, kind in pairs])
        return functional.cross_entropy(scores, kinds, label_smoothing=0.02)

    def _vectors(self, ids: Tensor, types: Tensor, is_token: Tensor | None) -> Tensor:
        vectors = self.bert.embeddings(input_ids=ids, token_type_ids=types)
        mask = None if is_token is None else (is_token[:, None, None] - 1) * 1e4
        for layer in self.bert.encoder.layer:
            vectors = layer(vectors, attention_mask=mask)
        return vectors


def text_pairs(people: list[LabelledPerson], personas: list[list[str]]) -> Iterator[TextPair]:
    for person in people:
        yield from _pairs_of(person)
    for name, kind in [("replacing", "replaces"), ("coexisting", "coexists")]:
        for line in sentence_lines(name):
            earlier, later = line.split(" | ", 1)
            yield TextPair(earlier.rstrip("."), later.rstrip("."), kind)
    for sentences in personas:
        for earlier, later in combinations(sentences, 2):
            is_alike = bool(telling_stems(earlier) & telling_stems(later))
            earlier, later = earlier.rstrip("."), later.rstrip(".")
            yield TextPair(earlier, later, "coexists", ALIKE_SHARE if is_alike else UNLIKE_SHARE)


def sampled(pairs: list[TextPair], chance: random.Random) -> Iterator[TextPair]:
    for pair in pairs:
        if chance.random() < pair.share:
            if chance.random() < NOTE_SHARE:
                if chance.choice([True, True, False]):
                    pair = pair._replace(earlier=as_note(pair.earlier, chance))
                else:
                    pair = pair._replace(later=as_note(pair.later, chance))
            yield pair
            if pair.kind == "repeats":  # there are few, and either may come first
                yield TextPair(pair.later, pair.earlier, pair.kind)


def _pairs_of(person: LabelledPerson) -> Iterator[TextPair]:
    stated = [
        (number, example, fact)
        for number, example in enumerate(turns_of(person))
        for fact in example.turn.facts
    ]
    labels = [(fact, number) for number, _, fact in stated]
    for a, b, kind in labelled_kinds(labels):
        (_, first, old), (_, second, new) = stated[a], stated[b]
        earlier, later = _wording(first, old, is_earlier=True), _wording(second, new)
        is_alike = old.relation == new.relation or telling_stems(earlier) & telling_stems(later)
        share = ALIKE_SHARE if is_alike else UNLIKE_SHARE * (2.5 if new.replaces else 1)
        yield TextPair(earlier, later, kind, share if kind == "coexists" else 1)


def _wording(example: Example, fact: LabelledFact, *, is_earlier: bool = False) -> str:
    """As Compared.wording gives it: only the later of two keeps its former value."""
    text = example.turn.text[fact.start : fact.stop]
    for part in example.turn.parts:
        if is_earlier and part.mark == "x":
            text = text.replace(example.turn.text[part.start : part.stop], " ", 1)
    question = example.context.question[-140:] if "?" in fact.flags else ""
    return re.sub(r"\s+", " ", f"{question} {text}").strip()
