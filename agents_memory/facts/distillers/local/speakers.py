"""Parts a group chat that names its speakers in the text, as in "Noor: hello"."""

import re
from itertools import pairwise

from agents_memory.facts.distillers.local.tagger import Part, TaggedTurn

MOST_LABELS = 30
_LABEL = re.compile(
    r"^[ \t]*(?:\[(?P<bracketed>[^\W\d_][\w .'’-]{0,30})\]:?"
    r"|[*@]{0,2}(?P<plain>[^\W\d_][\w.'’-]{0,20}(?: [\w.'’-]{1,20})?)\*{0,2}(?:：|:(?= )))",
    re.MULTILINE,
)
_NAMES = (Part.SPEAKER, Part.NAMED_SUBJECT)


def by_speaker(tagged: TaggedTurn) -> list[tuple[str, str]]:
    """Each name, with the turn blanked but for their words. Empty unless it opens with a name.

    A chat that follows some other words has been pasted.
    """
    text = tagged.turn.text
    labels = [label for label in _LABEL.finditer(text) if _is_a_name(label, tagged)][:MOST_LABELS]
    if not labels or text[: labels[0].start()].strip():
        return []
    starts = pairwise([*(label.start() for label in labels), len(text)])
    return [
        (label["bracketed"] or label["plain"], " " * label.end() + text[label.end() : end])
        for label, (_, end) in zip(labels, starts, strict=True)
    ]


def _is_a_name(label: re.Match[str], tagged: TaggedTurn) -> bool:
    """And not "Update:" or "Allergies:"."""
    start, stop = label.span("bracketed") if label["bracketed"] else label.span("plain")
    words = [n for n, (begins, _) in enumerate(tagged.turn.words) if start <= begins < stop]
    if not words or tagged.chances[words].mean() >= 0.5:  # it is part of a fact
        return False
    return bool(tagged.parts[words][:, _NAMES].sum(axis=1).mean() >= 0.5)
