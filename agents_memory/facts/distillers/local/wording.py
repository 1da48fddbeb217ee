"""Rewords a clause so that it reads as a note about the person: "Lives in Leeds.\""""

import re

from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause

_THEIRS = {
    "i am": "they are", "i was": "they were", "i": "they", "we": "they", "me": "them", "us": "them",
    "my": "their", "our": "their", "mine": "theirs", "ours": "theirs", "myself": "themselves",
    "ourselves": "themselves",
}  # fmt: skip
# Titles in quotes, and the US, keep their words.
_PRONOUN = re.compile(
    rf"\"[^\"]*\"|“[^”]*”|\bUS\b|\b(?i:type|war|part|phase|stage|class|level) I\b|"
    rf"(?<![\w@./-])(?i:({'|'.join(_THEIRS)}))(?![\w@/-]|\.\w)"
)


def as_note(clause: Clause) -> str:
    if clause.is_command:
        instruction = re.sub(r"^please,? |,? please$", "", clause.text, flags=re.IGNORECASE)
        return f"Tells the assistant: {instruction[0].lower()}{instruction[1:]}."
    text = clause.text
    if clause.subject == ["i"]:
        finite = next(
            (n for n in range(1, clause.rest_at) if clause.words[n] in lx.AUXILIARIES),
            clause.rest_at - 1,
        )
        verb = lx.third_person(clause.words[finite])
        text = f"{clause.span(1, finite)} {verb} {clause.span(finite + 1)}".strip()
    text = re.sub(
        r"(?i)^(my [\w ]{1,30}?) and I\b",
        lambda both: f"I and {both[1][0].lower()}{both[1][1:]}",
        text,
    )
    text = _PRONOUN.sub(lambda found: _THEIRS[found[1].lower()] if found[1] else found[0], text)
    first, space, rest = text.partition(" ")
    is_plain_word = first.isalpha() and first.islower()
    return f"{first.capitalize() if is_plain_word else first}{space}{rest}."
