"""Turns hits into lines for the prompt, best first, leaving out what a better one already says."""

import re
from collections import defaultdict
from collections.abc import Container

from django.utils.functional import cached_property

from agents_memory.common.own_words import without_echoed_memory
from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Fact, Turn
from agents_memory.recall import sql
from agents_memory.recall.caller import Caller
from agents_memory.recall.prompt import HitLine
from agents_memory.search.hits import Hit
from agents_memory.search.memo import Memo
from agents_memory.search.words import telling_stems, words
from agents_memory.summaries.digests import DigestSource

# A turn with no more words than this beyond what is already given says nothing new.
SPARE_WORDS = 2
OUTDATED = -5.0
SHORT_WORDS = 15
QUESTION_LENGTH = 160
_OF_PERSON = {"i", "m", "am", "is", "have", "has", "my", "their", "the", "user", "s"}
_LAST_QUESTION = re.compile(r"(?<![^.!?。！？\n])[^.!?。！？\n]+[?？؟]\s*$")


class Deduplicator:
    def __init__(
        self, caller: Caller, hits: list[Hit], pinned: list[Fact], query: str, memo: Memo
    ) -> None:
        self._memo = memo
        self.caller, self.hits, self.query = caller, hits, _plain(query)
        self.pinned = {fact.pk for fact in pinned}
        self.facts = (
            self.pinned | {hit.fact_id for hit in hits if hit.fact_id} - caller.outdated_facts
        )
        self.seen: set[tuple[str | None, str, str]] = set()
        # The facts that were left out for saying what another line says, or for being outdated.
        self.dropped: list[Hit] = []
        self.given_turns: set[int | None] = set()
        self.digested = {hit: [DigestSource(**each) for each in hit.sources or ()] for hit in hits}
        self.sources = [source for each in self.digested.values() for source in each]
        # What a fact or a digest gives already of each turn.
        self.stated: dict[int | None, list[str]] = defaultdict(list)
        turns = {hit.turn_id for hit in hits} | {source.turn for source in self.sources}
        if self.facts:
            for turn, text in sql.facts_stated_in(turns, self.facts):
                self.stated[turn].append(text)

    def lines(self) -> list[HitLine]:
        lines = [line for hit in self.hits if (line := self._line(hit))]
        for line in lines:
            if line.is_outdated:
                line.hit.signals["outdated"] = OUTDATED
        lines.sort(key=lambda line: -line.hit.score)
        if not self._questions:
            return lines
        # A question that labels its answer needs no line of its own.
        labels = _plain(" ".join(line.label for line in lines))
        in_labels = {text for text in map(_plain, self._questions.values()) if text in labels}
        return [line for line in lines if _plain(line.text) not in in_labels]

    def further_lines(self, facts: list[Hit]) -> list[HitLine]:
        """Of facts that come after all of `lines`."""
        return [line for hit in facts if (line := self._line(hit))]

    def _line(self, hit: Hit) -> HitLine | None:
        if hit.fact_id in self.caller.outdated_facts:
            self.dropped.append(hit)
            return None
        text, is_outdated = _without_echo(hit), hit.turn_id in self._outdated
        if hit.day:
            text, is_outdated = self._rest_of(self.digested[hit], text)
        asked = self._questions.get((hit.thread_id, hit.seq), "")
        person = self.caller.user if hit.user in self.caller.ids else hit.user
        wording = (
            person,
            _gist(text) if hit.fact_id and self._has_written_facts else _plain(text),
            asked,
        )
        is_repeat = wording in self.seen or self._says_nothing_new(hit)
        # A turn that gives way to its fact must not make that fact look like a repeat.
        if not (is_repeat and hit.turn_id in self.stated):
            self.seen.add(wording)
        self.given_turns.add(hit.turn_id)
        if is_repeat and hit.fact_id:
            self.dropped.append(hit)
        if is_repeat or not text:
            return None
        return HitLine.of(hit, self.caller, text, is_outdated=is_outdated, asked=asked)

    def _says_nothing_new(self, hit: Hit) -> bool:
        if hit.turn_id is None:
            return hit.fact_id in self.pinned
        thread = self.caller.thread
        if thread and hit.thread_id == thread.pk and _plain(hit.excerpt) == self.query:
            return True
        return self._is_stated(hit.turn_id, hit.excerpt)

    def _rest_of(self, sources: list[DigestSource], excerpt: str) -> tuple[str, bool]:
        """A digest's lines that are still true and not given yet. Prose can only be marked."""
        if not any(source.line for source in sources):
            return excerpt, any(source.turn in self._outdated for source in sources)
        kept = [source for source in sources if self._is_new(source)]
        for source in kept:
            self.stated[source.turn].append(source.line)
        return " ".join(dict.fromkeys(source.line for source in kept)), False

    def _is_new(self, source: DigestSource) -> bool:
        if source.fact:
            return source.fact in self._current_facts and source.fact not in map(str, self.facts)
        if source.turn in self._outdated or source.turn in self.given_turns:
            return False
        said = source.line.partition(": ")[2]
        plain = _plain(said)
        is_seen = any(plain in wording for _, wording, _ in self.seen)
        return not (is_seen or self._is_stated(source.turn, said))

    def _is_stated(self, turn: int | None, text: str) -> bool:
        if turn not in self.stated:
            return False
        given = telling_stems(" ".join(each[:2000] for each in self.stated[turn]))
        return len(telling_stems(text[:2000]) - given) <= SPARE_WORDS

    @cached_property
    def _has_written_facts(self) -> bool:
        """An agent's "Lives in Leeds" may stand beside a distilled "I live in Leeds"."""
        return len({hit.relation is None for hit in self.hits if hit.fact_id}) > 1

    @cached_property
    def _current_facts(self) -> set[str]:
        named = [source.fact for source in self.sources if source.fact]
        return set(
            map(str, Fact.objects.current().filter(pk__in=named).values_list("pk", flat=True))
        )

    @cached_property
    def _outdated(self) -> Container[int | None]:
        """The turns that stated or echoed what no longer holds."""
        threads = {hit.thread_id for hit in self.hits} | {each.thread for each in self.sources}
        topic = ("outdated turns", frozenset(self.caller.outdated_facts))
        by_thread = self._memo.each(topic, list(filter(None, threads)), self._read_outdated)
        return {turn for turns in by_thread.values() for turn in turns}

    def _read_outdated(self, threads: list[int]) -> dict[int, list[int]]:
        thread_of = sql.turns_with_outdated_facts(threads, self.caller.outdated_facts)
        by_thread = defaultdict(list)
        for turn, said in with_replies(thread_of).items():
            by_thread[thread_of[said]].append(turn)
        return by_thread

    @cached_property
    def _questions(self) -> dict[tuple[int | None, int | None], str]:
        """What the assistant had just asked, for each short turn of the person's."""
        short = [h for h in self.hits if h.role == Turn.Role.USER and h.word_count <= SHORT_WORDS]
        if not short:
            return {}
        threads, seqs = [hit.thread_id for hit in short], [hit.seq for hit in short]
        questions: dict[tuple[int | None, int | None], str] = {}
        for reply in sql.preceding_replies(threads, seqs, characters=QUESTION_LENGTH):
            question = _LAST_QUESTION.search(reply.ending)
            if question and reply.turn_id not in self.caller.withheld:
                questions[reply.thread_id, reply.next_seq] = question[0].strip()
        return questions


def _without_echo(hit: Hit) -> str:
    """Memory that an agent pasted into a turn would come back as if it had been said again."""
    if hit.role != Turn.Role.USER or (own := without_echoed_memory(hit.text)) == hit.text:
        return hit.excerpt
    return " ".join(hit.stretch(own).split())


def _gist(text: str) -> str:
    """Its stems in order, without the words that only make it first or third person."""
    return " ".join(word.stem for word in words(text) if word.folded not in _OF_PERSON)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
