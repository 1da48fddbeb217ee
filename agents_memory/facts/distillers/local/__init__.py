"""The distiller that needs no LLM. A small network marks the words that are worth keeping."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agents_memory.common.own_words import own_words
from agents_memory.facts.distillers.claim import Claim, Context, Exchange, Traits, Utterance
from agents_memory.facts.distillers.local import description, wording
from agents_memory.facts.distillers.local.corrections import correct_parts
from agents_memory.facts.distillers.local.dates import pin_dates
from agents_memory.facts.distillers.local.encoding import Encoder
from agents_memory.facts.distillers.local.make_believe import make_believe
from agents_memory.facts.distillers.local.reader import Reader, is_readable
from agents_memory.facts.distillers.local.speakers import by_speaker
from agents_memory.facts.distillers.local.tagger import (
    Flag,
    TaggedSpan,
    TaggedTurn,
    Tagger,
)
from agents_memory.facts.distillers.local.thresholds import (
    LEAST_CHANCE_AS_CHANGE,
    LEAST_CHANCE_OF_ACT,
    LEAST_CHANCE_OF_LONE_CLAUSE,
    least_chance,
)
from agents_memory.facts.distillers.local.widening import may_hold_a_secret, widened
from agents_memory.facts.distillers.relations import OF_THE_ASSISTANT, OF_THE_PERSON
from agents_memory.search.embedders import DEFAULT_MODEL, Embedder
from agents_memory.search.words import telling_stems

WEIGHTS = Path(__file__).with_name("weights")
LONGEST_FACT = 400
MOST_CLAIMS = 30
_NO_LONGER = re.compile(
    r"[^,;]*(?:\bno longer\b[^,;]*|(?:\bnot|n['’]?t)\b[^,;]* any ?(?:more|longer))", re.IGNORECASE
)
_CLAUSE = r"(I(?:['’](?:m|ve))? [\w '’-]{3,60}?)"
_TWO_CLAUSES = re.compile(rf"{_CLAUSE},? and {_CLAUSE}[.!]?", re.IGNORECASE)


def weights_file(model: str, network: str) -> Path:
    """Of the network of this name that goes with this embedding model."""
    language = "english" if model == DEFAULT_MODEL else "multilingual"
    return WEIGHTS / f"{language}-{network}.onnx"


class LocalDistiller:
    def __init__(self, embedder: Embedder, model: str) -> None:
        """`model` is the embedder's name."""
        self._encoder = Encoder(embedder)
        self.reader = Reader(weights_file(model, "reader")) if model == DEFAULT_MODEL else None
        tagger_file = weights_file(model, "tagger")
        self._tagger = Tagger(tagger_file, self.reader)
        # Vectors from other weights cannot be compared with these.
        self.weights = hashlib.sha256(tagger_file.read_bytes()).hexdigest()[:8]

    def distil(self, exchange: Exchange) -> list[list[Claim]]:
        return [self._claims(each) for each in exchange.utterances]

    def describe(self, text: str) -> tuple[Traits, bytes | None]:
        """The traits and the vector of a fact that these weights did not make."""
        tagged = self.tag(text[:LONGEST_FACT], Context())
        if tagged is None:
            return Traits(weights=self.weights), None
        span = tagged.whole()
        vector = description.vector_of(span, has_question=False)
        return description.traits_of(span, self.weights), vector

    def tag(self, text: str, context: Context, *, is_assistant: bool = False) -> TaggedTurn | None:
        if self.reader and not is_readable(text):
            return None
        turn = self._encoder.encode(text, context, is_assistant=is_assistant)
        if not turn.words:
            return None
        tagged = self._tagger.tag(turn)
        if not is_assistant:  # "My flight was cancelled" reads like an act of the assistant's
            tagged.relations[:, len(OF_THE_PERSON) :] = 0
        correct_parts(tagged)
        return tagged

    def _claims(self, utterance: Utterance) -> list[Claim]:
        context, is_assistant = utterance.context, utterance.is_assistant
        tagged = self.tag(own_words(utterance.text), context, is_assistant=is_assistant)
        if tagged is None:
            return []
        speakers = [] if is_assistant else by_speaker(tagged)
        claims = [] if speakers else self._claims_in(tagged, utterance)
        for name, their_words in speakers:
            if theirs := self.tag(their_words, Context()):
                claims += [replace(c, speaker=name) for c in self._claims_in(theirs, utterance)]
        if not (claims or is_assistant):
            claims = [c for each in _clauses(tagged) for c in self._claims_alone(each, utterance)]
        return claims[:MOST_CLAIMS]

    def _claims_alone(self, clause: str, utterance: Utterance) -> list[Claim]:
        tagged = self.tag(clause, utterance.context)
        is_sure = tagged is not None and tagged.whole().chance >= LEAST_CHANCE_OF_LONE_CLAUSE
        return self._claims_in(tagged, utterance) if tagged and is_sure else []

    def _claims_in(self, tagged: TaggedTurn, utterance: Utterance) -> list[Claim]:
        claims: list[Claim] = []
        untrue = make_believe(tagged.turn.text)
        spans = [
            span
            for span in tagged.facts()
            if _may_be_a_fact(span, utterance, untrue)
            and (self._is_likely(span) or _is_a_change(span))
        ]
        for span in widened(spans):
            claims += self.claims_of(span, utterance)
        return claims

    def _is_likely(self, span: TaggedSpan) -> bool:
        return span.chance >= least_chance(span, has_reader=self.reader is not None)

    def claims_of(self, span: TaggedSpan, utterance: Utterance) -> Iterator[Claim]:
        """One, or one for each item of a list."""
        text = wording.without_former_value(span)
        if not any(map(str.isalnum, text)):
            return
        is_answer = span.has(Flag.NEEDS_QUESTION) or wording.is_bare(text, span)
        question = utterance.context.question if is_answer and not utterance.is_assistant else ""
        subject = description.subject_of(span)
        traits = description.traits_of(span, self.weights)
        traits.tentative = not self._is_likely(span)
        claim = Claim(
            text=text,
            quote=utterance.text[slice(*span.characters())],
            subject=subject,
            relation=span.relation,
            value=", ".join(span.texts_of(*description.VALUES)) or None,
            entities=description.entities_of(span, subject),
            traits=traits,
            concerns=description.concerns_of(span, text, subject),
            retracts=span.has(Flag.RETRACTS) or _NO_LONGER.fullmatch(text) is not None,
            vector=description.vector_of(span, has_question=bool(question)),
        )
        items = wording.split_list(text, span, is_answer=bool(question))
        for each in [_for_item(claim, *item) for item in items] or [claim]:
            pinned, each.expires_at = pin_dates(each.text, utterance.at)
            each.text = wording.as_sentence(pinned, question)
            yield each


def _clauses(tagged: TaggedTurn) -> list[str]:
    """Of a turn such as "I live in York and I love tea", which the tagger may pass over whole.

    Each keeps its place in the text, so that it can be quoted.
    """
    found = _TWO_CLAUSES.fullmatch(tagged.turn.text)
    return [" " * found.start(n) + found[n] + "." for n in (1, 2)] if found else []


def _may_be_a_fact(span: TaggedSpan, utterance: Utterance, untrue: list[range]) -> bool:
    start, stop = span.characters()
    if span.chance < LEAST_CHANCE_AS_CHANGE or stop - start > LONGEST_FACT:
        return False
    if may_hold_a_secret(span):
        return False
    if span.relation != "instruction" and any(start in each for each in untrue):
        return False
    is_an_act = span.relation in OF_THE_ASSISTANT and span.chance >= LEAST_CHANCE_OF_ACT
    return is_an_act or not utterance.is_assistant


def _is_a_change(span: TaggedSpan) -> bool:
    return span.has(Flag.CHANGES) or span.has(Flag.RETRACTS)


def _for_item(claim: Claim, text: str, value: str) -> Claim:
    stems = telling_stems(text)
    traits = claim.traits.model_copy(update={"is_item": True})
    traits.values = [sorted(telling_stems(value))]
    traits.names = [name for name in traits.names if name in stems]
    entities = [each for each in claim.entities if each in text or each.startswith("my ")]
    # If another item is forgotten, it must not live on in this one's quote.
    quote = next((each for each in (text, value) if each in claim.quote), claim.quote)
    return replace(claim, text=text, quote=quote, value=value, entities=entities, traits=traits)
