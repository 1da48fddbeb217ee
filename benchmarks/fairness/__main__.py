"""Times one tenant's appends, recalls and distillation, alone and beside a flooded tenant.

python -m benchmarks.fairness [--seconds N]
"""

import argparse
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from statistics import median, quantiles

from benchmarks.fairness.flood import AGENT, VIEWS, Flood
from benchmarks.run import Run
from benchmarks.targets import Result, print_results
from benchmarks.throwaway import Throwaway, throwaway

PASSWORD = "for this benchmark alone"
ROUND_SECONDS, FACT_SECONDS = 0.2, 2
PEOPLE = 10
MOST_SECONDS_TO_DISTIL = 10
Times = dict[str, list[float]]


def converse(run: Run, phase: str, until: float) -> Times:
    """As an agent does: a recall, and then the exchange. In ms."""
    times: Times = defaultdict(list)
    while (began := time.monotonic()) < until:
        n = len(times["Recall"])
        user, question = f"person-{n % PEOPLE}", f"What is there to see near platform {n}?"
        turns = [{"role": "user", "text": question}, {"role": "assistant", "text": "A museum."}]
        for name, path, body in (
            ("Recall", "recall", {"user": user, "query": question}),
            ("Append", f"threads/{phase}-{user}/turns", {"user": user, "turns": turns}),
        ):
            times[name].append(1000 * run.timed(path, body)[0])
        time.sleep(max(began + ROUND_SECONDS - time.monotonic(), 0))
    return times


def seconds_to_distil(run: Run, phase: str, until: float) -> list[float]:
    """Of each of several new people's first exchange. One that time runs out on counts so far."""
    waits: list[float] = []
    while (began := time.monotonic()) < until:
        user = f"{phase}-{len(waits)}"
        said = {"user": "I am allergic to peanuts.", "assistant": "Noted."}
        run.append(user, user, [{"role": role, "text": text} for role, text in said.items()])
        while not run.call("GET", "facts", params={"user": user})["items"]:
            if time.monotonic() > until + MOST_SECONDS_TO_DISTIL:
                break
            time.sleep(ROUND_SECONDS)
        waits.append(time.monotonic() - began)
        time.sleep(max(FACT_SECONDS - waits[-1], 0))
    return waits


def measure(run: Run, phase: str, seconds: float) -> tuple[Times, list[float]]:
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(1) as beside:
        waits = beside.submit(seconds_to_distil, run, phase, until)
        return converse(run, phase, until), waits.result()


def flood_for(flood: Flood, pages: dict[str, str], browser: dict[str, str], seconds: float) -> None:
    flood.start(pages, browser)
    time.sleep(seconds)
    print("The flood got through:", ", ".join(f"{n} {name}" for name, n in flood.done.items()))
    print("It failed in:", dict(flood.failed) or "nothing", flush=True)


def pages_to_view(install: Throwaway) -> dict[str, str]:
    with install.database() as database:
        found = database.execute(
            "SELECT key, id FROM agent_threads WHERE key = ANY(%s)", [[*VIEWS]]
        )
        return {
            key: f"/memory/flooded/{AGENT}/conversations/{pk}/?view={VIEWS[key]}"
            for key, pk in found
        }


def _p95(times: list[float]) -> float:
    return quantiles(times, n=20)[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=54, help="how long the flood lasts")
    seconds = parser.parse_args().seconds
    with throwaway() as install:
        quiet = Run(url=install.url, key=install.new_key("quiet"))
        flood = Flood(install.url, install.new_key("flooded"))
        install.run("createoperator", "viewer", "--role=admin", MEMORY_OPERATOR_PASSWORD=PASSWORD)
        browser = install.sign_in("viewer", PASSWORD)
        measure(quiet, "warm", 4)
        idle, idle_waits = measure(quiet, "idle", seconds / 3)
        began = time.monotonic()
        flood.prepare()
        print(f"Prepared the flood in {time.monotonic() - began:.0f} s.", flush=True)
        # A process of its own, so that its threads do not delay the ones that keep time.
        arguments = (flood, pages_to_view(install), browser, seconds)
        flooding = get_context("fork").Process(target=flood_for, args=arguments)
        flooding.start()
        busy, waits = measure(quiet, "flood", seconds)
        flooding.join()
        for process in install.processes("worker"):
            process.kill()  # or it would first finish the flood's batches

    for name in idle:
        print(
            f"{name}, {len(busy[name])} times in the flood: median {median(busy[name]):.1f} ms "
            f"against {median(idle[name]):.1f}, slowest {max(busy[name]):.0f} ms"
        )
    print(f"Distilled in a median of {median(waits):.1f} s, against {median(idle_waits):.1f}")
    results = [
        Result(f"{name} p95", _p95(busy[name]), _p95(idle[name]), "ms", at_most=3) for name in idle
    ]
    slowest = "The slowest exchange until distilled, against a limit"
    results.append(Result(slowest, max(waits), MOST_SECONDS_TO_DISTIL, "s", at_most=1))
    print_results(results, "In the flood", "Idle")


if __name__ == "__main__":
    main()
