"""Stored text made safe and legible for a page."""

import json
from contextlib import suppress
from typing import Any

from agents_memory.common.limits import storable
from agents_memory.common.spans import masked
from agents_memory.console.clean_texts import secrets_in

# Longer text is cut, with a link to the whole of it.
SHOWN_CHARACTERS = 8000
# So much more is read, lest a secret be cut short and not recognised.
SECRET_MARGIN = 300
SCANNED_CHARACTERS = SHOWN_CHARACTERS + SECRET_MARGIN


class Screened(str):
    """Text whose secrets are masked already, or have been revealed. See console.secrets."""


def clip(text: str, length: int = SHOWN_CHARACTERS) -> str:
    """Every stored text goes through this on its way to a page, so it masks secrets too."""
    is_cut = len(text) > length + SECRET_MARGIN
    if not isinstance(text, Screened):
        text = text[: length + SECRET_MARGIN]
        text = masked(text, secrets_in(text))
    return storable(text[:length]) + "…" * (is_cut or len(text) > length)


def is_long(text: str) -> bool:
    return len(text) > SHOWN_CHARACTERS


def adds_to(quote: str | None, fact: str) -> bool:
    """Whether it has words that the fact does not show already."""
    return " ".join((quote or "").casefold().split()) not in fact.casefold()


def pretty(value: Any) -> str:
    """JSON, or text that holds JSON, indented. Other text stays as it is."""
    kind = Screened if isinstance(value, Screened) else str
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and _may_be_json(value):
            value = json.loads(value)
        if not isinstance(value, str):
            return clip(
                kind(json.dumps(value, indent=2, ensure_ascii=False)), SHOWN_CHARACTERS * 10
            )
    return clip(kind(value))


def _may_be_json(text: str) -> bool:
    return len(text) <= SHOWN_CHARACTERS and text.lstrip().startswith(("{", "["))
