"""The small logistic regressions whose weights benchmarks/train.py writes."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]


def weights_file(name: str) -> Path:
    return Path(__file__).with_name("weights") / f"{name}.json"


@cache
def _weights(name: str) -> Features:
    return np.array(json.loads(weights_file(name).read_text()), dtype=np.float32)


def probability(name: str, features: Features) -> float:
    return float(1 / (1 + np.exp(-features @ _weights(name))))
