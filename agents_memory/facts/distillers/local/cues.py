"""The words with which people say that something has changed, ended or been added."""

import re

from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause, parse

_INSTEAD_OF = re.compile(
    r"(?:,? (?:instead of|rather than)|, (?:and )?not| but not|,? (?:up|down) from|,? replacing)"
    r" (.+?)(?= now| from now|[,;]|$)",
    re.IGNORECASE,
)
_FROM = re.compile(
    r" (?:away )?(?:from|off) (?!now)(.+?)(?= (?:over )?to )"
    r"| from (?!now|next)([\w ]+?)(?= last| this|,|$)",
    re.IGNORECASE,
)
_SWAPPED = re.compile(r"(?i)\b(?:replaced|swapped|traded(?: in)?) (.+?) (?:in )?(?:with|for) ")
_NO_LONGER = re.compile(
    r"\bno (longer|more)\b|\b(not|never|cannot)\b.*\b(any ?more|any longer|after all)\b"
    r"|(?<!am )(?<!get )(?<!got )\bused to\b"
    r"|\b(g[ai]ven? up|got rid of|broken? up|called off|moved out of|came off|am off)\b",
    re.IGNORECASE,
)
_ADDS = re.compile(
    r"(?i)\b(also|another|too|as well|second|additional|other|in addition)\b(?! (much|many|long))"
)
# "Some new recipes" and "New York" announce nothing.
_NEW = re.compile(r"^[Nn]ew\b|\b([Mm]y|[Oo]ur|[Tt]he|'s|(got|have|has|started) a) new\b(?! one)")
_NOT_NOW = re.compile(r"\b(now and (then|again)|a while now)\b")


def is_activity(clause: Clause) -> bool:
    has_direction = not {"to", "from", "by", "up", "over"}.isdisjoint(clause.words)
    return clause.is_about_speaker and clause.verb in lx.ACTIVITY_VERBS and not has_direction


def signals_change(clause: Clause) -> bool:
    verb_and_next = clause.words[max(clause.rest_at - 1, 0) :][:3]
    has_changed = any(
        lx.verb_lemma(word) in lx.CHANGE_VERBS and (lx.is_past(word) or word.endswith("ing"))
        for word in verb_and_next
    )
    is_redone = clause.verb_word.startswith("re") and lx.is_past(clause.verb_word[2:])
    return (
        (has_changed and "grew up" not in clause.text and not is_activity(clause))
        or is_redone
        or clause.verb in ("switch", "change", "update", "cut")
        or not lx.CHANGE_WORDS.isdisjoint(_NOT_NOW.sub("", " ".join(clause.words)).split())
        or any(phrase in clause.text.lower() for phrase in lx.CHANGE_PHRASES)
        or _NEW.search(clause.text) is not None
    )


def adds(clause: Clause) -> bool:
    return _ADDS.search(clause.text) is not None


def retracts(clause: Clause) -> bool:
    has_ended = clause.verb in lx.ENDING_VERBS and (
        lx.is_past(clause.verb_word) or clause.verb == "quit"
    )
    names_a_successor = not {"to", "and", "now", "for"}.isdisjoint(clause.words)
    # "Order A1234 was cancelled" is news of the order, and the id still means what it did.
    is_news = any(lx.CODE.fullmatch(word) for word in clause.subject)
    return (has_ended and not (names_a_successor or is_news)) or _NO_LONGER.search(
        clause.text
    ) is not None


def split_off_former(clause: Clause) -> tuple[Clause, str]:
    """An old value named beside the new one is left out of the fact, and kept as evidence."""
    found = _INSTEAD_OF.search(clause.text)
    if not found and clause.verb in lx.CHANGE_VERBS | {"go"} and " to " in clause.text:
        found = _FROM.search(clause.text)
    if found:
        return parse(clause.text.replace(found[0], "", 1)), found[found.lastindex or 1]
    if found := _SWAPPED.search(clause.text):
        return parse(clause.text.replace(found[0], "switched to ", 1)), found[1]
    return clause, ""
