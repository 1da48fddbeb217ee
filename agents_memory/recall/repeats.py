"""Turns hits into memories, best first, leaving out what a better one already says."""

import re
from collections import defaultdict
from collections.abc import Container
from functools import cached_property

from django.db.models import Q
from django.db.models.functions import Right

from agents_memory.conversations.exchanges import with_replies
from agents_memory.facts.history import is_current
from agents_memory.models import Digest, Fact, Passage, Statement, Turn
from agents_memory.recall.caller import Caller
from agents_memory.recall.prompt import Memory
from agents_memory.retrieval.english import FUNCTION_WORDS
from agents_memory.retrieval.ranker import Hit
from agents_memory.retrieval.words import words
from agents_memory.summaries.digests import Source, sources_of

# A turn with no more words than this beyond what is already given says nothing new.
SPARE_WORDS = 2
OUTDATED = -5.0
SHORT_WORDS = 15
QUESTION_LENGTH = 160
_LAST_QUESTION = re.compile(r"[^.!?。！？\n]+[?？؟]\s*$")


class Sieve:
    def __init__(self, caller: Caller, hits: list[Hit], pinned: list[Fact], query: str) -> None:
        self.caller, self.hits, self.query = caller, hits, _plain(query)
        self.pinned = {fact.pk for fact in pinned}
        self.facts = self.pinned | {hit.passage.fact_id for hit in hits if hit.passage.fact_id}
        self.seen: set[tuple[str | None, str, str]] = set()
        self.given_turns: set[int | None] = set()
        # The words of each turn that a fact or a digest gives already.
        self.stated: dict[int | None, set[str]] = defaultdict(set)
        sources = Statement.objects.filter(fact__in=self.facts, turn__isnull=False).order_by()
        for turn, text in sources.values_list("turn", "fact__text"):
            self.stated[turn] |= _stems(text)

    def memories(self) -> list[Memory]:
        found = [memory for hit in self.hits if (memory := self._memory(hit))]
        for memory in found:
            if memory.is_outdated:
                memory.hit.signals["outdated"] = OUTDATED
        found.sort(key=lambda memory: -memory.hit.score)
        quoted = set(map(_plain, self._questions.values()))
        labels = _plain(" ".join(memory.label for memory in found))
        return [m for m in found if _plain(m.text) not in quoted or _plain(m.text) not in labels]

    def _memory(self, hit: Hit) -> Memory | None:
        passage, text = hit.passage, hit.passage.excerpt
        is_outdated = passage.turn_id in self._outdated
        if passage.digest:
            text, is_outdated = self._rest_of(passage.digest, text)
        asked = self._questions.get((passage.thread_id, passage.seq), "")
        wording = (passage.user, _plain(text), asked)
        is_repeat = wording in self.seen or self._says_nothing_new(passage)
        self.seen.add(wording)
        self.given_turns.add(passage.turn_id)
        if is_repeat or not text:
            return None
        return Memory.of(hit, self.caller, text, is_outdated=is_outdated, asked=asked)

    def _says_nothing_new(self, passage: Passage) -> bool:
        if passage.turn is None:
            return passage.fact_id in self.pinned
        if passage.thread == self.caller.thread and _plain(passage.excerpt) == self.query:
            return True
        return self._is_stated(passage.turn_id, passage.excerpt)

    def _rest_of(self, digest: Digest, excerpt: str) -> tuple[str, bool]:
        """Its lines that are still true and not given yet. An LLM's prose can only be marked."""
        sources = sources_of(digest)
        if not any(source.line for source in sources):
            return excerpt, any(source.turn in self._outdated for source in sources)
        kept = [source for source in sources if self._is_news(source)]
        for source in kept:
            self.stated[source.turn] |= _stems(source.line)
        return " ".join(dict.fromkeys(source.line for source in kept)), False

    def _is_news(self, source: Source) -> bool:
        if source.fact:
            return source.fact in self._current_facts and source.fact not in map(str, self.facts)
        if source.turn in self._outdated or source.turn in self.given_turns:
            return False
        said = source.line.partition(": ")[2]
        is_seen = any(_plain(said) in wording for _, wording, _ in self.seen)
        return not (is_seen or self._is_stated(source.turn, said))

    def _is_stated(self, turn: int | None, text: str) -> bool:
        return turn in self.stated and len(_stems(text) - self.stated[turn]) <= SPARE_WORDS

    @cached_property
    def _digested(self) -> list[Source]:
        digests = (hit.passage.digest for hit in self.hits if hit.passage.digest)
        return [source for digest in digests for source in sources_of(digest)]

    @cached_property
    def _current_facts(self) -> set[str]:
        named = [source.fact for source in self._digested if source.fact]
        return set(
            map(str, Fact.objects.filter(is_current(), pk__in=named).values_list("pk", flat=True))
        )

    @cached_property
    def _outdated(self) -> Container[int | None]:
        """The turns that stated or echoed what no longer holds."""
        threads = {hit.passage.thread_id for hit in self.hits} | {s.thread for s in self._digested}
        stated = Statement.objects.filter(
            thread__in=threads, turn__isnull=False, fact__isnull=False
        )
        stale = stated.exclude(effect=Statement.Effect.ENDS).filter(~is_current("fact__"))
        return with_replies(stale.values_list("turn", flat=True))

    @cached_property
    def _questions(self) -> dict[tuple[int | None, int | None], str]:
        """What the assistant had just asked, for each short turn of the person's."""
        before = Q(pk__in=[])
        for passage in (hit.passage for hit in self.hits):
            if passage.role == Turn.Role.USER and passage.seq and passage.word_count <= SHORT_WORDS:
                before |= Q(thread=passage.thread_id, seq=passage.seq - 1)
        turns = Turn.objects.filter(before, role=Turn.Role.ASSISTANT)
        ends = turns.exclude(pk__in=self.caller.withheld).values_list(
            "thread", "seq", Right("text", QUESTION_LENGTH)
        )
        return {
            (thread, seq + 1): question[0].strip()
            for thread, seq, end in ends
            if (question := _LAST_QUESTION.search(end))
        }


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _stems(text: str) -> set[str]:
    return {word.stem for word in words(text[:2000]) if word.folded not in FUNCTION_WORDS}
