"""Three workers share one integration's backlog, while another's live turns go on.

python -m benchmarks.workers [--exchanges N]
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import dataclass
from statistics import median

from benchmarks.fake_llm import fake_llm
from benchmarks.run import Run
from benchmarks.throwaway import Throwaway, throwaway, wait_for

WORKERS = ("first", "second", "third")
LIVE_EXCHANGES = 3
# Postgres itself notes each vector that is stored, and the name of the connection that did it.
_WATCH = """
    CREATE TABLE stored_vectors (passage bigint, worker text);
    CREATE FUNCTION note_vector() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO stored_vectors VALUES (NEW.passage_id, current_setting('application_name'));
        RETURN NULL;
    END $$;
    CREATE TRIGGER watch AFTER UPDATE OF vector ON search_embeddings
    FOR EACH ROW EXECUTE FUNCTION note_vector()
"""


@dataclass
class SharingResult:
    vectors_by_worker: dict[str, int]
    embedded_twice: int
    # How many of the backlog's turns the LLM was asked about, by the number of times.
    distilled: dict[int, int]
    live_seconds: list[float]
    # What the backlog still held when the last live turn was done.
    backlog_left: int


def _exchange(n: int) -> list[dict[str, str]]:
    return [
        {"role": "user", "text": f"I have bought a lamp, and its number is item{n}"},
        {"role": "assistant", "text": f"Thank you. I have added lamp {n} to your list."},
    ]


def _live(run: Run, n: int) -> float:
    began = time.perf_counter()
    run.append("live", "mei", [{"role": "user", "text": f"I keep hive{n}"}, *_exchange(n)[1:]])
    run.wait("embedding", "distillation")
    return time.perf_counter() - began


def share(install: Throwaway, exchanges: int) -> SharingResult:
    """Starts the install."""
    with fake_llm() as llm:
        install.environment |= {"MEMORY_LLM_URL": llm.url, "MEMORY_LLM_MODEL": "fake"}
        install.up(PGAPPNAME=WORKERS[0])
        for name in WORKERS[1:]:
            install.beside(
                sys.executable, "-m", "memory_console", "serve", "worker", PGAPPNAME=name
            )
        big, live = (Run(url=install.url, key=install.new_key(name)) for name in ("big", "live"))
        with install.database() as database:
            database.execute(_WATCH)
            named = "SELECT DISTINCT application_name FROM pg_stat_activity"
            wait_for(lambda: {n for (n,) in database.execute(named)} >= set(WORKERS), "the workers")
            for start in range(0, exchanges, 20):
                turns = [turn for n in range(start, start + 20) for turn in _exchange(n)]
                big.append(f"old-{start}", f"person-{start}", turns)
            seconds = [_live(live, n) for n in range(LIVE_EXCHANGES)]
            left = big.pending("embedding", "distillation")
            big.wait("distillation")
            big.wait("embedding")
            stored = database.execute("SELECT passage, worker FROM stored_vectors").fetchall()
    asked = Counter(data for data in llm.asked if "person_said" in data and "hive" not in data)
    return SharingResult(
        vectors_by_worker=dict(Counter(worker for _, worker in stored)),
        embedded_twice=len(stored) - len({passage for passage, _ in stored}),
        distilled=dict(Counter(asked.values())),
        live_seconds=seconds,
        backlog_left=left,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exchanges", type=int, default=1000)
    with throwaway(is_started=False) as install:
        shared = share(install, parser.parse_args().exchanges)
    print(f"Vectors stored by each worker: {shared.vectors_by_worker}")
    print(f"Stored twice: {shared.embedded_twice}")
    print(f"Turns by the number of times distilled: {shared.distilled}")
    print(f"A live exchange was embedded and distilled in {median(shared.live_seconds):.1f} s,")
    print(f"while {shared.backlog_left:,} jobs of the other integration still waited.")


if __name__ == "__main__":
    main()
