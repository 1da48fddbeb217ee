"""Trains the classifier of sensitive topics, instructions and claims of authority.

python -m benchmarks.training.classifying english|multilingual
"""

import argparse
import random
from pathlib import Path

import numpy as np
import torch

from agents_memory.facts.distillers import classifier
from agents_memory.facts.distillers.relations import OF_HEALTH
from agents_memory.search.embedders import DEFAULT_MODEL, MULTILINGUAL_MODEL, load_embedder
from benchmarks.training.markup import read_people

FOLDERS = {"topics": classifier.TOPICS, "intents": classifier.INTENTS}
MODELS = {"english": DEFAULT_MODEL, "multilingual": MULTILINGUAL_MODEL}
PENALTY, FOLDS = 0.3, 4
ORDINARY_FACTS = 4000


def read_sentences(folder: str) -> list[tuple[set[str], str]]:
    paths = sorted(Path(__file__).with_name(folder).glob("*.txt"))
    rows = (line.split("\t") for path in paths for line in path.read_text().splitlines() if line)
    return [(set(labels.split(",")), text) for labels, text in rows]


def ordinary_facts() -> list[tuple[set[str], str]]:
    """From the distiller's own training text, so that few real facts are taken for instructions."""
    paths = sorted(Path(__file__).with_name("text").glob("*.txt"))
    people = (person for path in paths for person in read_people(path))
    turns = (turn for person in people for thread in person.threads for turn in thread)
    facts = [
        (
            {"health" if fact.relation in OF_HEALTH else fact.relation},
            turn.text[fact.start : fact.stop],
        )
        for turn in turns
        for fact in turn.facts
        if turn.role == "user" and "?" not in fact.flags
    ]
    return random.Random(0).sample(facts, ORDINARY_FACTS)


def fit(inputs: torch.Tensor, targets: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    """Logistic regression. `known` says which of the targets were labelled."""
    weights = torch.zeros(inputs.shape[1], targets.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = torch.nn.functional.binary_cross_entropy_with_logits(
            inputs @ weights, targets, weight=known, reduction="sum"
        )
        total = total + PENALTY * weights[:-1].square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    model = MODELS[parser.parse_args().model]
    embedder = load_embedder(model, "auto")
    rows = [(*row, labelled) for name, labelled in FOLDERS.items() for row in read_sentences(name)]
    rows += [(*row, classifier.INTENTS) for row in ordinary_facts()]
    inputs = torch.from_numpy(np.stack([classifier.features(embedder, row[1]) for row in rows]))
    targets = torch.tensor([[float(each in row[0]) for each in classifier.LABELS] for row in rows])
    # The other folder's sentences are nearly all negatives too.
    known = torch.tensor(
        [[1 if each in row[2] else 0.1 for each in classifier.LABELS] for row in rows]
    )

    chances, fold_of = torch.zeros_like(targets), torch.arange(len(rows)) % FOLDS
    for fold in range(FOLDS):
        seen = fold_of != fold
        chances[~seen] = (inputs[~seen] @ fit(inputs[seen], targets[seen], known[seen])).sigmoid()
    for column, label in enumerate(classifier.LABELS):
        labelled, is_one = known[:, column] == 1, targets[:, column] == 1
        for least in (0.2, 0.3, 0.5):
            is_found = (chances[:, column] >= least).float()
            found, mistaken = is_found[is_one].mean(), is_found[labelled & ~is_one].mean()
            print(f"{label} at {least}: finds {found:.1%}, and takes {mistaken:.1%} of the rest")
    np.save(classifier.classifier_file(model), fit(inputs, targets, known).half().numpy())


if __name__ == "__main__":
    main()
