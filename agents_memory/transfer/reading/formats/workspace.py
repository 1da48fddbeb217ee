"""A CowAgent workspace, in its documented layout or that of its code."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from agents_memory.common.problems import Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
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
_DayOrSection = date | tuple[str, bool]
_PATH = re.compile(
    rf"(?P<root>(?:.*/)??)(?:(?P<section>{'|'.join(SECTIONS)})"
    r"|memory/(?:daily/)?(?P<day>\d{4}-\d\d-\d\d))\.md",
    re.IGNORECASE,
)


def _select(files: list[File]) -> list[File]:
    """Those of the outermost workspace. Its skills may have files with the same names."""
    by_root = defaultdict(list)
    for file in files:
        if path := _PATH.fullmatch(file.name):
            by_root[path["root"]].append(file)
    if not by_root:
        return []
    return by_root[min(by_root, key=len)]


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("CowAgent workspace")
    # Where both layouts are present, neither may replace the other: their texts are joined.
    texts: dict[_DayOrSection, list[str]] = defaultdict(list)
    places: dict[_DayOrSection, str] = {}
    for file in files:
        try:
            target = _day_or_section(file)
            text = file.whole().strip()
        except ValueError:
            yield Unreadable(file.name, "its name is not a date.")
        except Problem as problem:
            yield Unreadable(file.name, str(problem))
        else:
            if text and text not in texts[target]:
                texts[target].append(text)
                places.setdefault(target, file.name)
    for target, place in places.items():
        text = "\n\n".join(texts[target])
        if isinstance(target, date):
            yield DailyNote(place, target, text)
        else:
            name, is_agents_own = target
            yield CoreSection(place, name, text, is_agents_own)


def _day_or_section(file: File) -> _DayOrSection:
    path = _PATH.fullmatch(file.name)
    assert path
    if path["day"]:
        return date.fromisoformat(path["day"])
    return SECTIONS[path["section"].lower()]


FORMAT = FileFormat(_select, _read)
