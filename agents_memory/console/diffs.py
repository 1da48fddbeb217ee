"""What changed between two versions of core memory, word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from agents_memory.common.secrets import without_secrets

_WORD_OR_SPACE = re.compile(r"\s+|\S+")


@dataclass
class SectionDiff:
    name: str
    # Stretches of text, each after its kind: "same", "removed" or "added".
    pieces: list[tuple[str, str]]


def section_diffs(old: dict[str, str], new: dict[str, str]) -> list[SectionDiff]:
    diffs = []
    for name in new | old:
        before = old.get(name, "")
        after = new.get(name, "")
        if before != after:
            diffs.append(
                SectionDiff(
                    name, _pieces(without_secrets(before, name), without_secrets(after, name))
                )
            )
    return diffs


def _pieces(before: str, after: str) -> list[tuple[str, str]]:
    old_words = _WORD_OR_SPACE.findall(before)
    new_words = _WORD_OR_SPACE.findall(after)
    matcher = SequenceMatcher(str.isspace, old_words, new_words)
    pieces = []
    for operation, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        old_text = "".join(old_words[old_start:old_stop])
        new_text = "".join(new_words[new_start:new_stop])
        if operation == "equal":
            pieces.append(("same", old_text))
            continue
        if old_text:
            pieces.append(("removed", old_text))
        if new_text:
            pieces.append(("added", new_text))
    return pieces
