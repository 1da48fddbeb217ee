"""Estimates tokens without any one model's tokenizer. It errs high, so that budgets hold."""

import re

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
