"""Resolves the references of logged recalls. What is erased or forgotten has no text."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models.functions import Substr

from agents_memory.common.json_object import Json
from agents_memory.common.own_words import without_echoed_memory
from agents_memory.common.secrets import without_secrets
from agents_memory.common.spans import Span, masked_stretch
from agents_memory.conversations.secrets import secrets_in_turns
from agents_memory.models import CoreVersion, Digest, Fact, LoggedRecall, Thread, Turn
from agents_memory.recall.log import Reference, line_mark
from agents_memory.search.withheld import withheld_turns
from agents_memory.tenancy.access import Access

# So much more of a turn is read, lest a secret be cut short and not recognised.
LONGEST_SECRET = 200


@dataclass
class LoggedHit:
    reference: Reference
    # None if it is gone, or lies beyond the reader's reach.
    source: Fact | Turn | Digest | None
    # None too for a digest that has been rewritten since, and has none of those lines left.
    text: str | None

    @property
    def kind(self) -> str:
        return next(kind for kind in ("fact", "turn", "digest") if kind in self.reference)

    @property
    def at(self) -> datetime | None:
        if isinstance(self.source, Fact):
            return self.source.valid_from
        if isinstance(self.source, Digest):
            return self.source.updated_at
        return self.source.at if self.source else None

    def as_json(self) -> Json:
        fact = self.source if isinstance(self.source, Fact) else None
        turn = self.source if isinstance(self.source, Turn) else None
        return {
            "kind": self.kind,
            "text": self.text,
            "erased": self.source is None,
            "score": self.reference.get("score", 0),
            "user": turn.thread.user if turn else fact and fact.user,
            "at": self.at,
            "thread": turn and turn.thread.key,
            "seq": turn and turn.seq,
            "fact_id": fact and fact.pk,
            "outdated": self.reference.get("outdated", False),
        }


@dataclass
class ReadRecall:
    entry: LoggedRecall
    pinned: list[LoggedHit]
    hits: list[LoggedHit]
    over_budget: list[LoggedHit]
    # Those that are still kept.
    core: list[CoreVersion]

    def as_json(self) -> Json:
        entry = self.entry
        return {
            "id": str(entry.pk),
            "at": entry.at,
            "thread": entry.thread_key,
            "user": entry.user,
            "project": entry.project,
            "query": entry.query,
            "metadata_filter": entry.metadata_filter,
            "max_tokens": entry.budget,
            "core": [
                {"bucket": core.bucket_id and str(core.bucket_id), "version": core.version}
                for core in self.core
            ],
            **{
                name: [hit.as_json() for hit in getattr(self, name)]
                for name in ("pinned", "hits", "over_budget")
            },
            "tokens": entry.tokens,
            "degraded": entry.is_degraded,
        }


def read_recalls(access: Access, agent: str, entries: Sequence[LoggedRecall]) -> list[ReadRecall]:
    """All are of this agent."""
    sources = _Sources(access, agent, [each for e in entries for each in e.given + e.left_out])
    cores = CoreVersion.objects.in_bulk({pk for entry in entries for pk in entry.core_versions})
    read = []
    for entry in entries:
        given = list(map(sources.resolve, entry.given))
        pinned = [hit for hit in given if hit.reference.get("offered_as") == "pinned"]
        cut = [sources.resolve(each) for each in entry.left_out if "dropped_as" not in each]
        core = [cores[pk] for pk in entry.core_versions if pk in cores]
        read.append(ReadRecall(entry, pinned, given[len(pinned) :], cut, core))
    return read


class _Sources:
    def __init__(self, access: Access, agent: str, references: list[Reference]) -> None:
        def ids(kind: Any) -> set[Any]:
            return {each.get(kind) for each in references} - {None}

        facts = access.facts(agent).filter(pk__in=ids("fact"))
        self.facts = {str(fact.pk): fact for fact in facts}
        self.digests = access.digests(agent).in_bulk(ids("digest"))
        stored = Turn.objects.visible().filter(pk__in=ids("turn")).select_related("thread")
        # Of a long turn, only as much is read as was given.
        stop = max((each["span"][1] for each in references if "turn" in each), default=0)
        turns = stored.defer("text", "metadata").annotate(
            start=Substr("text", 1, stop + LONGEST_SECRET)
        )
        reached = [turn for turn in turns if access.reaches(turn.thread)]
        withheld = withheld_turns(Thread.objects.filter(pk__in={t.thread_id for t in reached}))
        self.turns = {turn.pk: turn for turn in reached if turn.pk not in withheld}
        self.secrets = secrets_in_turns(
            {(t.thread_id, t.seq): t.start for t in self.turns.values()}
        )

    def resolve(self, reference: Reference) -> LoggedHit:
        if fact := self.facts.get(reference.get("fact", "")):
            return LoggedHit(reference, fact, without_secrets(fact.text))
        if turn := self.turns.get(reference.get("turn", 0)):
            secrets = self.secrets[turn.thread_id, turn.seq]
            return LoggedHit(reference, turn, _stretch(turn.start, reference, secrets))
        if digest := self.digests.get(reference.get("digest", 0)):
            is_extract = "span" not in reference
            lines = digest.text.split("\n") if is_extract else [digest.text]
            text = " ".join(line for line in lines if line_mark(line) in reference["lines"])
            return LoggedHit(
                reference, digest, (text if is_extract else _stretch(text, reference)) or None
            )
        return LoggedHit(reference, None, None)


def _stretch(text: str, reference: Reference, secrets: list[Span] | None = None) -> str:
    start, stop = reference["span"]
    if (own := without_echoed_memory(text)) != text:
        return " ".join(masked_stretch(own, secrets, start, stop).split())
    before, after = "… " * (start > 0), " …" * (stop < len(text))
    return text and before + masked_stretch(text, secrets, start, stop) + after
