"""Turns hits into memories, best first, leaving out what a better one already says."""

import re
from collections import defaultdict
from collections.abc import Container
from functools import cached_property

from agents_memory.common import sql
from agents_memory.conversations.exchanges import with_replies
from agents_memory.models import Fact, Turn
from agents_memory.recall.caller import Caller
from agents_memory.recall.prompt import Memory
from agents_memory.search.hits import Hit
from agents_memory.search.words import telling_stems
from agents_memory.summaries.digests import Source

# A turn with no more words than this beyond what is already given says nothing new.
SPARE_WORDS = 2
OUTDATED = -5.0
SHORT_WORDS = 15
QUESTION_LENGTH = 160
_LAST_QUESTION = re.compile(r"(?<![^.!?。！？\n])[^.!?。！？\n]+[?？؟]\s*$")
_STATED = """
    SELECT turn_id, (SELECT text FROM agent_user_memories WHERE id = fact_id)
    FROM agent_statements WHERE fact_id = ANY(%s::uuid[]) AND turn_id = ANY(%s::bigint[])
"""
_STALE = """
    SELECT turn_id FROM agent_statements
    WHERE thread_id = ANY(%s::bigint[]) AND turn_id IS NOT NULL AND effect <> 'ends' AND (
        SELECT closed_at IS NOT NULL OR expires_at <= now()
        FROM agent_user_memories WHERE id = fact_id
    )
"""
_ASKED = f"""
    SELECT asked.id, answer.thread, answer.seq, right(asked.text, {QUESTION_LENGTH})
    FROM unnest(%s::bigint[], %s::int[]) AS answer (thread, seq), LATERAL (
        SELECT * FROM agent_turns WHERE thread_id = answer.thread AND seq = answer.seq - 1 LIMIT 1
    ) asked WHERE asked.role = 'assistant'
"""


class Sieve:
    def __init__(self, caller: Caller, hits: list[Hit], pinned: list[Fact], query: str) -> None:
        self.caller, self.hits, self.query = caller, hits, _plain(query)
        self.pinned = {fact.pk for fact in pinned}
        self.facts = self.pinned | {hit.fact_id for hit in hits if hit.fact_id}
        self.seen: set[tuple[str | None, str, str]] = set()
        self.given_turns: set[int | None] = set()
        self.digested = {hit: [Source(**each) for each in hit.sources or ()] for hit in hits}
        self.sources = [source for each in self.digested.values() for source in each]
        # What a fact or a digest gives already of each turn.
        self.stated: dict[int | None, list[str]] = defaultdict(list)
        turns = {hit.turn_id for hit in hits} | {source.turn for source in self.sources}
        if self.facts:
            for turn, text in sql.rows(_STATED, [sql.array(self.facts), sql.array(turns)]):
                self.stated[turn].append(text)

    def memories(self) -> list[Memory]:
        found = [memory for hit in self.hits if (memory := self._memory(hit))]
        for memory in found:
            if memory.is_outdated:
                memory.hit.signals["outdated"] = OUTDATED
        found.sort(key=lambda memory: -memory.hit.score)
        quoted = set(map(_plain, self._questions.values()))
        if not quoted:
            return found
        labels = _plain(" ".join(memory.label for memory in found))
        return [m for m in found if _plain(m.text) not in quoted or _plain(m.text) not in labels]

    def _memory(self, hit: Hit) -> Memory | None:
        text, is_outdated = hit.excerpt, hit.turn_id in self._outdated
        if hit.day:
            text, is_outdated = self._rest_of(self.digested[hit], text)
        asked = self._questions.get((hit.thread_id, hit.seq), "")
        wording = (hit.user, _plain(text), asked)
        is_repeat = wording in self.seen or self._says_nothing_new(hit)
        self.seen.add(wording)
        self.given_turns.add(hit.turn_id)
        if is_repeat or not text:
            return None
        return Memory.of(hit, self.caller, text, is_outdated=is_outdated, asked=asked)

    def _says_nothing_new(self, hit: Hit) -> bool:
        if hit.turn_id is None:
            return hit.fact_id in self.pinned
        thread = self.caller.thread
        if thread and hit.thread_id == thread.pk and _plain(hit.excerpt) == self.query:
            return True
        return self._is_stated(hit.turn_id, hit.excerpt)

    def _rest_of(self, sources: list[Source], excerpt: str) -> tuple[str, bool]:
        """A digest's lines that are still true and not given yet. Prose can only be marked."""
        if not any(source.line for source in sources):
            return excerpt, any(source.turn in self._outdated for source in sources)
        kept = [source for source in sources if self._is_news(source)]
        for source in kept:
            self.stated[source.turn].append(source.line)
        return " ".join(dict.fromkeys(source.line for source in kept)), False

    def _is_news(self, source: Source) -> bool:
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
    def _current_facts(self) -> set[str]:
        named = [source.fact for source in self.sources if source.fact]
        return set(
            map(str, Fact.objects.current().filter(pk__in=named).values_list("pk", flat=True))
        )

    @cached_property
    def _outdated(self) -> Container[int | None]:
        """The turns that stated or echoed what no longer holds."""
        threads = {hit.thread_id for hit in self.hits} | {each.thread for each in self.sources}
        return with_replies(turn for (turn,) in sql.rows(_STALE, [sql.array(threads)]))

    @cached_property
    def _questions(self) -> dict[tuple[int | None, int | None], str]:
        """What the assistant had just asked, for each short turn of the person's."""
        short = [h for h in self.hits if h.role == Turn.Role.USER and h.word_count <= SHORT_WORDS]
        places = [sql.array(hit.thread_id for hit in short), sql.array(hit.seq for hit in short)]
        return {
            (thread, seq): question[0].strip()
            for turn, thread, seq, end in (sql.rows(_ASKED, places) if short else ())
            if turn not in self.caller.withheld and (question := _LAST_QUESTION.search(end))
        }


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
