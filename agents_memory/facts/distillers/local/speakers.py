"""Parts a group chat that names its speakers in the text, as in "Noor: hello"."""

import re
from itertools import pairwise

import regex

from agents_memory.facts.distillers.local.description import FIRST_PERSON, KIN
from agents_memory.facts.distillers.local.tagger import Part, TaggedTurn

MOST_LABELS = 30
LEAST_CHANCE_OF_NAME = 0.08
_WORD = r"[\w.'’#-]{1,20}"
_LABEL = regex.compile(
    r"^[ \t]*(?:\[(?P<name>\p{L}[\w .'’-]{0,30})\]:?"
    rf"|(?P<is_handle><)[@+]?(?P<name>\p{{L}}{_WORD})>(?= )"
    rf"|\*{{0,2}}(?P<is_handle>@)?(?P<name>\p{{L}}(?:{_WORD})?(?: {_WORD}){{0,3}})"
    r"(?: \([^()\n]{1,30}\))?\*{0,2}(?:：|:\*{0,2}(?= )))",
    regex.MULTILINE,
)
# "dave_92" and "kim77" are no headings, as "Q3" and "Step 2" are.
_HANDLE = re.compile(r"[^\W_]+_\w+|[a-z][a-z.]{2,}\d{2,}|\w+#\d{4}")
_HEADINGS = ("Update", "Edit", "Note", "Also", "Correction", "Context", "Question", "Problem")
_NAMES = (Part.SPEAKER, Part.NAMED_SUBJECT)


def by_speaker(tagged: TaggedTurn) -> list[tuple[str, str]]:
    """Each name, with the turn blanked but for their words. Empty unless it opens with a name.

    A chat that follows some other words has been pasted.
    """
    text = tagged.turn.text
    found = list(_LABEL.finditer(text))
    if not found or text[: found[0].start()].strip() or not _is_a_name(found[0], tagged):
        return []
    # In a chat, whoever then says "I" is a speaker too, however unlike a name their label is.
    names = {each["name"] for each in found if _is_a_name(each, tagged) or _speaks(each)}
    labels = [label for label in found if label["name"] in names][:MOST_LABELS]
    starts = pairwise([*(label.start() for label in labels), len(text)])
    return [
        (label["name"], " " * label.end() + text[label.end() : end])
        for label, (_, end) in zip(labels, starts, strict=True)
    ]


def _speaks(label: regex.Match[str]) -> bool:
    is_one_word = label["name"].istitle() and " " not in label["name"]
    return (
        is_one_word
        and label["name"] not in _HEADINGS
        and bool(FIRST_PERSON.match(label.string, label.end() + 1))
    )


def _is_a_name(label: regex.Match[str], tagged: TaggedTurn) -> bool:
    """And not "Update:" or "Allergies:"."""
    start, stop = label.span("name")
    words = [n for n, (begins, _) in enumerate(tagged.turn.words) if start <= begins < stop]
    if not words:
        return False
    if label["is_handle"]:
        return True
    if _HANDLE.fullmatch(label["name"]) or KIN.fullmatch(label["name"]):
        # "first_name: Ana" and "Son: Tom" are lines of a form.
        return FIRST_PERSON.search(tagged.turn.text, stop, stop + 200) is not None
    is_in_a_fact = tagged.chances[words].mean() >= 0.5
    chance = tagged.parts[words][:, _NAMES].sum(axis=1).mean()
    return bool(chance >= LEAST_CHANCE_OF_NAME and not is_in_a_fact)
