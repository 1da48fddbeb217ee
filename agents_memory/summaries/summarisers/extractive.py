"""The summariser that needs no LLM. Every word of its summary was really said, in that order."""

import heapq
import re
from collections.abc import Iterable

from agents_memory.common.tokens import estimate_tokens
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.summaries.summarisers.interface import TurnText
from agents_memory.summaries.summarisers.salience import (
    entities,
    is_decision,
    sentences,
    term_weights,
)

# For each density pass, how many words are kept on either side of an entity.
REACH = (8, 5, 3, 2, 1)
SHORT_TAIL = 3
LEAST_WORTH = 0.1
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
        whole, held = _lines(earlier, turns), summary.splitlines()
        lines = [_trimmed(line, reach) for line in whole]
        kept = _places(held, whole)
        for place, line in zip(kept, held, strict=True):
            lines[place] = _trimmed(line, reach)
        chosen = _choose(lines, kept, estimate_lines(held), only_entities=True)
        while len(chosen) > len(kept) and not _is_no_longer(_written(lines, chosen), summary):
            chosen.pop()
        return _written(lines, chosen)


def estimate_lines(lines: Iterable[str]) -> int:
    return sum(estimate_tokens(f"{line}\n") for line in lines)


def _is_no_longer(new: str, old: str) -> bool:
    return len(new) <= len(old) and estimate_tokens(new) <= estimate_tokens(old)


def _lines(earlier: str, turns: list[TurnText]) -> list[str]:
    new = (sentences(turn, before) for turn, before in zip(turns, [None, *turns], strict=False))
    return list(dict.fromkeys([*earlier.splitlines(), *(line for lines in new for line in lines)]))


def _written(lines: list[str], chosen: list[int]) -> str:
    return "\n".join(lines[place] for place in sorted(chosen))


def _places(held: list[str], whole: list[str]) -> list[int]:
    """Where each line of a summary came from. Trimming only ever leaves words out."""
    places: list[int] = []
    for line in held:
        own = [word for word in line.split() if word != "…"]
        first = places[-1] + 1 if places else 0
        places.append(next(n for n in range(first, len(whole)) if _has_in_order(whole[n], own)))
    return places


def _has_in_order(line: str, wanted: list[str]) -> bool:
    rest = iter(line.split())
    return all(word in rest for word in wanted)


def _choose(
    lines: list[str], kept: list[int], tokens: int, *, only_entities: bool = False
) -> list[int]:
    """Greedily, the lines that add most for their length, in the order of choosing."""
    values, costs = list(map(term_weights, lines)), [estimate_lines([line]) for line in lines]
    chosen, left = list(kept), tokens - sum(costs[place] for place in kept)
    covered = {key for place in kept for key in values[place]}

    def gain(place: int) -> float:
        new = {key: worth for key, worth in values[place].items() if key not in covered}
        if only_entities and all(key.startswith("~") for key in new):
            return 0
        return sum(new.values())

    # A line's gain only falls, so it need be worked out again only when it comes to the top.
    # Of two that are equal, the later wins: it may correct the other.
    heap = [(-gain(place) / costs[place], -place) for place in range(len(lines))]
    heapq.heapify(heap)
    while heap:
        place = -heapq.heappop(heap)[1]
        if costs[place] > left or (worth := gain(place)) < (LEAST_WORTH if chosen else 0):
            continue
        if heap and (entry := (-worth / costs[place], -place)) > heap[0]:
            heapq.heappush(heap, entry)
            continue
        chosen.append(place)
        covered |= values[place].keys()
        left -= costs[place]
    return chosen


def _trimmed(line: str, reach: int) -> str:
    """Negations and conditions stay, and a decision stays whole: a cut could turn the sense."""
    speaker, _, text = line.partition(": ")
    names, pieces = entities(text).values(), text.split()
    anchors = [n for n, piece in enumerate(pieces) if any(name in piece for name in names)]
    if not anchors or is_decision(text):
        anchors, reach = list(range(len(pieces))), 0
    telling = [n for n, piece in enumerate(pieces) if piece.casefold() not in FUNCTION_WORDS]
    near = set()
    for anchor in anchors:
        before, after = [n for n in telling if n < anchor], [n for n in telling if n > anchor]
        ends = [anchor, *before[len(before) - min(reach, len(before)) :], *after[: reach // 2]]
        near |= set(range(min(ends), max(ends) + 1))
    near |= {n for n, piece in enumerate(pieces) if _QUALIFIER.match(piece)}
    if len(pieces) - max(near) <= SHORT_TAIL + 1:
        near |= set(range(max(near), len(pieces)))
    out: list[str] = []
    for n, piece in enumerate(pieces):
        if n in near and (piece.casefold() not in _FILLERS or n == 0):
            out.append(piece)
        elif n not in near and out and not out[-1].endswith(("…", ",", ".")):
            out.append("…")
    trimmed = f"{speaker}: {' '.join(out)}"
    is_sound = entities(" ".join(out)).keys() >= entities(text).keys() and len(trimmed) < len(line)
    return trimmed if is_sound else line
