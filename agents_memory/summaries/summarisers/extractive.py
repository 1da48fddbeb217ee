"""The summariser that needs no LLM. Every word of its summary was really said, in that order."""

import heapq
import re
from collections.abc import Iterable

from agents_memory.common.tokens import estimate_tokens
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.summaries.summarisers.interface import TurnText
from agents_memory.summaries.summarisers.salience import (
    WORD_PREFIX,
    entities,
    is_decision,
    sentences,
    term_weights,
)

# For each density pass, how many words are kept on either side of an entity.
REACH = (8, 5, 3, 2, 1)
SHORT_TAIL = 3
LEAST_GAIN = 0.1
_QUALIFIER = re.compile(
    r"(?i)^(no|not|never|without|\w+n['’]t|cannot|unless|except|if|maybe|might)\W*$"
)
_FILLERS = frozenset({"a", "an", "the", "just", "really", "very", "also", "please", "actually"})


class ExtractiveSummariser:
    most_characters = 400_000

    def summarise(self, earlier: str, turns: list[TurnText], tokens: int) -> str:
        lines = _lines(earlier, turns)
        return _written(lines, _choose(lines, [], tokens))

    def densify(self, summary: str, earlier: str, turns: list[TurnText], attempt: int) -> str:
        """Trims every line around its entities, and spends the room on those that are missing."""
        reach = REACH[min(attempt, len(REACH)) - 1]
        originals = _lines(earlier, turns)
        summary_lines = summary.splitlines()
        lines = [_trimmed(line, reach) for line in originals]
        kept = _origins(summary_lines, originals)
        for index, line in zip(kept, summary_lines, strict=True):
            lines[index] = _trimmed(line, reach)
        chosen = _choose(lines, kept, estimate_lines(summary_lines), only_entities=True)
        while len(chosen) > len(kept) and not _is_no_longer(_written(lines, chosen), summary):
            chosen.pop()
        return _written(lines, chosen)


def estimate_lines(lines: Iterable[str]) -> int:
    return sum(estimate_tokens(f"{line}\n") for line in lines)


def _is_no_longer(new: str, old: str) -> bool:
    return len(new) <= len(old) and estimate_tokens(new) <= estimate_tokens(old)


def _lines(earlier: str, turns: list[TurnText]) -> list[str]:
    """All that a summary may be made of, in order and without repeats."""
    lines = earlier.splitlines()
    previous = None
    for turn in turns:
        lines += sentences(turn, previous)
        previous = turn
    return list(dict.fromkeys(lines))


def _written(lines: list[str], chosen: list[int]) -> str:
    return "\n".join(lines[index] for index in sorted(chosen))


def _origins(summary_lines: list[str], originals: list[str]) -> list[int]:
    """The index of the line that each was trimmed from. Trimming only ever leaves words out."""
    origins = []
    candidates = enumerate(originals)  # each search goes on from the last
    for line in summary_lines:
        words = [word for word in line.split() if word != "…"]
        origins.append(next(index for index, text in candidates if _has_in_order(text, words)))
    return origins


def _has_in_order(line: str, wanted: list[str]) -> bool:
    rest = iter(line.split())
    return all(word in rest for word in wanted)


def _choose(
    lines: list[str], kept: list[int], tokens: int, *, only_entities: bool = False
) -> list[int]:
    """Greedily, the lines that add most for their length, in the order of choosing."""
    weights = [term_weights(line) for line in lines]
    costs = [estimate_lines([line]) for line in lines]
    chosen = list(kept)
    tokens_left = tokens - sum(costs[index] for index in kept)
    covered = {term for index in kept for term in weights[index]}

    def gain(index: int) -> float:
        new = {term: weight for term, weight in weights[index].items() if term not in covered}
        if only_entities and all(term.startswith(WORD_PREFIX) for term in new):
            return 0
        return sum(new.values())

    # A line's gain only falls, so it need be worked out again only when it comes to the top.
    # Of two that are equal, the later wins: it may correct the other.
    heap = [(-gain(index) / costs[index], -index) for index in range(len(lines))]
    heapq.heapify(heap)
    while heap:
        index = -heapq.heappop(heap)[1]
        if costs[index] > tokens_left:
            continue
        added = gain(index)
        if chosen and added < LEAST_GAIN:
            continue
        entry = (-added / costs[index], -index)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
            continue
        chosen.append(index)
        covered |= weights[index].keys()
        tokens_left -= costs[index]
    return chosen


def _trimmed(line: str, reach: int) -> str:
    """The line with only the words near its entities, unless that loses one or saves nothing."""
    speaker, _, text = line.partition(": ")
    words = text.split()
    kept = _indexes_to_keep(text, reach)
    written: list[str] = []
    for index, word in enumerate(words):
        if index in kept:
            if index == 0 or word.casefold() not in _FILLERS:
                written.append(word)
        elif written and not written[-1].endswith(("…", ",", ".")):
            written.append("…")
    trimmed_text = " ".join(written)
    trimmed = f"{speaker}: {trimmed_text}"
    has_every_entity = entities(trimmed_text).keys() >= entities(text).keys()
    return trimmed if has_every_entity and len(trimmed) < len(line) else line


def _indexes_to_keep(text: str, reach: int) -> set[int]:
    """Negations and conditions stay, and a decision stays whole: a cut could turn the sense."""
    words = text.split()
    names = entities(text).values()
    anchors = [index for index, word in enumerate(words) if any(name in word for name in names)]
    if not anchors or is_decision(text):
        return set(range(len(words)))
    content = [index for index, word in enumerate(words) if word.casefold() not in FUNCTION_WORDS]
    kept: set[int] = set()
    for anchor in anchors:
        before = [index for index in content if index < anchor][-reach:]
        after = [index for index in content if index > anchor][: reach // 2]
        kept.update(range(min(before, default=anchor), max(after, default=anchor) + 1))
    kept.update(index for index, word in enumerate(words) if _QUALIFIER.match(word))
    tail = range(max(kept) + 1, len(words))
    if len(tail) <= SHORT_TAIL:
        kept.update(tail)
    return kept
