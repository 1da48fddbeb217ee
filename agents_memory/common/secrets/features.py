"""Splits a text into tokens, picks those that could be a secret, and describes each of those."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterator

from agents_memory.common.secrets.labels import Label, is_called_harmless, labels_around, labels_in
from agents_memory.common.spans import Span

# How far from a label, in characters, a word or a number is looked at.
REACH = 100
# How much of a question counts, and for how much of its answer.
QUESTION_CHARACTERS, ANSWER_CHARACTERS = 200, 160
WORDS_BEFORE, WORDS_AFTER, WORDS_ASKED = 8, 6, 14

_UNSPACED = r"\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
_PART = rf"""[^\s"“”„«»'‘’`,;:=()\[\]{{}}<>?，。、：！？{_UNSPACED}]"""
# A mask, digits in groups, one or two characters of a script without spaces, or any other run.
_TOKEN = re.compile(
    r"\[secret\]|\*{2,}|\d++(?:(?:[ .\xa0-]| - )\d++(?![^\W_]|/)){1,24}"
    rf"|[{_UNSPACED}]{{1,2}}|(?:(?!\*\*){_PART}){{1,300}}(?<![.])(?:['’][a-z]{{1,2}}\b)?"
)
# Letters with a digit, and with a capital or a symbol too.
_MADE_UP = re.compile(r"(?<!\S)(?=\S{0,40}\d)(?=\S{0,40}[a-z]{2})\S{0,40}?[A-Z!@#$%&*]")
# An abbreviation joined to words, as in Q3-planning.
_COMPOUND = re.compile(r"[A-Z\d]{2,5}(?:-[A-Za-z][a-z]{2,})+")
# A date, a price or an e-mail address.
_ORDINARY = re.compile(
    r"(?:19|20)\d\d-[01]\d-[0-3]\d\b|[$€£][\d.]+$|[\w.+-]+@[a-z][a-z.-]*\.[a-z]{2,}$"
)
_DIGIT_WORD = re.compile("zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple")
_SHAPES = [
    (re.compile(pattern), mark)
    for pattern, mark in [(r"[A-Z]+", "A"), (r"[^\W\dA_]+", "a"), (r"\d+", "0")]
]


def described_tokens(
    text: str, asked: str, vocabulary: Container[str]
) -> Iterator[tuple[Span, list[str]]]:
    """A word that is not in the vocabulary is described by its shape."""
    asked = asked[-QUESTION_CHARACTERS:]
    labels, asked_for = labels_in(text), labels_in(asked)
    is_answer = bool(asked_for) or (asked.rstrip().endswith("?") and len(text) < ANSWER_CHARACTERS)
    if not (labels or is_answer or _MADE_UP.search(text)):
        return
    spans = [found.span() for found in _TOKEN.finditer(text)]
    words = [_known(text[start:stop], vocabulary) for start, stop in spans]
    question = _question(asked, asked_for, vocabulary)
    for index, (start, stop) in enumerate(spans):
        token, near = text[start:stop], labels_around(labels, start)
        kinds = {each.kind for each in near if each and abs(each.start - start) < REACH}
        is_early = start < ANSWER_CHARACTERS
        if is_answer and is_early:
            kinds |= {"answer", *(label.kind for label in asked_for)}
        if _could_be_secret(token, kinds) and not is_called_harmless(text, start):
            features = [
                *_of_token(token, words[index]),
                *_of_place(text, spans, words, index),
                *_of_labels(near, spans, index),
                *(question if is_early else ()),
            ]
            yield (start, stop), features


def _could_be_secret(token: str, kinds: set[str]) -> bool:
    if token == "[secret]" or not any(map(str.isalnum, token)) or _ORDINARY.match(token):
        return False
    if any(map(str.isdigit, token)):
        return bool(kinds or (_MADE_UP.match(token) and not _COMPOUND.fullmatch(token)))
    is_digit = bool(kinds) and _DIGIT_WORD.fullmatch(token.lower()) is not None
    is_a_key = "key" in kinds and not token.isalpha()
    return is_digit or is_a_key or not kinds.isdisjoint({"password", "phrase", "access"})


def _known(token: str, vocabulary: Container[str]) -> str:
    word = token.lower().replace("’", "").replace("'", "").rstrip("!")
    return word if word in vocabulary else f"<{_shape(token)[:4]}>"


def _shape(token: str) -> str:
    """As "Aa0!" is for "Winter2024!"."""
    for pattern, mark in _SHAPES:
        token = pattern.sub(mark, token)
    return token


def _of_token(token: str, word: str) -> list[str]:
    shape, digits = _shape(token), sum(map(str.isdigit, token))
    features = [f"word {word}", f"shape {shape[:8]}", f"changes {min(len(shape), 12)}"]
    features += [f"length {_rounded(len(token))}", *(f"has {mark}" for mark in set(shape))]
    if digits:
        features += [f"digits {min(digits, 20)}", f"form {re.sub(r'[0-9]', '9', token)[:20]}"]
        features.append(f"starts {token[:2].lower()}")
    return features


def _of_place(text: str, spans: list[Span], words: list[str], index: int) -> list[str]:
    start, stop = spans[index]
    before = ["^", "^", "^", *words[max(index - WORDS_BEFORE, 0) : index]]
    after = [*words[index + 1 : index + 1 + WORDS_AFTER], "$", "$"]
    previous = text[slice(*spans[index - 1])] if index else ""
    gap_before = text[spans[index - 1][1] if index else 0 : start]
    gap_after = text[stop : spans[index + 1][0] if index + 1 < len(spans) else None]
    return [
        *(f"{step} {before[step]}" for step in (-1, -2, -3)),
        *(f"+{step + 1} {after[step]}" for step in (0, 1)),
        *(f"before {word}" for word in before[3:]),
        *(f"after {word}" for word in after[:-2]),
        f"pair before {before[-2]} {before[-1]}",
        f"pair after {after[0]} {after[1]}",
        # The end of a name such as DB_PASSWORD or clientSecret.
        f"name ends {previous[-4:].lower()}",
        f"gap before {gap_before[-3:]}",
        f"gap after {gap_after[:2]}",
        f"place {_rounded(index)}",
        f"tokens {_rounded(len(spans))}",
    ]


def _of_labels(near: tuple[Label | None, Label | None], spans: list[Span], index: int) -> list[str]:
    features = []
    for side, label in zip(("left", "right"), near, strict=True):
        steps = abs(bisect_left(spans, (label.start,)) - index) if label else REACH
        kind = label.kind if label and steps < 2 * WORDS_BEFORE else "none"
        features += [f"{side} {kind}", f"{side} {kind} {_rounded(min(steps, 2 * WORDS_BEFORE))}"]
    return features


def _question(asked: str, labels: list[Label], vocabulary: Container[str]) -> list[str]:
    if not asked:
        return []
    words = [_known(token, vocabulary) for token in _TOKEN.findall(asked)[-WORDS_ASKED:]]
    features = [f"asked {word}" for word in words] + [f"asked ends {asked.rstrip()[-1:]}"]
    if labels:
        features += [
            f"asked for {labels[-1].kind}",
            f"asked {_rounded((len(asked) - labels[-1].stop) // 5)} ago",
        ]
    return features


def _rounded(count: int) -> int:
    return count if count < 9 else 2 ** count.bit_length()
