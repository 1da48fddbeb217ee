"""One person's search at 17,000 passages against one at 300, in an install of its own."""

import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from benchmarks.corpora import read_people
from benchmarks.run import Run
from benchmarks.scale.generate import AGENT, DATA, THREAD_TURNS, TURNS_PER_FACT, DataSet, generate
from benchmarks.targets import Result
from benchmarks.throwaway import throwaway

PASSAGES = {"small": 300, "large": 17_000}
ROUNDS, WRITES = 150, 20


class TwoPeople(DataSet):
    def threads(self) -> Iterator[tuple[str, str, str, int]]:
        for person, passages in PASSAGES.items():
            turns = passages * TURNS_PER_FACT // (TURNS_PER_FACT + 1)
            for start in range(0, turns, THREAD_TURNS):
                yield AGENT, f"{person}-{start}", person, min(THREAD_TURNS, turns - start)


def large_person_results() -> Iterator[Result]:
    questions = [query for person in read_people(DATA) for query, _ in person.questions]
    with throwaway() as install:
        run = Run(AGENT, url=install.url, key=install.new_key("scale"))
        run.call("PATCH", "settings", json={"long_term": False})
        with install.paused("worker"):
            generate(install, TwoPeople(sum(PASSAGES.values())))

        def search(person: str, number: int) -> float:
            return 1000 * run.timed("search", {"user": person, "query": questions[number]})[0]

        search("nobody", 0)  # so that the first is not also the process's first
        first = {person: search(person, 0) for person in PASSAGES}
        time.sleep(1)
        warm, written = defaultdict(list), defaultdict(list)
        for number in range(min(ROUNDS, len(questions))):
            for person in PASSAGES:
                warm[person].append(search(person, number))
        for number in range(WRITES):
            for person in PASSAGES:
                run.append(f"{person}-0", person, [{"role": "user", "text": questions[number]}])
                run.wait()
                written[person].append(search(person, number))
    name = "One person's search at 17,000 passages, against 300"
    yield Result(name, median(warm["large"]), median(warm["small"]), "ms", at_most=2.5)
    yield Result("The same after a write", median(written["large"]), median(written["small"]), "ms")
    yield Result("The same, cold", first["large"], first["small"], "ms")
