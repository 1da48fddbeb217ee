"""Trains the local distiller's classifiers on data/, and writes their weights.

python -m benchmarks.train
"""

import json
import random
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from agents_memory.facts.distillers.claim import Claim, Exchange
from agents_memory.facts.distillers.comparison import ComparedStatement, replacement_features
from agents_memory.facts.distillers.local import LocalDistiller
from agents_memory.facts.distillers.local.analysis import analyse
from agents_memory.facts.distillers.local.grammar import parse
from agents_memory.facts.distillers.local.support import support_features
from agents_memory.facts.distillers.local.worth import worth_features
from agents_memory.facts.distillers.regression import Features, weights_file
from agents_memory.search.embedders import DEFAULT_MODEL, Embedder, load_embedder

DATA = Path(__file__).with_name("data")
PENALTY = {"worth": 0.15, "lasting": 0.1, "support": 0.1, "replacement": 0.5}
FOLDS = 5
# Real people hold many facts on unrelated matters, so unrelated pairs must be seen too.
STRANGERS_PER_PAIR = 2
SAME_MATTER = 0.62
PERSONAL = re.compile(r"(i|im|my)\b", re.IGNORECASE)
MADE_UP_TURNS = 120
NOW = datetime(2026, 1, 5, tzinfo=UTC)
Examples = list[tuple[Features, bool]]


def lines(name: str) -> list[str]:
    return (DATA / f"{name}.txt").read_text().splitlines()


def pairs(name: str) -> list[list[str]]:
    return [line.split(" | ", 1) for line in lines(f"pairs-{name}")]


def clause_examples(embedder: Embedder, keep: list[str], junk: list[str]) -> Examples:
    examples = []
    for sentences, label in [(keep, True), (junk, False)]:
        for sentence in sentences:
            clause = parse(sentence.rstrip(" .!"))
            claim = analyse(clause, sentence, NOW)
            vector = embedder.embed([clause.text])[0]
            examples.append((worth_features(clause, claim, vector), label))
    return examples


def worth_examples(embedder: Embedder) -> Examples:
    facts = [earlier for earlier, _ in pairs("replace")] + [later for _, later in pairs("coexist")]
    keep = lines("worth-keep") + lines("worth-support-keep") + facts
    return clause_examples(embedder, keep, lines("worth-junk"))


def lasting_examples(embedder: Embedder) -> Examples:
    personal = [line for line in lines("worth-keep") if PERSONAL.match(line)]
    passing = [line for line in lines("worth-junk") if PERSONAL.match(line)]
    keep = lines("worth-support-keep") + personal
    junk = lines("worth-support-junk") + passing
    return clause_examples(embedder, keep, junk)


def support_examples(embedder: Embedder) -> Examples:
    chance = random.Random(0)

    def turns_of(sentences: list[str]) -> list[str]:
        return [" ".join(chance.sample(sentences, 2)) for _ in range(MADE_UP_TURNS)]

    # In mid-conversation a customer only gives details, so turns are also made up of those.
    support = lines("worth-turns-support") + turns_of(lines("worth-support-junk"))
    statements = lines("worth-keep") + [later for _, later in pairs("replace")]
    others = lines("worth-turns-other") + statements[::10] + turns_of(statements)
    return [
        (support_features(turn, embedder.embed([turn])[0]), label)
        for turns, label in [(support, True), (others, False)]
        for turn in turns
    ]


def replacement_examples(embedder: Embedder) -> Examples:
    distiller = LocalDistiller(embedder)

    def meanings(text: str) -> list[ComparedStatement]:
        claims: list[Claim] = distiller.distil(Exchange(text, NOW))
        return [ComparedStatement(c.text, c.traits, c.vector) for c in claims if not c.retracts]

    read = [
        (meanings(earlier), meanings(later), name == "replace")
        for name in ("replace", "coexist")
        for earlier, later in pairs(name)
    ]
    olds = [earlier[0] for earlier, _, _ in read if earlier]
    chance = random.Random(0)
    examples = []
    for earlier, later, label in read:
        if not (earlier and later):
            continue
        old = earlier[0]
        new = max(later, key=lambda each: float(each.vectors[0] @ old.vectors[0]))
        examples.append((replacement_features(new, old), label))
        for _ in range(STRANGERS_PER_PAIR if label else 1):
            others = (each for each in chance.sample(olds, 12) if each is not old)
            stranger = max(others, key=new.closeness)
            # Two pairs may be on the same matter, and then this would be a true replacement.
            if float(new.vectors[2] @ stranger.vectors[2]) < SAME_MATTER:
                examples.append((replacement_features(new, stranger), False))
    return examples


def fit(examples: Examples, penalty: float) -> Features:
    """Ridge-penalised logistic regression, by Newton's method."""
    inputs = np.array([features for features, _ in examples], dtype=np.float64)
    labels = np.array([label for _, label in examples])
    weights = np.zeros(inputs.shape[1])
    ridge = penalty * np.eye(inputs.shape[1])
    for _ in range(9):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + ridge
        weights -= np.linalg.solve(curvature, inputs.T @ (chance - labels) + ridge @ weights)
    return weights.astype(np.float32)


def train(name: str, examples: Examples) -> None:
    right: dict[bool, list[bool]] = {True: [], False: []}
    for fold in range(FOLDS):
        weights = fit([each for n, each in enumerate(examples) if n % FOLDS != fold], PENALTY[name])
        for features, label in examples[fold::FOLDS]:
            right[label].append(bool(features @ weights > 0) == label)
    shares = (f"{np.mean(right[label]):.1%} of {len(right[label])} {label}" for label in right)
    print(f"{name}, right in {FOLDS}-fold validation: {', '.join(shares)}")
    rounded = [round(float(weight), 3) for weight in fit(examples, PENALTY[name])]
    weights_file(name).write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    model = load_embedder(DEFAULT_MODEL, "onnx")
    train("worth", worth_examples(model))
    train("lasting", lasting_examples(model))
    train("support", support_examples(model))
    train("replacement", replacement_examples(model))
