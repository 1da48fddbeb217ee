"""Times recall with its log and without, over HTTP on an install of its own.

python -m benchmarks.recall_log [LOCOMO.json]
"""

import argparse
from pathlib import Path
from statistics import median

from benchmarks.corpora import read_people
from benchmarks.run import Run
from benchmarks.targets import Result, print_results
from benchmarks.throwaway import throwaway

ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=Path(__file__).with_name("data"))
    person = read_people(parser.parse_args().path)[0]
    with throwaway() as install:
        key = install.new_key("benchmark")
        times: dict[Run, list[float]] = {}
        for days in (30, 0):
            run = Run(url=install.url, key=key)
            run.call("PATCH", "settings", json={"recall_log_days": days})
            for thread, turns in person.threads.items():
                run.append(thread, person.name, turns)
            run.wait()
            times[run] = []
        # The two agents take turns at going first, so that neither gains from the other.
        for number, (query, _) in enumerate(person.questions * ROUNDS):
            for run in list(times)[:: (-1) ** number]:
                body = {"query": query, "user": person.name, "thread": thread}
                times[run].append(1000 * run.timed("recall", body)[0])
    logged, unlogged = map(median, times.values())
    print_results(
        [Result("Recall p50", logged, unlogged, "ms", at_most=1.1)], "Logged", "Not logged"
    )


if __name__ == "__main__":
    main()
