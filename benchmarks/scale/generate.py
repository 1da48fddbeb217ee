"""Fills an install with a skewed data set, straight into its tables.

Each turn is two real sentences and now and then a code. Its vector is not computed from that text:
it is the two sentences' real vectors, added and perturbed.
"""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import psycopg
from pgvector import HalfVector

from agents_memory.search.background import embed_backlog
from agents_memory.search.embedders import DEFAULT_MODEL, Vectors, load_embedder
from agents_memory.search.words import index_terms
from benchmarks.corpora import read_people
from benchmarks.throwaway import Throwaway
from benchmarks.training.examples import sentence_lines

DATA = Path(__file__).parent.parent / "data"
AGENT = "huge"
SMALL_AGENT = "small"
ORDINARY_PEOPLE = 10
ORDINARY_TURNS = 400
THREAD_TURNS = 20
NOISE = 0.35
NOISES = 4096
TURNS_PER_FACT = 20


@dataclass
class DataSet:
    """At a million turns: 50,000 people, one with 50,000 turns, and a thread of 10,000."""

    turns: int

    def threads(self) -> Iterator[tuple[str, str, str, int]]:
        """Each one's agent, key, person and length."""
        people = self.turns // 20
        left = self.turns
        fixed = [(AGENT, "long", "talker", self.turns // 100)]
        fixed += [(AGENT, f"talker-{n}", "talker", 50) for n in range(self.turns // 25 // 50)]
        fixed += [
            (AGENT, f"ordinary-{person}-{n}", f"ordinary-{person}@example.com", THREAD_TURNS)
            for person in range(ORDINARY_PEOPLE)
            for n in range(ORDINARY_TURNS // THREAD_TURNS)
        ]
        yield from fixed
        left -= sum(length for *_, length in fixed)
        shares = np.random.default_rng(0).pareto(2, people) + 0.1
        lengths = 2 + np.diff(
            np.round(np.cumsum([0, *shares]) / shares.sum() * (left - 2 * people))
        )
        for person, total in enumerate(lengths.astype(int).tolist()):
            agent = SMALL_AGENT if person % 20 == 19 else AGENT
            user = f"person-{person}@example.com"
            for start in range(0, total, THREAD_TURNS):
                yield agent, f"chat-{person}-{start}", user, min(THREAD_TURNS, total - start)


@cache
def sentences(share: float) -> tuple[list[str], Vectors]:
    threads = [thread for person in read_people(DATA) for thread in person.threads.values()]
    found = {turn["text"] for thread in threads for turn in thread}
    for name in ("facts", "junk"):
        found |= {line for line in sentence_lines(name) if line[:1].isalpha()}
    texts = sorted(text for text in found if len(text.encode()) < 350)[:: round(1 / share)]
    return texts, embed_backlog(load_embedder(DEFAULT_MODEL, "auto"), texts)


def generate(install: Throwaway, data_set: DataSet) -> None:
    """The worker must be paused."""
    fill(install.database_url, data_set)
    build = f"from agents_memory.search.vector_index import *; build_indexes({DEFAULT_MODEL!r})"
    build += "; from agents_memory.inspection.quality import merge_counts; merge_counts()"
    command = [sys.executable, "-m", "memory_console", "shell", "--verbosity=0", "-c", build]
    subprocess.run(command, env=install.environment, check=True)


def fill(database_url: str, data_set: DataSet, *, share_of_sentences: float = 1) -> None:
    """The integration and its two agents must exist."""
    texts, vectors = sentences(share_of_sentences)
    noises = np.random.default_rng(1).normal(size=(NOISES, vectors.shape[1]))
    noises *= NOISE / np.linalg.norm(noises, axis=1, keepdims=True)
    with psycopg.connect(database_url, autocommit=True) as database, database.cursor() as cursor:
        cursor.execute(
            """
            CREATE TEMP TABLE sentences
                (n int PRIMARY KEY, text text, terms tsvector, words int, vector halfvec);
            CREATE TEMP TABLE noises (n int PRIMARY KEY, vector halfvec);
            CREATE TEMP TABLE plan (n serial, agent text, key text, person text, length int);
            """
        )
        tables = {
            "sentences": (
                (n, text, *index_terms(text), HalfVector(vectors[n]).to_text())
                for n, text in enumerate(texts)
            ),
            "noises": ((n, HalfVector(noise).to_text()) for n, noise in enumerate(noises)),
            "plan (agent, key, person, length)": data_set.threads(),
        }
        for table, rows in tables.items():
            with cursor.copy(f"COPY {table} FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)
        script = Path(__file__).with_name("generate.sql").read_text()
        values = {"sentences": len(texts), "noises": NOISES, "every": TURNS_PER_FACT}
        for statement in script.format(**values, model=DEFAULT_MODEL).split(";\n"):
            cursor.execute(statement.encode())
