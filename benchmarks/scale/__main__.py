"""Times the console and the API at three sizes, each in an install of its own.

python -m benchmarks.scale [--sizes N ...] [--keep FOLDER] [--chart FILE] [--released CHECKOUT]

A million turns take about 5 GB of disk and, on two cores, up to half an hour to generate.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from benchmarks.corpora import read_people
from benchmarks.run import Json, KeptAliveClient, Run
from benchmarks.scale.generate import AGENT, DATA, ORDINARY_PEOPLE, SMALL_AGENT, DataSet, generate
from benchmarks.targets import Result, draw_results, print_results
from benchmarks.throwaway import Throwaway

ROUNDS = 60
WARM_ROUNDS = 10
COMPARED = 50
PASSWORD = "for this benchmark alone"
WIDE = "Agent-wide search"
HEAVIEST = (
    "Opening the longest thread",
    "Its side-by-side view",
    "Person picker",
    "Person picker, typing",
)
# Run by a release's own Python, since only its generator knows its tables.
FILL = """
import pathlib, sys
from benchmarks.scale.__main__ import Site, Throwaway
with Throwaway(pathlib.Path(sys.argv[1])) as install:
    Site(install, int(sys.argv[2]))
    install.run("backup", sys.argv[3])
"""
QUESTIONS = [query for person in read_people(DATA) for query, _ in person.questions]


class Site:
    def __init__(self, install: Throwaway, turns: int) -> None:
        self.install = install.up()
        self.turns = turns
        self.run = Run(AGENT, url=install.url, key=install.new_key("scale"))
        with install.paused("worker"):
            if not self._value("SELECT count(*) FROM agent_threads"):
                self._fill()
        self.pages = KeptAliveClient(install.url, install.sign_in("reader", PASSWORD))

    def _fill(self) -> None:
        for agent in (AGENT, SMALL_AGENT):
            Run(agent, url=self.run.url, key=self.run.key).call("PATCH", "settings", json={})
        self.install.run(
            "createoperator", "reader", "--role=admin", MEMORY_OPERATOR_PASSWORD=PASSWORD
        )
        began = time.monotonic()
        generate(self.install, DataSet(self.turns))
        print(f"Generated {self.turns:,} turns in {time.monotonic() - began:.0f} s.", flush=True)

    def _value(self, query: str) -> int:
        with self.install.database() as database:
            return int(database.execute(query.encode()).fetchall()[0][0])

    def bytes_per_turn(self) -> float:
        size = self._value("SELECT pg_database_size(current_database())")
        return size / self._value("SELECT count(*) FROM agent_turns")

    def warm(self) -> None:
        """Reads the search tables into Postgres's memory, as steady use would have."""
        with self.install.database() as database:
            database.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
            database.execute(
                "SELECT pg_prewarm(oid) FROM pg_class "
                "WHERE relname ~ '^(search_|passages_|vectors_of_)' AND relkind IN ('r', 'i')"
            )

    def _page(self, path: str) -> Callable[[int], object]:
        return lambda _: self.pages.send(f"/memory/scale/{AGENT}/{path}", None)

    def _deep_cursor(self) -> str:
        """Of the page halfway down the list."""
        query: Json = {"limit": 100}
        for _ in range(self._value("SELECT count(*) FROM agent_threads") // 200):
            query["cursor"] = self.run.call("GET", "threads", params=query)["next"]
        return str(query["cursor"])

    def requests(self) -> dict[str, Callable[[int], object]]:
        """Each takes the number of the round."""
        run = self.run
        long = self._value("SELECT id FROM agent_threads WHERE key = 'long'")
        last = run.call("GET", "threads/long")["turn_count"]

        with self.install.database() as database:
            rows = database.execute(
                "SELECT role, text FROM agent_turns WHERE thread_id = %s AND seq > %s ORDER BY seq",
                [long, last - 20],
            ).fetchall()
        context = [{"role": role, "content": text} for role, text in rows]
        run.call("PUT", "threads/long/working-memory", json=context)

        def asking(path: str, is_personal: bool = True) -> Callable[[int], object]:
            def ask(n: int) -> object:
                person = {"user": f"ordinary-{n % ORDINARY_PEOPLE}@example.com"}
                return run.timed(path, {"query": QUESTIONS[n], **(person if is_personal else {})})

            return ask

        def append(n: int) -> object:
            turns = [{"role": role, "text": QUESTIONS[n]} for role in ("user", "assistant")]
            return run.timed(f"threads/new-{n // 10}/turns", {"user": "writer", "turns": turns})

        reply = self._value(
            f"SELECT max(seq) FROM agent_turns WHERE role = 'assistant' AND thread_id = {long}"
        )
        ordinary = "user_id = 'ordinary-3@example.com'"
        person = self._value(f"SELECT min(id) FROM agent_buckets WHERE {ordinary}")
        fact = run.call("GET", "facts", params={"bucket": person})["items"][0]["id"]
        return {
            "Conversation list": self._page("conversations/"),
            "A page halfway down it": self._page(f"conversations/?cursor={self._deep_cursor()}"),
            "Opening the longest thread": self._page(f"conversations/{long}/"),
            "Its side-by-side view": self._page(f"conversations/{long}/?view=side-by-side"),
            "Why its last reply?": self._page(f"conversations/{long}/?why={reply}"),
            "A fact, with its replies": self._page(f"facts/{fact}/"),
            "Review": self._page("review/"),
            "Quality, over 30 days": self._page("quality/"),
            "Recall log": self._page("quality/recalls"),
            "Home page": lambda _: self.pages.send("/memory/scale/", None),
            "A person's page": lambda _: self.pages.send(f"/people/scale/{person}/", None),
            "Finding a person in every agent": lambda _: self.pages.send(
                "/find/scale/?q=ordinary-3", None
            ),
            "Person picker": self._page("facts/"),
            "Person picker, typing": self._page("facts/?q=ordinary-3"),
            "Pending count": lambda _: self.pages.send("/pipeline/scale/state", None),
            "One person's search": asking("search"),
            "One person's recall": asking("recall"),
            WIDE: asking("search", is_personal=False),
            "An append": append,
        }

    def share_of_exact(self, questions: int = COMPARED) -> float:
        def top(query: str, **more: bool) -> set[str]:
            hits = self.run.timed("search", {"query": query, **more})[1]["hits"]
            return {json.dumps([hit["thread"], hit["seq"], hit["fact_id"]]) for hit in hits}

        exact = {query: top(query, exact=True) for query in QUESTIONS[-questions:]}
        return mean(len(best & top(query)) / len(best) for query, best in exact.items() if best)


def median_times(sites: list[Site], names: Iterable[str] = ()) -> dict[tuple[str, Site], float]:
    """In ms. The sites take turns, so that a slow spell of the machine falls on all alike."""
    requests = [site.requests() for site in sites]
    times = defaultdict(list)
    with ExitStack() as stack:
        for site in sites:
            stack.enter_context(site.install.paused("worker"))
            site.warm()
        for name in names or requests[0]:
            for n in range(WARM_ROUNDS + ROUNDS):
                for site, own in zip(sites, requests, strict=True):
                    began = time.perf_counter()
                    own[name](n)
                    times[name, site].append(1000 * (time.perf_counter() - began))
    return {key: median(each[WARM_ROUNDS:]) for key, each in times.items()}


def against_release(checkout: Path, folder: Path, turns: int) -> list[Result]:
    """The release fills an install, and this checkout restores its backup."""
    python, backup = checkout / ".venv/bin/python", folder / f"released-{turns}.backup"
    theirs = Throwaway(folder / f"released-{turns}", [python, "-m", "memory_console"])
    with theirs, Throwaway(folder / f"restored-{turns}") as ours:
        if not backup.exists():
            fill = [str(each) for each in (python, "-c", FILL, theirs.home, turns, backup)]
            subprocess.run(fill, cwd=checkout, check=True)
            ours.run("restore", backup)
        now, before = Site(ours, turns), Site(theirs, turns)
        p50 = median_times([now, before], HEAVIEST)
    return [Result(name, p50[name, now], p50[name, before], "ms", 0.4) for name in HEAVIEST]


def measure(sites: list[Site]) -> list[Result]:
    p50 = median_times(sites)
    names = [name for name, site in p50 if site is sites[0]]
    for site in sites:
        row = ", ".join(f"{p50[name, site]:.1f}" for name in names)
        print(f"{site.turns:,} turns, {site.bytes_per_turn():,.0f} bytes each. p50 in ms: {row}")
    smallest = sites[0]
    largest = sites[-1]
    personal = p50["One person's search", largest]
    return [
        *(Result(n, p50[n, largest], p50[n, smallest], "ms", 1.5) for n in names if n != WIDE),
        Result(f"{WIDE}, against one person's", p50[WIDE, largest], personal, "ms", at_most=5),
        Result(
            "Its top ten, against an exact scan's",
            10 * largest.share_of_exact(),
            10,
            "",
            None,
            0.95,
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the data for another run")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the results in")
    parser.add_argument(
        "--released",
        type=Path,
        help="times only the heaviest pages, against this checkout's (set up with --dev)",
    )
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        if options.released:
            places = options.released.resolve(), folder.resolve()
            print_results(against_release(*places, options.sizes[0]), "This checkout", "Released")
            return
        homes = {size: folder.resolve() / str(size) for size in options.sizes}
        sites = [Site(stack.enter_context(Throwaway(home)), size) for size, home in homes.items()]
        results = measure(sites)
    print_results(results, "Largest", "Smallest")
    if options.chart:
        draw_results(results, options.chart)


if __name__ == "__main__":
    main()
