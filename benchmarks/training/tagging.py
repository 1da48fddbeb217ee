"""The tagger's network, and its training."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from agents_memory.common.own_words import own_words
from agents_memory.facts.distillers.local.encoding import (
    CONTEXT_TEXTS,
    DIMENSIONS,
    SHAPE_FEATURES,
    Encoder,
)
from agents_memory.facts.distillers.local.reader import load_tokenizer, windows
from agents_memory.facts.distillers.local.tagger import HIDDEN_WIDTH, Flag, Part, Place
from agents_memory.facts.distillers.relations import RELATIONS
from benchmarks.training.examples import UNKNOWN_RELATION, Example
from benchmarks.training.fitting import fit
from benchmarks.training.reading import ReaderNetwork, TextPair, sampled

T = TypeVar("T")

WIDTH, HIDDEN, CONTEXT_WIDTH = 256, HIDDEN_WIDTH // 2, 48
EPOCHS, EPOCHS_WITH_READER = 10, 3
RATE, READERS_RATE = 2.5e-3, 1.5e-4
BATCH_TOKENS = 1024
# Most of the assistant's turns hold nothing, and an epoch with the reader sees only this share.
EMPTY_REPLY_SHARE = 0.35
IGNORED = -100
PARTS = {
    "v": Part.VALUE,
    "V": Part.NAMED_VALUE,
    "s": Part.SUBJECT,
    "S": Part.NAMED_SUBJECT,
    "N": Part.NAME,
    "x": Part.FORMER,
    "k": Part.SECRET,
    "w": Part.SPEAKER,
}
# Makes the numbers of a unit vector about 1 in size.
UNIT_SCALE = DIMENSIONS**0.5


class TaggerNetwork(nn.Module):  # type: ignore[misc]
    """Two bidirectional LSTM layers over the reader's vectors, or else the embedder's."""

    def __init__(self) -> None:
        super().__init__()
        self.noise = nn.Dropout(0.15)
        self.dropout = nn.Dropout(0.25)
        self.word_norm = nn.LayerNorm(DIMENSIONS)
        self.word = nn.Linear(DIMENSIONS, WIDTH)
        self.sentence = nn.Linear(DIMENSIONS, WIDTH)
        self.shape = nn.Linear(SHAPE_FEATURES, WIDTH)
        self.context_text = nn.Linear(DIMENSIONS, CONTEXT_WIDTH)
        self.context = nn.Linear(CONTEXT_TEXTS * CONTEXT_WIDTH, WIDTH)
        self.first = nn.LSTM(WIDTH, HIDDEN, batch_first=True, bidirectional=True)
        self.second = nn.LSTM(2 * HIDDEN, HIDDEN, batch_first=True, bidirectional=True)
        self.labels = nn.Linear(2 * HIDDEN, len(Place) + len(Part) + len(RELATIONS) + len(Flag))

    def scores(
        self, words: Tensor, sentences: Tensor, shapes: Tensor, context: Tensor
    ) -> tuple[Tensor, ...]:
        # One mask for the whole turn, or the words together would see through it.
        sentences = sentences * self.dropout(torch.ones_like(sentences[:, :1])) * UNIT_SCALE
        gists = functional.gelu(self.context_text(self.dropout(context * UNIT_SCALE)))
        inputs = (
            self.word(self.noise(self.word_norm(words)))
            + 0.5 * self.sentence(sentences)
            + 2 * self.shape(shapes)
            + self.context(self.dropout(gists.flatten(1)))[:, None]
        )
        first = self.first(self.noise(functional.gelu(inputs)))[0]
        hidden = first + self.second(self.dropout(first))[0]
        sizes = [len(Place), len(Part), len(RELATIONS), len(Flag)]
        return (*self.labels(self.dropout(hidden)).split(sizes, dim=-1), hidden)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        *choices, flags, hidden = self.scores(*inputs)
        return (*(each.softmax(-1) for each in choices), flags.sigmoid(), hidden)


@dataclass
class Row:
    """One turn as the network's inputs, and the labels of its words."""

    words: Tensor
    sentences: Tensor
    shapes: Tensor
    context: Tensor
    places: Tensor
    parts: Tensor
    relations: Tensor
    flags: Tensor
    # Its facts are facts whatever came before.
    stands_alone: bool
    is_empty_reply: bool
    # For the reader, if there is one.
    windows: list[tuple[Encoding, list[int]]]

    @property
    def length(self) -> int:
        return sum(len(tokens) for tokens, _ in self.windows) or len(self.places)


def to_row(example: Example, encoder: Encoder, tokenizer: Tokenizer | None) -> Row | None:
    labelled = example.turn
    is_assistant = labelled.role == "assistant"
    turn = encoder.encode(own_words(labelled.text), example.context, is_assistant=is_assistant)
    if not turn.words:
        return None
    starts, stops = np.array(turn.words).T
    places = np.full(len(starts), Place.OUTSIDE)
    parts = np.full(len(starts), Part.NONE)
    relations = np.full(len(starts), IGNORED)
    flags = np.full((len(starts), len(Flag)), IGNORED)
    for fact in labelled.facts:
        inside = np.flatnonzero((stops > fact.start) & (starts < fact.stop))
        places[inside] = Place.CONTINUES
        places[inside[-1:]] = Place.ENDS
        places[inside[:1]] = Place.BEGINS if len(inside) > 1 else Place.ALONE
        if fact.relation == UNKNOWN_RELATION:
            parts[inside] = IGNORED
            places[inside[1:-1]] = len(Place)  # it may be several facts
            flags[inside, Flag.NEEDS_QUESTION] = False
        else:
            relations[inside] = RELATIONS.index(fact.relation)
            flags[inside] = ["?" in fact.flags, "!" in fact.flags, bool(fact.replaces)]
    # Parts are marked only in facts, and the same words elsewhere would have them too.
    unmarked = places == Place.OUTSIDE
    parts[unmarked] = len(Part)
    for part in labelled.parts:
        parts[(stops > part.start) & (starts < part.stop)] = PARTS[part.mark]
    return Row(
        words=torch.from_numpy(turn.word_vectors).half(),
        sentences=torch.from_numpy(turn.sentence_vectors).half(),
        shapes=torch.from_numpy(turn.shapes).half(),
        context=torch.from_numpy(turn.context).half(),
        places=torch.from_numpy(places),
        parts=torch.from_numpy(parts),
        relations=torch.from_numpy(relations),
        flags=torch.from_numpy(flags),
        stands_alone=bool(labelled.facts) and not any("?" in f.flags for f in labelled.facts),
        is_empty_reply=is_assistant and not labelled.facts,
        windows=windows(turn.text, turn.sentences, turn.words, tokenizer) if tokenizer else [],
    )


def train_tagger(rows: list[Row], chance: random.Random) -> TaggerNetwork:
    network = TaggerNetwork()
    epochs = [_batches(rows, lambda row: row.length, chance) for _ in range(EPOCHS)]
    fit({network: RATE}, epochs, lambda batch: _loss(network, None, batch, chance))
    return network


def train_with_reader(
    rows: list[Row], pairs: list[TextPair], chance: random.Random
) -> tuple[TaggerNetwork, ReaderNetwork]:
    """The reader learns from the tagger's mistakes, and by turns to compare two facts."""
    network, reader, tokenizer = TaggerNetwork(), ReaderNetwork(), load_tokenizer()
    epochs = []
    for _ in range(EPOCHS_WITH_READER):
        seen = [r for r in rows if not r.is_empty_reply or chance.random() < EMPTY_REPLY_SHARE]
        encoded = [(tokenizer.encode(*pair[:2]), pair.kind) for pair in sampled(pairs, chance)]
        steps = [
            partial(_loss, network, reader, batch, chance)
            for batch in _batches(seen, lambda row: row.length, chance)
        ]
        steps += [
            partial(reader.pair_loss, batch)
            for batch in _batches(encoded, lambda pair: len(pair[0]), chance)
        ]
        tokens = sum(row.length for row in seen), sum(len(tokens) for tokens, _ in encoded)
        print(f"An epoch has {len(steps):,} steps, on {tokens[0]:,} and {tokens[1]:,} tokens.")
        epochs.append(chance.sample(steps, len(steps)))
    fit({network: RATE, reader: READERS_RATE}, epochs, lambda step: step())
    return network, reader


def _batches(items: list[T], length_of: Callable[[T], int], chance: random.Random) -> list[list[T]]:
    """Each of items of nearly one length, so that little is padded."""
    batches: list[list[T]] = [[]]
    for item in sorted(chance.sample(items, len(items)), key=length_of):
        if len(batches[-1]) >= min(max(BATCH_TOKENS // length_of(item), 4), 64):
            batches.append([])
        batches[-1].append(item)
    return chance.sample(batches, len(batches))


def _loss(
    network: TaggerNetwork, reader: ReaderNetwork | None, batch: list[Row], chance: random.Random
) -> Tensor:
    def stacked(name: str, padding: int = 0) -> Tensor:
        rows = [getattr(row, name) for row in batch]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)

    shapes, context = stacked("shapes").float(), stacked("context").float()
    for number, row in enumerate(batch):
        draw = chance.random()
        if draw < 0.15:  # as if it were typed with no capitals
            shapes[number, :, :2] = 0
        if row.stands_alone and draw > 0.75:  # as if it opened the conversation
            context[number], shapes[number, :, -2] = 0, 0
    words = _read(reader, batch) if reader else stacked("words").float()
    scores = network.scores(words, stacked("sentences").float(), shapes, context)
    places, parts, relations, flags, _ = (each.float() for each in scores)
    wanted_flags = stacked("flags", IGNORED)
    known = wanted_flags != IGNORED
    flag_loss = functional.binary_cross_entropy_with_logits(
        flags[known], wanted_flags[known].float(), reduction="sum"
    )
    in_a_fact = [place for place in Place if place != Place.OUTSIDE]
    harmless = [part for part in Part if part not in (Part.SECRET, Part.SPEAKER)]
    total = (
        2 * _cross_entropy(places, stacked("places", IGNORED), in_a_fact)
        + _cross_entropy(parts, stacked("parts", IGNORED), harmless)
        + 0.4 * _cross_entropy(relations, stacked("relations", IGNORED), [0])
        + 0.5 * flag_loss
    )
    # Short turns count for more than their words, since most short answers would be drowned out.
    return total / (64 * places.shape[1] ** 0.5)


def _read(reader: ReaderNetwork, batch: list[Row]) -> Tensor:
    vectors = iter(reader.read([tokens for row in batch for tokens, _ in row.windows]))
    rows = [torch.cat([next(vectors)[places] for _, places in row.windows]) for row in batch]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True).float()


def _cross_entropy(scores: Tensor, labels: Tensor, any_of: Sequence[int]) -> Tensor:
    """The label past the last stands for any of these."""
    chances = scores.log_softmax(-1)
    chances = torch.cat([chances, chances[..., any_of].logsumexp(-1, keepdim=True)], dim=-1)
    return functional.nll_loss(chances.flatten(0, 1), labels.flatten(), reduction="sum")
