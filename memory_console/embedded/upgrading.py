"""Fetches newer builds of the embedded servers, which run from their next start on.

`up` runs it in the background, so that a start never waits for the network. Each upgrade has a
folder of its own: running servers keep their files, and a failed download changes nothing.
"""

import asyncio
import json
import os
import shutil
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil

from memory_console.embedded import programs
from memory_console.embedded.process import Child
from memory_console.home import Home
from memory_console.startup import count_setting, say

SERVERS = [package.split()[0] for package in programs.PACKAGES]
CHILD = "upgrade"


def start_if_due(home: Home) -> None:
    days = count_setting("MEMORY_UPGRADE_DAYS", 30, "days", least=0)
    marker = programs.current_prefix(home) / programs.FINISHED
    if days and marker.exists() and time.time() - marker.stat().st_mtime > days * 86400:
        Child(home, CHILD).spawn([sys.executable, "-P", "-m", __name__])


def upgrade(home: Home) -> None:
    current = programs.current_prefix(home)
    records = (json.loads(file.read_text()) for file in current.glob("conda-meta/*.json"))
    have = {record["name"]: record["version"] for record in records if record["name"] in SERVERS}
    # Never an older one, which might not read the data.
    packages = [*programs.PACKAGES, *(f"{name} >={version}" for name, version in have.items())]
    cache = home.folder("run") / "channel"
    try:
        offered = asyncio.run(programs.solve(packages, cache))
    finally:
        shutil.rmtree(cache, ignore_errors=True)
    newest = {record.name.normalized: str(record.version) for record in offered}
    _remove_others(home, current)
    if newer := [f"{name} {newest[name]}" for name in SERVERS if newest[name] != have[name]]:
        name = f"{programs.PREFIX_NAME}-{datetime.now(UTC):%Y%m%d%H%M%S%f}"
        programs.install(current.with_name(name), packages, label=", ".join(newer))
        say("They are used from the next start.")
    (current / programs.FINISHED).touch()


def _remove_others(home: Home, current: Path) -> None:
    """Earlier installs, unless another home's servers run from them, and downloads that failed."""
    running = [Path(each.info["exe"]) for each in psutil.process_iter(["exe"]) if each.info["exe"]]
    with programs.install_lock(current.parent):
        kept = (current, programs.current_prefix(home))  # another home may have just upgraded
        for prefix in current.parent.glob(f"{programs.PREFIX_NAME}*"):
            if prefix not in kept and not any(exe.is_relative_to(prefix) for exe in running):
                shutil.rmtree(prefix, ignore_errors=True)


if __name__ == "__main__":
    try:
        upgrade(Home.current())
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        say(f"The servers were not upgraded, and the next start tries again: {cause}")
        os._exit(1)  # rattler's threads can abort an interpreter that is shutting down
