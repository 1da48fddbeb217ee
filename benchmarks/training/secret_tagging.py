"""Trains the network that finds secrets by their context.

python -m benchmarks.training.secret_tagging

A line of secrets/*.txt is a turn with each secret in « », perhaps after a question and a tab.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from agents_memory.common.secrets.features import described_tokens
from agents_memory.common.secrets.tagger import WEIGHTS
from agents_memory.common.spans import Span
from benchmarks.corpora import read_records
from benchmarks.training.markup import read_people

HERE = Path(__file__).parent
# Several narrow networks side by side vary less from one training to the next than a wide one.
NETWORKS, WIDTH, EPOCHS, BATCH, VARIANTS = 4, 10, 10, 256, 2
LEAST_USES_OF_WORD, LEAST_USES_OF_FEATURE = 4, 5
FEATURE_DROPOUT = 0.25
CASES: list[Callable[[str], str]] = [str, str, str.lower, str.capitalize]


class Example(NamedTuple):
    asked: str
    text: str
    secrets: list[Span]


def examples() -> Iterator[Example]:
    for path in sorted(HERE.glob("secrets/*.txt")):
        for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
            asked, _, marked = line.replace("\\n", "\n").rpartition("\t")
            pieces = re.split("[«»]", marked)
            ends = list(accumulate(map(len, pieces)))
            spans = list(zip(ends[::2], ends[1::2], strict=False))
            yield Example(re.sub("[«»]", "", asked), "".join(pieces), spans)
    for case in read_records(HERE.parent / "data/secrets-development.jsonl"):
        text = case["text"]
        spans = [(text.index(each), text.index(each) + len(each)) for each in case["secrets"]]
        yield Example(case.get("asked") or "", text, spans)
    # The distiller's training text shows what ordinary conversation is like.
    for person in (each for path in sorted(HERE.glob("text/*.txt")) for each in read_people(path)):
        for thread in person.threads:
            for asked, turn in zip(["", *(turn.text for turn in thread)], thread, strict=False):
                spans = [(part.start, part.stop) for part in turn.parts if part.mark == "k"]
                yield Example(asked, turn.text, spans)


def varied(labelled: list[Example], chance: random.Random) -> Iterator[Example]:
    """Each example with a secret again, with other values, letter case and neighbours."""
    values = defaultdict(list)
    for _, text, secrets in labelled:
        for start, stop in secrets:
            values[_kind_of(text[start:stop])].append(text[start:stop])
    fillers = [text for _, text, secrets in labelled if not secrets and len(text) < 200]
    for asked, text, secrets in (each for each in labelled * VARIANTS if each.secrets):
        recased = chance.choice(CASES)
        new = f"{chance.choice(fillers)} " if not asked and chance.random() < 0.25 else ""
        spans, done = [], 0
        for start, stop in sorted(secrets):
            new += (str if done else recased)(text[done:start])
            value = chance.choice(values[_kind_of(text[start:stop])])
            spans.append((len(new), len(new) + len(value)))
            new, done = new + value, stop
        ending = f". {chance.choice(fillers)}" if chance.random() < 0.25 else ""
        yield Example(asked, new + text[done:] + ending, spans)


def _kind_of(value: str) -> tuple[bool, int]:
    """Values of one kind can stand in for each other."""
    if any(map(str.isalpha, value)):
        return True, (len(value) > 18) + 2 * (" " in value and len(value.split()) > 4)
    digits = sum(map(str.isdigit, value))
    return False, digits if digits > 7 else 4 + 2 * (digits > 4)


def vocabulary_of(labelled: list[Example]) -> set[str]:
    uses = Counter[str]()
    for _, text, secrets in labelled:
        for start, stop in reversed(secrets):
            text = f"{text[:start]} {text[stop:]}"
        uses.update(
            set(re.findall(r"[\u3040-\ud7af]{1,2}|[^\W\d]+", re.sub("['’]", "", text.lower())))
        )
    return {word for word, count in uses.items() if count >= LEAST_USES_OF_WORD}


def fit(
    rows: list[list[int]], targets: list[bool], feature_count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns each feature's vector, after the bias, and the output's weights."""
    inputs = torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(each) for each in rows], batch_first=True
    )
    wanted = torch.tensor(targets).float()
    vectors = (torch.randn(feature_count + 1, WIDTH) * 0.01).requires_grad_()
    bias, output = (
        torch.full([WIDTH], 0.3).requires_grad_(),
        (torch.randn(WIDTH) * 0.3).requires_grad_(),
    )
    optimiser = torch.optim.AdamW([vectors, bias, output], lr=0.006, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(
        optimiser, 1, 0.02, EPOCHS * -(-len(rows) // BATCH)
    )
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(rows)).split(BATCH):
            own = inputs[batch]
            shares = (own > 0) * (torch.rand(own.shape) > FEATURE_DROPOUT) / (1 - FEATURE_DROPOUT)
            sums = torch.nn.functional.embedding_bag(
                own, vectors, mode="sum", per_sample_weights=shares
            )
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                (sums + bias).relu() @ output, wanted[batch]
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return torch.cat([bias[None], vectors[1:]]).detach(), output.detach()


def main() -> None:
    labelled = list(examples())
    vocabulary, described, targets = vocabulary_of(labelled), [], []
    for asked, text, secrets in [*labelled, *varied(labelled, random.Random(0))]:
        for (start, stop), features in described_tokens(text, asked, vocabulary):
            described.append(features)
            targets.append(any(a < stop and start < b for a, b in secrets))
    uses = Counter(feature for own in described for feature in own)
    names = sorted(name for name, count in uses.items() if count >= LEAST_USES_OF_FEATURE)
    row_of = {name: row for row, name in enumerate(names, start=1)}
    rows = [[row_of[name] for name in own if name in row_of] for own in described]
    print(f"{len(rows):,} tokens, {sum(targets):,} of them secret, and {len(names):,} features")
    torch.manual_seed(0)
    fitted = [fit(rows, targets, len(names)) for _ in range(NETWORKS)]
    vectors, output = (torch.cat(parts, dim=-1) for parts in zip(*fitted, strict=True))

    def packed(texts: list[str]) -> np.ndarray:
        return np.frombuffer("\0".join(texts).encode(), dtype=np.uint8)

    np.savez_compressed(
        WEIGHTS,
        vocabulary=packed(sorted(vocabulary)),
        features=packed(names),
        vectors=vectors.half().numpy(),
        output=(output / NETWORKS).numpy(),
    )


if __name__ == "__main__":
    main()
