"""Erases a large conversation while others write, and kills the server and the worker midway.

python -m benchmarks.erasure [--turns N]
"""

import argparse
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx

from benchmarks.throwaway import throwaway, wait_for

SAMPLES = 60


def append_seconds(api: httpx.Client) -> list[float]:
    """Of new conversations of the same person, which share the most locks with the erasure."""
    times = []
    for _ in range(SAMPLES):
        began = time.monotonic()
        body = {"user": "mei", "turns": [{"role": "user", "text": "Hi"}]}
        api.post(f"threads/{uuid.uuid4()}/turns", json=body).raise_for_status()
        times.append(time.monotonic() - began)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    turns = parser.parse_args().turns
    with throwaway(MEMORY_EMBEDDING_MODEL="off") as install:
        key = install.run(
            "createkey", "--integration=big", "--scopes=read,write,erase,configure"
        ).stdout.strip()
        api = httpx.Client(
            base_url=f"{install.url}/api/v1/agents/big/",
            headers={"Authorization": f"Bearer {key}"},
            timeout=120,
        )
        api.patch("settings", json={"long_term": False}).raise_for_status()
        for first in range(0, turns, 1000):
            batch = [
                {"role": "user", "text": f"Note {n}", "id": n} for n in range(first, first + 1000)
            ]
            api.post("threads/big/turns", json={"user": "mei", "turns": batch}).raise_for_status()

        idle = append_seconds(api)
        began = time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            erasing = pool.submit(api.delete, "threads/big")
            during = append_seconds(api)
        answer = erasing.result()
        hidden = api.get("threads/big")
        print(f"{answer.status_code}, and the thread then answers {hidden.status_code}")
        for measure in (median, max):
            print(
                f"Appends against idle, {measure.__name__}: {measure(during) / measure(idle):.1f}x"
            )

        receipt = f"../../receipts/{answer.json()['id']}"
        print("Killing the server and the worker. Done by now:", api.get(receipt).json()["done"])
        for process in install.processes("web", "worker"):
            process.kill()
        wait_for(lambda: api.get(receipt).raise_for_status().json()["done"], "the erasure")
        print(f"Done {time.monotonic() - began:.0f} s after the request")


if __name__ == "__main__":
    main()
