"""Just enough English grammar to find a clause's subject, its verb and the rest."""

import re
from dataclasses import dataclass

from agents_memory.facts.distillers.local import lexicon as lx

LONGEST_SUBJECT = 10

# Addresses, amounts, times and codes stay whole.
_TOKEN = re.compile(r"[$£€#@+]?\w+(?:(?:[-./:@+&]|,(?=\d{3})|'(?!s\b))+\w+)*[%+#]*|'s\b|\S")
_DIGIT_LED_CODE = re.compile(r"(?=.{6})(#?\d+[A-Z]+\d|#[A-Z]+\d)[A-Z\d]*")
_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), full)
    for pattern, full in [
        (r"\bi'?m\b", "I am"),
        (r"\bi'?ve\b", "I have"),
        (r"\bcan'?t\b", "cannot"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|would|could|should)n'?t\b", r"\1 not"),
        (r"\b(we|they|you)'?ve\b", r"\1 have"),
        (r"'re\b", " are"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"'s(?= (been|got|gone|moved|changed|become|switched|grown|dropped)\b)", " has"),
        (r"\b(it|he|she|that|there|what|who|here|where|when)'s\b", r"\1 is"),
        (r"\b(it|he|she|that)s\b(?= (a|an|the|now|on|at|in|just|\d|\w+ now))", r"\1 is"),
        (r"(?<!let)'s(?= (a|an|the|now|on|at|in|up|down|not|called)\b)|(?<=name)'s", " is"),
        (r"\bhave got\b(?= (a|an|two|three|\d))", "have"),
        (r"\bi\b(?![.-]\w)", "I"),
    ]
]


def expand(text: str) -> str:
    text = " ".join(text.replace("’", "'").replace("**", "").split())
    for pattern, full in _CONTRACTIONS:
        text = pattern.sub(full, text)
    return text


@dataclass
class Clause:
    """Its words split as subject, then `helpers` (auxiliaries and adverbs), verb and rest."""

    text: str
    tokens: list[str]
    words: list[str]
    subject_end: int = 0
    verb_at: int | None = None

    @property
    def subject(self) -> list[str]:
        return self.words[: self.subject_end]

    @property
    def helpers(self) -> list[str]:
        return self.words[self.subject_end : self.verb_at or 0]

    @property
    def verb_word(self) -> str:
        return "" if self.verb_at is None else self.words[self.verb_at]

    @property
    def verb(self) -> str:
        return lx.verb_lemma(self.verb_word) or self.verb_word

    @property
    def rest_at(self) -> int:
        return self.subject_end if self.verb_at is None else self.verb_at + 1

    @property
    def is_statement(self) -> bool:
        return self.verb_at is not None and self.subject_end > 0

    @property
    def is_command(self) -> bool:
        return self.verb_at is not None and self.subject_end == 0

    @property
    def subject_text(self) -> str:
        return self.span(0, self.subject_end)

    @property
    def is_about_speaker(self) -> bool:
        return not self.subject or not lx.SPEAKER.isdisjoint(self.subject)

    @property
    def is_bygone(self) -> bool:
        """In the simple past: "has moved" and "is based" speak of now."""
        is_present = not {"am", "is", "are", "have", "has"}.isdisjoint(self.helpers)
        return lx.is_past(self.verb_word) and self.verb_word != "been" and not is_present

    @property
    def is_negated(self) -> bool:
        beside_verb = self.helpers + self.words[self.rest_at :][:1]
        return not {"not", "never", "cannot", "no"}.isdisjoint(beside_verb)

    @property
    def is_chat(self) -> bool:
        """Written without capitals, so that they cannot tell its names."""
        return self.text[1:].replace(" I ", "").islower()

    def is_name(self, at: int) -> bool:
        token, word = self.tokens[at], self.words[at]
        if _DIGIT_LED_CODE.fullmatch(token):
            return True
        if word in lx.FUNCTION_WORDS or token in lx.NUMBERS or not word[0].isalpha():
            return False
        if re.search(r"\d|\w\.\w\w", word):  # a code or a domain
            return True
        # Any word has a capital at the start of a sentence, and chat has none at all.
        is_unknown = not lx.readings(word) and not lx.verb_lemma(word)
        return (token != word and (at > 0 or is_unknown)) or (
            is_unknown and self.is_chat and word.isalpha()
        )

    def span(self, start: int, stop: int | None = None) -> str:
        found = list(_TOKEN.finditer(self.text))[start:stop]
        return self.text[found[0].start() : found[-1].end()] if found else ""


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(text)


def parse(text: str) -> Clause:
    text = expand(text)
    tokens = tokenise(text)
    clause = Clause(text, tokens, [token.lower() for token in tokens])
    words = clause.words
    if _opens_as_command(words):
        clause.verb_at = _main_verb(tokens, words, 0)
    elif (finite := _finite_verb(tokens, words)) is not None:
        clause.subject_end = finite
        while clause.subject_end > 1 and _is_adverb(words[clause.subject_end - 1]):
            clause.subject_end -= 1
        clause.verb_at = _main_verb(tokens, words, finite)
    return clause


def _is_adverb(word: str) -> bool:
    return word in lx.ADVERBS or (word.endswith("ly") and set(lx.readings(word)) == {"ADV"})


def _opens_as_command(words: list[str]) -> bool:
    if words[:1] in (["always"], ["never"], ["please"]) or words[:2] == ["do", "not"]:
        return len(words) > 1 and not lx.is_past(words[1])
    if len(words) < 2 or lx.verb_lemma(words[0]) != words[0] or words[0] in lx.FUNCTION_WORDS:
        return False
    # "Text is best" and "Budget went up" open with nouns.
    takes_object = words[1] in lx.DETERMINERS | {"me", "us", "it", "all", "to"}
    return takes_object or _finite_verb(words, words) is None


def _finite_verb(tokens: list[str], words: list[str]) -> int | None:
    if words[:1] and words[0] in lx.SPEAKER | {"he", "she", "it", "they", "you", "there"}:
        return next((n for n in range(1, len(words)) if not _is_adverb(words[n])), None)
    possible = None
    for n, word in enumerate(words[:LONGEST_SUBJECT]):
        before = words[n - 1] if n else "the"
        is_and_i = word == "i" and before == "and"
        if (
            word in {"that", "which", "who", "when", "where", "because", ":", "we", "i"}
            and not is_and_i
            and n
        ):
            break
        if (word in ("and", "but") and possible) or (
            word == "," and words[0] not in lx.DETERMINERS
        ):
            break
        if (
            before in lx.DETERMINERS | lx.PREPOSITIONS | {"'s"}
            and not (n == 1 and word in lx.AUXILIARIES)
        ) or n == 0:
            continue
        if word in lx.AUXILIARIES and not tokens[n].istitle():
            return n
        lemma = lx.verb_lemma(word)
        if not lemma or word in lx.FUNCTION_WORDS or word.endswith("ing") or tokens[n].istitle():
            continue
        after_plural = before == "i" or (before.endswith("s") and lx.lemma_of(before) != before)
        if word != lemma or after_plural or _is_adverb(before):
            if set(lx.readings(word)) <= {"VERB"} and word not in ("called", "named"):
                return n
            possible = possible or n
    return possible


def _main_verb(tokens: list[str], words: list[str], at: int) -> int:
    """Walks past auxiliaries: in "has just been moved" it is "moved"."""
    verb = at
    for n in range(at, len(words)):
        word = words[n]
        if _is_adverb(word) or word == "please":
            continue
        if n > at and tokens[n].istitle():
            break
        helper = words[verb]
        if n > at and helper in lx.BE | {"have", "has", "had", "got", "get"}:
            if not (
                lx.verb_lemma(word)
                and (lx.is_past(word) or word.endswith("ing") or word in ("cut", "set", "quit"))
            ):
                break
        elif n > at and helper in lx.AUXILIARIES and lx.verb_lemma(word) != word:
            break
        verb = n
        if word not in lx.AUXILIARIES | {"got", "get"}:
            break
    return verb
