"""Writes a tagged span as a fact, in the person's own words."""

import re

from agents_memory.facts.distillers.local.description import VALUES
from agents_memory.facts.distillers.local.tagger import Flag, TaggedSpan
from agents_memory.search.words import telling_stems

LONGEST_QUESTION = 140
LONGEST_ITEM = 5
# Each item of such a list can change while the others stay.
_LISTED_RELATIONS = ("medication", "allergy", "language", "uses", "pet", "device")
_BETWEEN_ITEMS = re.compile(r",? (?:and|&|plus|y|et|und|и) |, |、", re.IGNORECASE)
_BINDS_ITEMS = re.compile(
    r"\b(between|both|mix\w*|combin\w*|together|either|or|only)\b", re.IGNORECASE
)
_LOOSE_ENDS = re.compile(
    r"^(?:[\s,.;:!?…*•–—，。-]|(?:and|but|so|also|btw)\b)+|(?:[\s,.;:!?…*•–—，。！(-]|\b(?:and|but))+$",
    re.IGNORECASE,
)
_NAMES_A_FORMER_VALUE = re.compile(
    r"\W*(?:from|not|instead|rather|off|up from|down from|quit|left|sold|stopped|dropped|swapped"
    r"|replaced|traded|no longer|used to|von|de|desde|statt)\b",
    re.IGNORECASE,
)
_ONLY_A_POINTER = re.compile(r"(?:\W|\b(?:it|its|s|is|that|thats|make|now)\b)*", re.IGNORECASE)
_QUESTION_OPENER = re.compile(r"^(?:(?:and|so|also|great|thanks|ok|okay|sure),? )+", re.IGNORECASE)


def without_former_value(span: TaggedSpan) -> str:
    """ "I moved from Leeds to York" must not leave Leeds in a current fact."""
    text = span.tagged.turn.text
    start, stop = span.characters()
    if text.count("(", start, stop) > text.count(")", start, stop) and text.startswith(")", stop):
        stop += 1
    former = span.former_words()
    if former is None:
        return trimmed(text[start:stop])
    begins, ends = span.characters(former)
    before, after = text[start:begins].rstrip(" ,"), text[ends:stop]
    # Cutting anything else out of the middle would not leave a sentence.
    is_safe = not (before and trimmed(after)) or _NAMES_A_FORMER_VALUE.match(text, begins)
    # A "not" that was cut out by itself would turn the fact into its opposite.
    has_a_value = telling_stems(text[begins:ends]) - {"t", "never", "longer", "anymor"}
    return trimmed(before + after if is_safe and has_a_value else text[start:stop])


def is_bare(text: str, span: TaggedSpan) -> bool:
    """It has no word but its value, as in "it's 36k"."""
    value = " ".join(span.texts_of(*VALUES))
    return _ONLY_A_POINTER.fullmatch(text.replace(value, "", 1)) is not None


def trimmed(text: str) -> str:
    return _LOOSE_ENDS.sub("", " ".join(text.replace("**", "").split()))


def split_list(text: str, span: TaggedSpan, *, is_answer: bool) -> list[tuple[str, str]]:
    """Each item's own statement, with its value. Empty if the text is not plainly a list.

    What follows the list stays with its last item, as it may be true of no other.
    """
    values = span.texts_of(*VALUES)
    is_listing = span.relation in _LISTED_RELATIONS and not span.has(Flag.CHANGES)
    if not (is_listing and values) or _BINDS_ITEMS.search(text):
        return []
    lead, found, rest = text.partition(values[0])
    lead = re.sub(r"(?i)\b(an?|two|three) $", "", lead)
    items = _BETWEEN_ITEMS.split(text[len(lead) :])
    pieces = [piece for value in values for piece in _BETWEEN_ITEMS.split(value)]
    if not (found and rest and (lead or is_answer)) or len(items) != len(pieces) or len(items) < 2:
        return []
    if text.endswith(f", {items[-1]}") and items[-1] != pieces[-1]:  # it goes on to something else
        return []
    for item, piece in zip(items, pieces, strict=True):
        opens_with_value = re.match(rf"(?i)(?:an? |two |three )?{re.escape(piece)}", item)
        if not opens_with_value or len(item.split()) > LONGEST_ITEM:
            return []
    return [(lead + item, piece) for item, piece in zip(items, pieces, strict=True)]


def as_sentence(text: str, question: str) -> str:
    if question:
        question = _QUESTION_OPENER.sub("", " ".join(question.replace("**", "").split()))
        if len(question) > LONGEST_QUESTION:
            question = "…" + question[-LONGEST_QUESTION:].split(" ", 1)[-1]
        return f"Asked “{_capitalised(question)}”: {text}"
    text = _capitalised(text)
    # A full stop would look like part of an address, and some scripts have their own.
    ends_in_address = re.search(r"\S[@/]\S+$", text)
    return text if ends_in_address or text[-1] >= "\u0e00" else f"{text}."


def _capitalised(text: str) -> str:
    """Not "iPhone" or "ana@example.com"."""
    is_plain_word = re.match(r"[^\W\d_]+(?:['’]\w+)?(?= |$)", text)
    return text[0].upper() + text[1:] if is_plain_word and is_plain_word[0].islower() else text
