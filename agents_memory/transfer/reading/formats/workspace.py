"""A CowAgent workspace, in its documented layout or that of its code."""

import re
from collections.abc import Iterator
from datetime import date

from agents_memory.common.problems import Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import (
    CoreSection,
    DailyNote,
    ReadingState,
    Record,
    Unreadable,
)

# Each file's section of core memory, and whether it is the agent's own.
SECTIONS = {
    "system": ("system", True),
    "agent": ("persona", True),
    "rule": ("rules", True),
    "user": ("profile", False),
    "memory/core": ("memory", False),
    "memory": ("memory", False),
}
_PATH = re.compile(
    rf"(?P<root>(?:.*/)??)(?:(?P<section>{'|'.join(SECTIONS)})"
    r"|memory/(?:daily/)?(?P<day>\d{4}-\d\d-\d\d))\.md",
    re.IGNORECASE,
)


def workspace_files(files: list[File]) -> list[File]:
    """Those of the outermost workspace. Its skills may have files with the same names."""
    found = [(path["root"], file) for file in files if (path := _PATH.fullmatch(file.name))]
    root = min((root for root, _ in found), key=len, default=None)
    return [file for each, file in found if each == root]


def read_workspace(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("CowAgent workspace")
    # Where both layouts are present, neither may replace the other.
    texts: dict[tuple[str, bool] | date, tuple[str, list[str]]] = {}
    for file in files:
        path = _PATH.fullmatch(file.name)
        assert path
        try:
            day = path["day"]
            key = date.fromisoformat(day) if day else SECTIONS[path["section"].lower()]
            if text := file.whole().strip():
                texts.setdefault(key, (file.name, []))[1].append(text)
        except ValueError:
            yield Unreadable(file.name, "its name is not a date.")
        except Problem as problem:
            yield Unreadable(file.name, str(problem))
    for key, (place, parts) in texts.items():
        text = "\n\n".join(dict.fromkeys(parts))
        yield (
            DailyNote(place, key, text)
            if isinstance(key, date)
            else CoreSection(place, key[0], text, key[1])
        )
