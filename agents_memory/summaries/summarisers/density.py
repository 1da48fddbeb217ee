"""Chain of Density: each pass adds missing entities, and the summary never grows."""

from agents_memory.common.tokens import estimate_tokens
from agents_memory.summaries.summarisers.interface import Summariser, TurnText
from agents_memory.summaries.summarisers.salience import entities


def write_passes(
    summariser: Summariser, earlier: str, turns: list[TurnText], *, tokens: int, most_passes: int
) -> list[str]:
    """The first draft, and each denser one. A draft that is longer or no richer is thrown away."""
    passes = [summariser.summarise(earlier, turns, tokens)]
    known = entities("\n".join([earlier, *(turn.text for turn in turns)]))

    def entities_kept(text: str) -> int:
        return len(known.keys() & entities(text).keys())

    for attempt in range(1, most_passes):
        if entities_kept(passes[-1]) == len(known):
            break
        denser = summariser.densify(passes[-1], earlier, turns, attempt)
        is_no_longer = estimate_tokens(denser) <= estimate_tokens(passes[-1])
        if is_no_longer and entities_kept(denser) > entities_kept(passes[-1]):
            passes.append(denser)
    return passes
