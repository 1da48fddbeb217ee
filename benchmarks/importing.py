"""Compares the peak memory of a small import and a large one, in each way of laying out a file.

python -m benchmarks.importing [--megabytes SMALL LARGE] [--store]
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.targets import Result, print_results
from benchmarks.throwaway import Throwaway, throwaway

ROLES = ("user", "assistant")
TEXT = "All work and no play makes a dull day. " * 2560  # 100 kB
# `ru_maxrss` is in bytes on macOS, and in KiB elsewhere.
RSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


def _conversation(number: int) -> str:
    messages = [{"role": role, "content": f"{number} {TEXT}"} for role in ROLES]
    return json.dumps({"id": f"chat-{number}", "messages": messages})


def one_line(conversations: int) -> Iterator[str]:
    for number in range(conversations):
        yield ("," if number else "[") + _conversation(number)
    yield "]"


def lines(conversations: int) -> Iterator[str]:
    return (f"{_conversation(number)}\n" for number in range(conversations))


def table(conversations: int) -> Iterator[str]:
    yield "thread,role,text\n"
    yield from (f"chat-{n},{role},{n} {TEXT}\n" for n in range(conversations) for role in ROLES)


LAYOUTS = {"JSON list on one line": one_line, "JSON Lines": lines, "CSV": table}


def peak_mib(install: Throwaway, file: Path, *flags: str) -> float:
    arguments = ["import", file, "--agent=importer", *flags]
    process = install.beside(*map(str, [*install.program, *arguments]))
    _, status, usage = os.wait4(process.pid, 0)
    if code := os.waitstatus_to_exitcode(status):
        raise subprocess.CalledProcessError(code, process.args)
    return usage.ru_maxrss / RSS_PER_MIB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", nargs=2, type=int, default=[10, 1000])
    parser.add_argument("--store", action="store_true", help="no dry run, which takes far longer")
    options = parser.parse_args()
    results = []
    dry = [] if options.store else ["--dry-run"]
    with throwaway(MEMORY_EMBEDDING_MODEL="off") as install, install.paused("worker"):
        file = install.home / "chats"
        for name, layout in LAYOUTS.items():
            peaks = []
            for megabytes in options.megabytes:
                with file.open("w") as out:
                    out.writelines(layout(megabytes * 10**6 // (len(ROLES) * len(TEXT))))
                into = f"--integration={layout.__name__}-{megabytes}"
                peaks.append(peak_mib(install, file, into, *dry))
            results.append(Result(name, peaks[1], peaks[0], "MiB", at_most=1.5))
    print_results(results, "Large", "Small")


if __name__ == "__main__":
    main()
