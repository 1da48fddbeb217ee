"""In a person's conversations, tells their own words from those of other speakers."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from agents_memory.conversations.exchanges import with_replies
from agents_memory.facts.statements import ASSISTANT, NAMES_OF_THE_PERSON
from agents_memory.models import Statement, Thread, Turn

_OPENS_WITH_A_NAME = r"^[[:alpha:]][^:\n]{1,30}: "
# "Noor: I have a cold" is a line of a chat, and "Age: 34" is one of a form.
_SPEAKING = re.compile(r"^([^\W\d_][^:\n]{1,30}): (?=.*\b(?:I|i|[Mm]y|[Ww]e|me)\b)", re.MULTILINE)


@dataclass
class Speakers:
    threads: QuerySet[Thread]
    # All of the person's.
    ids: list[str]
    # Names that somebody has said are the person's too, or are to be exported anyway.
    included: Collection[str] = ()

    @cached_property
    def others(self) -> dict[str, int]:
        """Each other speaker's name, with how many turns have their words."""
        return dict(Counter(name for names in self._others_by_turn.values() for name in names))

    @cached_property
    def left_out_turns(self) -> set[int]:
        """Theirs, the replies to them, and whatever else the assistant said that names them."""
        naming = Q(pk__in=[])
        for name in self.others:
            naming |= Q(text__iregex=rf"\m{re.escape(name.split()[0])}\M")
        replies = Turn.objects.filter(
            naming, thread__in=self.shared_threads, role=Turn.Role.ASSISTANT
        )
        return {*with_replies(self._others_by_turn), *replies.values_list("pk", flat=True)}

    @cached_property
    def shared_threads(self) -> set[int]:
        return {self._thread_of[turn] for turn in self._others_by_turn}

    def own(self, statements: QuerySet[Statement]) -> QuerySet[Statement]:
        """A turn that is left out may have lines of the person's, whose facts are theirs."""
        theirs = statements.filter(turn__in=self.left_out_turns)
        own_names = {name for names in self._names.values() for name in names} - set(self.others)
        return statements.exclude(pk__in=theirs.exclude(speaker__in=own_names).values("pk"))

    @cached_property
    def _others_by_turn(self) -> dict[int, set[str]]:
        own = {name.casefold() for name in (*self.included, *NAMES_OF_THE_PERSON, *self._alone)}
        by_turn = {
            turn: {name for name in names if not (name.casefold() in own or self._is_an_id(name))}
            for turn, names in self._names.items()
        }
        return {turn: names for turn, names in by_turn.items() if names}

    @cached_property
    def _names(self) -> dict[int, set[str]]:
        """By turn: its speaker, or those who label its lines."""
        names = defaultdict(set)
        for turn, _, speaker in self._turns:
            if speaker:
                names[turn].add(speaker)
        said = Statement.objects.filter(
            thread__in=self.threads, turn__role=Turn.Role.USER, speaker__gt=""
        )
        for turn, speaker in said.exclude(speaker=ASSISTANT).values_list("turn", "speaker"):
            names[turn].add(speaker or "")
        chats = Turn.objects.filter(
            thread__in=self.threads, role=Turn.Role.USER, text__regex=_OPENS_WITH_A_NAME
        )
        for turn, text in chats.values_list("pk", "text"):
            if len(labels := set(_SPEAKING.findall(text))) > 1:
                names[turn] |= labels
        return names

    @cached_property
    def _alone(self) -> set[str]:
        """Whoever is the only one to speak in one of the person's conversations is that person."""
        by_thread: dict[int, set[str]] = defaultdict(set)
        for turn, thread, _ in self._turns:
            by_thread[thread] |= self._names.get(turn) or {""}
        return {name for names in by_thread.values() if len(names) == 1 for name in names}

    def _is_an_id(self, name: str) -> bool:
        """As "Ana Silva" and "Ana" are for ana.silva@example.com."""
        return any(
            (_parts(name) and _parts(name) <= _parts(each.partition("@")[0])) or name == each
            for each in self.ids
        )

    @cached_property
    def _turns(self) -> list[tuple[int, int, str | None]]:
        said = Turn.objects.filter(thread__in=self.threads, role=Turn.Role.USER)
        return list(said.values_list("pk", "thread", "speaker"))

    @cached_property
    def _thread_of(self) -> dict[int, int]:
        return {turn: thread for turn, thread, _ in self._turns}


def _parts(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))
