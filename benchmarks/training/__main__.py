"""Trains the built-in distiller's tagger and comparer, and writes their weights.

python -m benchmarks.training {english,multilingual} PUBLIC_FOLDER

The folder holds personas.jsonl, orders.jsonl and tasks.jsonl, which ../README.md describes.
"""

import argparse
import random
from functools import cache
from itertools import combinations
from pathlib import Path

import torch

from agents_memory.facts.distillers.local import LocalDistiller, weights_file
from agents_memory.facts.distillers.local.comparison import word_features
from agents_memory.facts.distillers.local.encoding import Encoder
from agents_memory.facts.distillers.local.reader import is_readable, load_tokenizer
from agents_memory.facts.distillers.local.tagger import INPUTS, OUTPUTS
from agents_memory.search.embedders import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    Embedder,
    load_embedder,
)
from benchmarks.training import comparing, examples
from benchmarks.training.fitting import export
from benchmarks.training.markup import LabelledPerson
from benchmarks.training.reading import text_pairs
from benchmarks.training.tagging import to_row, train_tagger, train_with_reader

MODELS = {"english": DEFAULT_MODEL, "multilingual": MULTILINGUAL_MODEL}


def write_tagger(
    people: list[LabelledPerson], public: Path, embedder: Embedder, model: str
) -> None:
    """With the reader, for the default model."""
    chance, has_reader = random.Random(0), model == DEFAULT_MODEL
    turns = [example for person in people for example in examples.turns_of(person)]
    turns += [*examples.framed_turns(turns, chance), *examples.run_ons(turns, chance)]
    turns += [*examples.single_sentences(), *examples.public_turns(public)]
    if has_reader:
        turns = [each for each in turns if is_readable(each.turn.text)]
    encoder, tokenizer = Encoder(embedder), load_tokenizer() if has_reader else None
    rows = [row for example in turns if (row := to_row(example, encoder, tokenizer))]
    print(f"The tagger learns from {len(rows):,} turns.", flush=True)
    if has_reader:
        personas = examples.public_records(public, "personas")
        pairs = text_pairs(
            [person for person in people if person.language == "en"],
            [each["sentences"] for each in personas if each["language"] == "en"],
        )
        network, reader = train_with_reader(rows, list(pairs), chance)
        tokens = {"ids": torch.tensor([[101, 102, 102]]), "types": torch.tensor([[0, 0, 1]])}
        file = weights_file(model, "reader")
        export(reader, tokens, ["vectors", "chances"], file, varying=dict.fromkeys(tokens, 1))
    else:
        network = train_tagger(rows, chance)
    sample = (rows[0].words, rows[0].sentences, rows[0].shapes, rows[0].context)
    inputs = {name: tensor.float()[None] for name, tensor in zip(INPUTS, sample, strict=True)}
    file = weights_file(model, "tagger")
    export(network, inputs, OUTPUTS, file, varying=dict.fromkeys(INPUTS[:3], 1))


def gather_pairs(
    people: list[LabelledPerson], public: Path, distiller: LocalDistiller
) -> list[comparing.Pair]:
    chance = random.Random(0)
    stated = [comparing.statements_of(person, distiller) for person in people]
    pairs = [pair for own in stated for pair in comparing.labelled_pairs(own)]
    pairs += comparing.sentence_pairs(distiller)
    pairs += list(comparing.note_pairs(pairs, distiller, chance))
    pairs += comparing.stranger_pairs([each for own in stated for each in own], chance)
    for persona in examples.public_records(public, "personas"):
        said = [comparing.compared_claims(text, distiller) for text in persona["sentences"]]
        for earlier, later in combinations(filter(None, said), 2):
            pairs.append(comparing.Pair(earlier[0], later[0], "coexists"))
    return pairs


def write_comparer(pairs: list[comparing.Pair], path: Path) -> None:
    print(f"The comparer learns from {len(pairs):,} pairs.", flush=True)
    network = comparing.train_comparer(pairs, random.Random(0))
    earlier, later, _ = pairs[0]
    inputs = {
        "earlier": torch.from_numpy(earlier.numbers)[None],
        "later": torch.from_numpy(later.numbers)[None],
        "words": torch.tensor([word_features(earlier, later)]).float(),
    }
    export(network, inputs, ["chances"], path, varying=dict.fromkeys(inputs, 0), is_quantised=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=MODELS)
    parser.add_argument("public", type=Path)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    model = MODELS[arguments.language]
    embedder = load_embedder(model, "auto")
    # Each sentence is wanted several times.
    embedder.embed_tokens = cache(embedder.embed_tokens)  # type: ignore[method-assign]
    people = examples.labelled_people()
    write_tagger(people, arguments.public, embedder, model)
    distiller = LocalDistiller(embedder, model)
    write_comparer(
        gather_pairs(people, arguments.public, distiller), weights_file(model, "comparer")
    )


if __name__ == "__main__":
    main()
