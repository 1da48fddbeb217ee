"""Turns a turn, and the conversation before it, into the numbers that the tagger reads."""

import re
import threading
from dataclasses import dataclass

import numpy as np
import regex
from cachetools import LRUCache, cached

from agents_memory.common.sentences import sentence_spans
from agents_memory.facts.distillers.claim import Context
from agents_memory.search.embedders import Embedder, TokenVectors, Vectors
from agents_memory.search.words import UNSPACED_SCRIPTS

Span = tuple[int, int]

DIMENSIONS = 384
SHAPE_FEATURES = 14
CONTEXT_TEXTS = 4
# Longer sentences are read in pieces, since the embedder sees only so many tokens.
PIECE_BYTES = 420
# Of a long turn, only so many of the first and last sentences are read.
SENTENCES_OF_PERSON = (80, 20)
SENTENCES_OF_ASSISTANT = (5, 2)
SENTENCES_OF_CONTEXT = (1, 1)
TOKENS_REMEMBERED = 2000

_SPACED_PAIR = regex.compile(rf"(?V1)[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED_SCRIPTS}]]{{2}}")
_QUESTION_END = re.compile(r"[?？؟]\W*$")
_BLANKED_LINE = re.compile(r"\n {3,}\r?(?=\n)")
_VISIBLE = re.compile(r"\S")
_QUOTED = re.compile(
    r'"[^"]*"|“[^“”]*”|«[^«»]*»|„[^„“]*“|「[^「」]*」|' r"(?<!\w)['‘].{12,400}?['’](?!\w)"
)


@dataclass
class EncodedTurn:
    text: str
    # Those that were read.
    sentences: list[Span]
    # Where each word or punctuation mark is. The next three have a row for each.
    words: list[Span]
    word_vectors: Vectors
    sentence_vectors: Vectors
    shapes: Vectors
    # A row for each text of the context, which is zero where there is none.
    context: Vectors


class Encoder:
    """Remembers the latest sentences' vectors, since one turn is the next one's context."""

    def __init__(self, embedder: Embedder) -> None:
        remembered: LRUCache[object, TokenVectors] = LRUCache(
            TOKENS_REMEMBERED, getsizeof=lambda tokens: len(tokens.spans) + 1
        )
        # One at a time: the quantised model's output shifts with the rest of a batch.
        self._embed = cached(remembered, condition=threading.Condition())(embedder.embed_tokens)

    def encode(self, text: str, context: Context, *, is_assistant: bool = False) -> EncodedTurn:
        words: list[Span] = []
        word_vectors, sentence_vectors, shapes = [], [], []
        quoted = np.zeros(len(text), dtype=bool)
        for found in _QUOTED.finditer(text):
            quoted[found.start() : found.end()] = True
        limits = SENTENCES_OF_ASSISTANT if is_assistant else SENTENCES_OF_PERSON
        read = _first_and_last(sentences(text), *limits)
        for offset, stop in read:
            sentence = text[offset:stop]
            tokens = self._embed(sentence)
            is_question = bool(_QUESTION_END.search(sentence[-20:]))
            for number, rows in enumerate(_tokens_by_word(sentence, tokens)):
                start, end = offset + tokens.spans[rows[0]][0], offset + tokens.spans[rows[-1]][1]
                word = text[start:end]
                gap = _BLANKED_LINE.sub("", text[words[-1][1] : start]) if words else ""
                words.append((start, end))
                own = tokens.vectors[rows[0] : rows[-1] + 1]
                word_vectors.append(own.mean(axis=0) if len(rows) > 1 else own[0])
                sentence_vectors.append(tokens.pooled)
                shapes.append(
                    [
                        word[:1].isupper(),
                        word.isupper() and len(word) > 1,
                        any(map(str.isdigit, word)),
                        not any(map(str.isalnum, word)),
                        len(rows) > 2,
                        bool(gap),
                        "\n" in gap,
                        gap.count("\n") > 1,
                        number == 0,
                        quoted[start],
                        is_question,
                        is_assistant,
                        context.follows_assistant,
                        min(len(text), 1000) / 1000,
                    ]
                )
        texts = (context.opening, context.previous, context.assistant, context.question)
        return EncodedTurn(
            text,
            read,
            words,
            _rows(word_vectors, DIMENSIONS),
            _rows(sentence_vectors, DIMENSIONS),
            _rows(shapes, SHAPE_FEATURES),
            np.stack([self._gist(each) for each in texts]),
        )

    def _gist(self, text: str) -> Vectors:
        chosen = _first_and_last(sentences(text), *SENTENCES_OF_CONTEXT)
        return unit_mean([self._embed(text[start:stop]).pooled for start, stop in chosen])


def unit_mean(vectors: Vectors | list[Vectors]) -> Vectors:
    """Zero if there are none."""
    total: Vectors = _rows(vectors, DIMENSIONS).sum(axis=0)
    return total / max(float(np.linalg.norm(total)), 1e-6)


def sentences(text: str) -> list[Span]:
    """Without the space around them, and cut where they are too long to embed."""
    pieces = []
    for start, stop in sentence_spans(text):
        rest = text[start:stop].rstrip()
        stop = start + len(rest)
        while word := _VISIBLE.search(text, start, stop):
            start = word.start()
            piece = text[start : min(stop, start + PIECE_BYTES)]
            piece = piece.encode()[:PIECE_BYTES].decode(errors="ignore")
            if start + len(piece) < stop:
                piece = piece.rpartition(" ")[0].rstrip() or piece
            pieces.append((start, start + len(piece)))
            start += len(piece)
    return pieces


def _first_and_last(spans: list[Span], first: int, last: int) -> list[Span]:
    return spans if len(spans) <= first + last else spans[:first] + spans[-last:]


def _tokens_by_word(sentence: str, tokens: TokenVectors) -> list[list[int]]:
    """In scripts that have no spaces, each token stands for a word."""
    groups: list[list[int]] = []
    previous_stop = -1
    for row, (start, stop) in enumerate(tokens.spans):
        touches = start == previous_stop and _SPACED_PAIR.fullmatch(sentence, start - 1, start + 1)
        if touches or start < previous_stop:
            groups[-1].append(row)
        else:
            groups.append([row])
        previous_stop = stop
    return groups


def _rows(rows: object, width: int) -> Vectors:
    return np.asarray(rows, dtype=np.float32).reshape(-1, width)
