"""Where sentences begin and end."""

import re
from collections.abc import Iterator
from itertools import pairwise

_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St))(?<!\bMrs)(?<!\d)\. +|[!?] +|\n|[。！？]|(?<=\d\d)\. +"
)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each with the space that follows it, so that together they cover the text."""
    return pairwise([0, *(end.end() for end in _END.finditer(text)), len(text)])
