"""An integration, an agent or a person as JSON Lines files that import to the same state."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from pydantic import BaseModel

from agents_memory.agent_settings.configure import Settings
from agents_memory.common.problems import NotFound
from agents_memory.models import (
    Agent,
    Bucket,
    CoreVersion,
    Digest,
    Distillation,
    Fact,
    Forgotten,
    Statement,
    Thread,
    WorkingMemory,
)
from agents_memory.summaries.digests import sources_of
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record
from agents_memory.transfer import archive_format as layout
from agents_memory.transfer.exporting.folder import exporting_to

P = TypeVar("P", bound=BaseModel)
_FACT_FIELDS = ("id", "user", "project", "text", "name", "status", "origin")


def export_archive(
    access: Access, folder: Path, *, agent: str | None, user: str | None
) -> dict[str, int]:
    """Returns the number of lines in each file."""
    agents = access.agents().filter(Q(name=access.agent_name(agent)) if agent else Q())
    if agent and not agents:
        raise NotFound(f"There is no agent {agent!r}.")
    if user and not (agents := agents.filter(buckets__user=user).distinct()):
        raise NotFound("There is no such person.")
    with exporting_to(folder) as draft:
        chosen = _Chosen(access, list(agents.order_by("name")), access.user(user), bool(agent))
        contents = [chosen.settings, chosen.threads, chosen.statements, chosen.core, chosen.digests]
        counts = {
            name: _write(
                draft / name, (line.model_dump_json(exclude_defaults=True) for line in lines())
            )
            for name, lines in zip(layout.FILES, contents, strict=True)
        }
        counts[layout.FACTS] = _write(draft / layout.FACTS, chosen.facts())
        names = [each.name for each in chosen.agents]
        manifest = layout.Manifest(exported_at=timezone.now(), agents=names, lines=counts)
        (draft / layout.MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n")
    record(access, Action.EXPORT, "archive", agent=agent, user=user)
    return counts


def _write(path: Path, lines: Iterator[str]) -> int:
    with path.open("w", encoding="utf-8") as file:
        return sum(bool(file.write(line + "\n")) for line in lines)


def _part(kind: type[P], row: object, **given: Any) -> P:
    """The fields that are not given are the row's own."""
    own = {name: getattr(row, name) for name in kind.model_fields.keys() - given.keys()}
    return kind(**own, **given)


@dataclass
class _Chosen:
    access: Access
    agents: list[Agent]
    user: str | None
    is_one_agent: bool

    @property
    def owned(self) -> Q:
        return Q(agent__in=self.agents) & (Q(user=self.user) if self.user else Q())

    @property
    def buckets(self) -> Q:
        buckets = Bucket.objects.filter(integration=self.access.integration)
        if self.is_one_agent:
            buckets = self.access.buckets(self.agents[0].name)
        if self.user:
            buckets = buckets.filter(Q(user=self.user) | Q(thread__user=self.user))
        return Q(bucket__in=buckets)

    def settings(self) -> Iterator[layout.ArchiveLine]:
        for agent in self.agents:
            yield layout.AgentLine(agent=agent.name, settings=Settings.model_validate(agent))

    def threads(self) -> Iterator[layout.ArchiveLine]:
        threads = Thread.objects.filter(self.owned, erasure=None).select_related("agent")
        for thread in threads.order_by("pk").iterator():
            turns = thread.turns.order_by("seq").annotate(
                scope=F("bucket__scope"),
                distilled=~Exists(Distillation.objects.filter(turn=OuterRef("pk")))
                & ~Exists(
                    thread.filings.filter(
                        long_term=True,
                        first_seq__lte=OuterRef("seq"),
                        last_seq__gte=OuterRef("seq"),
                    )
                ),
                withheld=Exists(Forgotten.objects.filter(turn=OuterRef("pk"))),
            )
            saved = WorkingMemory.objects.filter(thread=thread).first()
            yield _part(
                layout.ThreadLine,
                thread,
                agent=thread.agent.name,
                thread=thread.key,
                turns=[
                    _part(layout.TurnPart, t, id=t.client_id, unanswered=t.marked_unanswered)
                    for t in turns
                ],
                working_memory=saved
                and _part(layout.WorkingMemoryPart, saved, payload=bytes(saved.payload)),
                summaries=[
                    _part(layout.SummaryPart, each)
                    for each in thread.summaries.order_by("last_seq")
                ],
            )

    def statements(self) -> Iterator[layout.ArchiveLine]:
        statements = Statement.objects.filter(self.owned).annotate(
            scope=F("bucket__scope"), seq=F("turn__seq"), key=F("thread__key")
        )
        for each in statements.select_related("agent").iterator():
            yield _part(
                layout.StatementLine,
                each,
                agent=each.agent.name,
                thread=each.key,
                traits=each.traits or None,
                vector=each.vector and bytes(each.vector),
            )

    def facts(self) -> Iterator[str]:
        facts = Fact.objects.filter(self.owned).select_related("agent")
        for fact in facts.order_by("valid_from", "text").iterator():
            times = {name: getattr(fact, name) for name in ("valid_from", "valid_to")}
            line = {
                "agent": fact.agent.name,
                **{name: getattr(fact, name) for name in _FACT_FIELDS},
            }
            line |= {name: time and time.isoformat() for name, time in times.items()}
            line["superseded_by"] = fact.superseded_by_id
            yield json.dumps(line, ensure_ascii=False, default=str)

    def core(self) -> Iterator[layout.ArchiveLine]:
        wanted = self.buckets | (Q() if self.user else Q(agent__in=self.agents))
        versions = CoreVersion.objects.filter(wanted).order_by("agent", "bucket", "version")
        for each in versions.select_related("agent", "bucket__agent", "bucket__thread").iterator():
            yield _part(layout.CoreLine, each, **self._place(each.bucket, each.agent))

    def digests(self) -> Iterator[layout.ArchiveLine]:
        digests = Digest.objects.filter(self.buckets).order_by("bucket", "day", "is_note")
        for digest in digests.select_related("bucket__agent", "bucket__thread").iterator():
            keys = dict(Thread.objects.filter(pk__in=digest.read_to).values_list("pk", "key"))
            yield _part(
                layout.DigestLine,
                digest,
                **self._place(digest.bucket),
                date=digest.day,
                read_to={key: digest.read_to[str(pk)] for pk, key in keys.items()},
                sources=[
                    _part(layout.SourcePart, source, thread=keys[source.thread])
                    for source in sources_of(digest)
                    if source.thread in keys
                ],
            )

    def _place(self, bucket: Bucket | None, owner: Agent | None = None) -> dict[str, str | None]:
        # Any agent leads to a bucket that several share.
        agent = owner or (bucket and bucket.agent) or self.agents[0]
        return {
            "agent": agent.name,
            **{name: getattr(bucket, name, None) for name in ("scope", "user", "project")},
            "thread": bucket.thread.key if bucket and bucket.thread else None,
        }
