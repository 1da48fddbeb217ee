"""What a summary should keep: names, numbers, dates and decisions."""

import re

from agents_memory.common.secrets.labels import names_a_secret
from agents_memory.common.sentences import sentence_spans
from agents_memory.common.spans import SECRET_MASK
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.words import codes, words
from agents_memory.summaries.summarisers.interface import TurnText

LONGEST_SENTENCE = 280
# For one turn. The rest of a pasted log would crowd everything else out.
MOST_SENTENCES = 60
SHORT_ANSWER = 40
# Marks a term as an ordinary word, as against an entity.
WORD_PREFIX = "~"

_MARKUP = re.compile(r"\*\*|__|`|^\s*(?:[-*#>]+|\d+[.)])\s+")
_NO_NAMES = {*FUNCTION_WORDS, "ok", "okay", "lol", "omg"}
_CAPITALISED = re.compile(r"[^\W\d_][\w'’-]+")
_DATE_OR_NUMBER_WORD = re.compile(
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
    found = _split(turn.text)
    is_reply = turn.role == "user" and before is not None and before.role != "user"
    if before and is_reply and found and len(found[0]) <= SHORT_ANSWER:
        ending = sentences(TurnText(before.role, before.text[-LONGEST_SENTENCE:]))
        if ending and ending[-1].endswith(("?", "？")):
            _, _, question = ending[-1].partition(": ")
            found[0] = f"(asked “{question}”) {found[0]}"
        elif not ending and before.text.rstrip().endswith("?"):
            del found[0]  # the answer to a question about a secret
    safe = (each for each in found if not (SECRET_MASK in each or names_a_secret(each)))
    return [f"{turn.speaker}: {each}" for each in safe]


def _split(text: str) -> list[str]:
    text = text[: MOST_SENTENCES * LONGEST_SENTENCE]
    found = []
    for start, stop in sentence_spans(text):
        sentence = " ".join(_MARKUP.sub("", text[start:stop]).split())
        if any(character.isalnum() for character in sentence):
            found.append(_shortened(sentence))
    return found[:MOST_SENTENCES]


def _shortened(sentence: str) -> str:
    if len(sentence) <= LONGEST_SENTENCE:
        return sentence
    cut = sentence[:LONGEST_SENTENCE]
    return (cut.rpartition(" ")[0] or cut) + " …"


def entities(text: str) -> dict[str, str]:
    """The names, numbers and dates in it, folded, each with its spelling."""
    found = {code.folded: text[code.start : code.stop] for code in codes(text)}
    found |= {word[0].casefold(): word[0] for word in _DATE_OR_NUMBER_WORD.finditer(text)}
    for word in _CAPITALISED.finditer(text):
        name = re.sub(r"['’]\w{1,2}$", "", word[0])
        if name[0].isupper() and len(name) > 1 and name.casefold() not in _NO_NAMES:
            before = text[max(word.start() - 4, 0) : word.start()]
            if name.isupper() or not _BEFORE_A_CAPITAL.search(before):
                found.setdefault(name.casefold(), name)
    return found


def is_decision(text: str) -> bool:
    return bool(_DECISION.search(text))


def term_weights(line: str) -> dict[str, float]:
    """What each entity and word of a line would add to a summary that lacks it."""
    speaker, _, text = line.partition(": ")
    # What the person says cannot be worked out again. What the assistant says mostly can.
    weight = 1.0 if speaker == "User" else 0.6
    stems = {word.stem for word in words(text, for_query=True) if word.folded not in FUNCTION_WORDS}
    if is_decision(text) and not text.endswith("?"):
        per_word = 0.45
    elif len(stems) > 2:
        per_word = 0.12
    else:
        per_word = 0.02
    word_weights = {WORD_PREFIX + stem: per_word * weight for stem in stems}
    return word_weights | dict.fromkeys(entities(text), weight)
