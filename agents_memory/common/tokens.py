"""Estimates tokens without any one model's tokenizer. It errs high, so that budgets hold."""

import re
from bisect import bisect

BYTES_PER_TOKEN = 4
# Past this, the rest of a text is taken to be like its start.
_MOST_READ = 200_000
_PIECE = re.compile(r"[A-Z]{2}|[A-Z]?[a-z]{1,6}|\d\d?|[!-~\n]")


def estimate_tokens(text: str) -> int:
    """Never more for a whole than for its lines, each with its line break, added up."""
    if len(text) > _MOST_READ:
        return estimate_tokens(text[:_MOST_READ]) * len(text) // _MOST_READ
    size = len(text.encode(errors="replace"))
    beyond_ascii = size - len(text.encode("ascii", errors="ignore"))
    return max(len(_PIECE.findall(text)) + -(-beyond_ascii // 2), -(-size // BYTES_PER_TOKEN))


def clip_to_tokens(text: str, tokens: int) -> str:
    """As much of its start as fits, ending with a line or a sentence where that loses little."""
    if estimate_tokens(text) <= tokens:
        return text
    fits = bisect(range(len(text)), tokens, key=lambda length: estimate_tokens(text[:length])) - 1
    start = text[: max(fits, 0)]
    end = max(start.rfind("\n"), start.rfind(". ") + 1)
    return start[:end] if end > len(start) // 2 else start.rpartition(" ")[0] or start
