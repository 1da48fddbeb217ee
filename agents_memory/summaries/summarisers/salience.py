"""What a summary should keep: names, numbers, dates and decisions."""

import re
from itertools import pairwise

from agents_memory.common.secrets import has_secret
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.words import codes, words
from agents_memory.summaries.summarisers.interface import TurnText

LONGEST_SENTENCE = 280
# Of one turn. The rest of a pasted log would crowd everything else out.
MOST_SENTENCES = 60
SHORT_ANSWER = 40

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St))(?<!\bMrs)(?<!\d)\. +|[!?] +|\n|[。！？]|(?<=\d\d)\. +"
)
_MARKUP = re.compile(r"\*\*|__|`|^\s*(?:[-*#>]+|\d+[.)])\s+")
_CAPITALISED = re.compile(r"[^\W\d_][\w'’-]+")
_TOLD_IN_WORDS = re.compile(
    r"\b((?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|tonight|yesterday|january|february"
    r"|april|june|july|august|september|october|november|december|two|three|four|five|six|seven"
    r"|eight|nine|ten|twelve|twenty|hundred|thousand|million)\b",
    re.IGNORECASE,
)
_DECISION = re.compile(
    r"\b(decid\w+|agreed?|approv\w+|cho(?:o?se|sen)|confirm(?:ed)?|booked|cancel\w*|let's|go with"
    r"|going with|will|won't|must|never|always|prefer\w*|deadline|due|rule|instead"
    r"|call me|allergic)\b",
    re.IGNORECASE,
)
# What ends a sentence or a label, after which any word takes a capital.
_BEFORE_A_CAPITAL = re.compile(r"(?:^|[.!?:\n…\"“(\[>-])\s*$")


def sentences(turn: TurnText, before: TurnText | None = None) -> list[str]:
    """Each as a line that says who spoke. A short answer takes its question with it."""
    text = turn.text[: MOST_SENTENCES * LONGEST_SENTENCE]
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    pieces = (" ".join(_MARKUP.sub("", text[a:b]).split()) for a, b in pairwise(ends))
    found = [_shortened(piece) for piece in pieces if any(map(str.isalnum, piece))][:MOST_SENTENCES]
    is_answer = turn.role == "user" and before and before.role != turn.role
    if found and before and is_answer and len(found[0]) <= SHORT_ANSWER:
        asked = sentences(TurnText(before.role, before.text[-LONGEST_SENTENCE:]))[-1:]
        if asked and asked[0].endswith(("?", "？")):
            found[0] = f"(asked “{asked[0].partition(': ')[2]}”) {found[0]}"
        elif before.text.rstrip().endswith("?") and not asked:
            found = found[1:]  # the answer to a question about a secret
    return [f"{turn.speaker}: {each}" for each in found if not has_secret(each)]


def _shortened(sentence: str) -> str:
    if len(sentence) <= LONGEST_SENTENCE:
        return sentence
    cut = sentence[:LONGEST_SENTENCE]
    return (cut.rpartition(" ")[0] or cut) + " …"


def entities(text: str) -> dict[str, str]:
    """The names, numbers and dates in it, folded, each with its spelling."""
    found = {code.folded: text[code.start : code.stop] for code in codes(text)}
    found |= {told[0].casefold(): told[0] for told in _TOLD_IN_WORDS.finditer(text)}
    for word in _CAPITALISED.finditer(text):
        name = re.sub(r"['’]\w{1,2}$", "", word[0])
        if name[0].isupper() and len(name) > 1 and name.casefold() not in FUNCTION_WORDS:
            before = text[max(word.start() - 4, 0) : word.start()]
            if name.isupper() or not _BEFORE_A_CAPITAL.search(before if word.start() else ""):
                found.setdefault(name.casefold(), name)
    return found


def is_decision(text: str) -> bool:
    return bool(_DECISION.search(text))


def term_weights(line: str) -> dict[str, float]:
    """What a line would add to a summary, by key. A key counts only the first time."""
    speaker, _, text = line.partition(": ")
    # What the person says cannot be worked out again. What the assistant says mostly can.
    weight = 1.0 if speaker == "User" else 0.6
    plain = {w.stem for w in words(text, for_query=True) if w.folded not in FUNCTION_WORDS}
    per_word = 0.12 if len(plain) > 2 else 0.02
    if is_decision(text) and not text.endswith("?"):
        per_word = 0.45
    return {f"~{stem}": per_word * weight for stem in plain} | dict.fromkeys(entities(text), weight)
