"""Makes a whole statement of a short answer: "Where do you work?" "Acme." is "I work at Acme"."""

import re

from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import expand, parse

LONGEST_ANSWER = 9

_YES = re.compile(r"(yes|yeah|yep|yup|I (am|do|have))\W*$", re.IGNORECASE)
_NO = re.compile(r"(no|nope|not really)\W*$", re.IGNORECASE)
_EVASION = re.compile(
    r"(not|no|of course|certainly|absolutely|"
    r"none|nothing|never|dunno|thanks?|ok|okay|sure|why|maybe|either|whatever|please)\b",
    re.IGNORECASE,
)
_YOUR_THING = re.compile(
    r"(?:(?:what|who|when|where|which) (is|are)|(?:have|get|provide|share|confirm|give|tell|send|"
    r"need|know)"
    r"(?: me| us)?(?: with)?) ((?:your|the) [\w' -]+?)(?:,? (?:please|so|to proceed|for me)\b.*)?$",
    re.IGNORECASE,
)
_ABOUT_YOU = re.compile(
    r"(?:(\w+) )??(what|which|where|when|who|how many|how much|how often|how long|how)\b ?(.*?) ?"
    r"\b(are|do|did|have|were|will|should) (you|we|I) ?(.*)$",
    re.IGNORECASE,
)
_WHETHER_YOU = re.compile(
    r"(are|do|have) you (?!want|need|like (me|to)|sure|ready|there|mind)(.+)$", re.IGNORECASE
)


def last_question(asked: str) -> str:
    """The assistant's closing question, if it asked only one."""
    questions = re.findall(r"[^.!?\n:]+(?=\?)", asked[-400:])
    if len(questions) != 1:
        return ""
    return re.sub(
        r"^(and|so|also|great|thanks|ok|sure)\b,? ", "", expand(questions[0]), flags=re.IGNORECASE
    )


def as_statement(question: str, said: str) -> str | None:
    """None if it is not a short answer to this question."""
    answer = re.sub(r"^(it|that|they) (is|are|was) ", "", expand(said), flags=re.IGNORECASE)
    answer = re.sub(
        r" (is (fine|best|good|great|ok)|works( best)?|please|would be \w+)$", "", answer
    )
    if re.match(r"(is|are) (the|your) ", question, re.IGNORECASE):
        return None  # the answer's "it" says it better
    if whether := _WHETHER_YOU.match(question):
        if " or " in question or not (_YES.match(answer) or _NO.match(answer)):
            return _whole_answer(question, answer)
        negation = " not" * bool(_NO.match(answer))
        helper = {"are": " am", "have": " have", "do": " do" * bool(negation)}[whether[1].lower()]
        return _mine(f"I{helper}{negation} {whether[3]}")
    clause = parse(answer)
    if not _is_bare(answer):
        return None
    if (
        lx.readings(clause.words[0]) and len(clause.words) > 1 and not clause.tokens[1].istitle()
    ) or clause.words[0] in lx.FUNCTION_WORDS:
        answer = answer[0].lower() + answer[1:]
    if (about := _ABOUT_YOU.match(question)) and "you like" not in question:
        return _mine(_fill_gap(about, answer))
    if thing := _YOUR_THING.search(question):
        is_value = (
            len(clause.words) <= 4 or answer[1:] != answer[1:].lower() or re.search(r"\d", answer)
        )
        return (
            None
            if " and " in question or " or " in question or not is_value
            else _mine(f"{thing[2]} {thing[1] or 'is'} {answer}")
        )
    return _whole_answer(question, answer)


def _is_bare(answer: str) -> bool:
    clause = parse(answer)
    is_short = 0 < len(clause.words) <= LONGEST_ANSWER and not clause.is_statement
    return is_short and not (_YES.match(answer) or _EVASION.match(answer))


def _fill_gap(about: re.Match[str], answer: str) -> str:
    fronted, asking, noun, helper, who, rest = (part or "" for part in about.groups())
    asking, helper = asking.lower(), helper.lower()
    if who.lower() != "you":  # "What should I call you?"
        if noun == "name" or rest.startswith(("call", "address")):
            return f"please call me {answer}"
        instruction = f"please {rest} ".replace(" you ", " me ")
        return instruction + ("by " * (asking == "how")) + answer
    helper = {"are": "am ", "were": "was ", "do": ""}.get(helper, f"{helper} ")
    opens_with_preposition = answer.split()[0].lower() in lx.PREPOSITIONS
    ends_with_preposition = rest.rpartition(" ")[2] in lx.PREPOSITIONS
    link = fronted.lower() or ("in" if asking == "where" else "")
    if asking == "where" and rest == "work":
        link = "at"
    if opens_with_preposition and ends_with_preposition:
        rest = rest.rpartition(" ")[0]
    if opens_with_preposition or ends_with_preposition:
        link = ""
    if asking in ("how many", "how") and noun and noun not in answer:
        answer += " years old" if noun == "old" else f" {noun}"
    elif (
        asking in ("what", "which")
        and noun
        and noun.split()[-1] not in answer
        and not ends_with_preposition
    ):
        answer += f" ({noun})"
    return " ".join(f"I {helper}{rest} {link} {answer}".split())


def _whole_answer(question: str, answer: str) -> str | None:
    if (
        not _is_bare(answer)
        or len(question.split()) > LONGEST_ANSWER
        or re.match(r"(?i)(would|could|can|shall|should)\b", question)
    ):
        return None
    topic = re.sub(
        r"^(?:(?:do|are|have) you |(?:have )?any |have )+", "", question, flags=re.IGNORECASE
    )
    return f"{_mine(topic)}: {answer}"


def _mine(text: str) -> str:
    return re.sub(r"\byour\b", "my", text, flags=re.IGNORECASE)
