"""An integration, an agent or a person as JSON Lines files that import to the same state."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from django.db.models import Exists, F, OuterRef, Prefetch, Q
from django.utils import timezone
from pydantic import BaseModel

from agents_memory.agent_settings.configure import Settings
from agents_memory.common import limits
from agents_memory.common.problems import NotFound
from agents_memory.conversations.versions import read_versions
from agents_memory.models import (
    Agent,
    Bucket,
    CoreVersion,
    Digest,
    Distillation,
    Fact,
    RecallCheck,
    Statement,
    StatementLink,
    Thread,
    WithheldTurn,
)
from agents_memory.summaries.digests import sources_of
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record
from agents_memory.transfer import archive_format as layout
from agents_memory.transfer.exporting.folder import exporting_to

P = TypeVar("P", bound=BaseModel)
STATEMENTS_AT_ONCE = 500
_FACT_FIELDS = ("id", "user", "project", "text", "name", "status", "origin")


def export_archive(
    access: Access, folder: Path, *, agent: str | None, user: str | None
) -> dict[str, int]:
    """Returns the number of lines in each file."""
    agents = access.agents()
    if agent:
        agents = agents.filter(name=access.agent_name(agent))
        if not agents:
            raise NotFound(f"There is no agent {agent!r}.")
    if user:
        agents = agents.filter(buckets__user__in=access.ids_of(user)).distinct()
        if not agents:
            raise NotFound("There is no such person.")
    person = access.user(user)
    ids = access.ids_of(person) if person else []
    with exporting_to(folder) as draft:
        chosen = _Selection(access, list(agents.order_by("name")), ids, bool(agent))
        contents = [chosen.settings, chosen.threads, chosen.statements, chosen.core, chosen.digests]
        contents += [chosen.aliases, chosen.checks]
        counts = {}
        for name, lines in zip(layout.FILES, contents, strict=True):
            texts = (line.model_dump_json(exclude_defaults=True) for line in lines())
            counts[name] = _write(draft / name, texts)
        counts[layout.FACTS] = _write(draft / layout.FACTS, chosen.facts())
        counts[layout.RECALLS] = _write(draft / layout.RECALLS, chosen.recalls())
        names = [each.name for each in chosen.agents]
        manifest = layout.Manifest(exported_at=timezone.now(), agents=names, lines=counts)
        (draft / layout.MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n")
    record(access, Action.EXPORT, "archive", agent=agent, user=user)
    return counts


def _write(path: Path, lines: Iterator[str]) -> int:
    count = 0
    with path.open("w", encoding="utf-8") as file:
        for line in lines:
            file.write(line + "\n")
            count += 1
    return count


def _from_row(kind: type[P], row: object, **given: Any) -> P:
    """The fields that are not given are the row's own."""
    own = {name: getattr(row, name) for name in kind.model_fields.keys() - given.keys()}
    return kind(**own, **given)


def _working_memory(thread: Thread) -> dict[str, Any]:
    """A line's fields for it, with as many earlier versions as a line has room for."""
    parts, room = [], limits.EARLIER_VERSIONS_BYTES + limits.WORKING_MEMORY_BYTES
    for saved in read_versions(thread):
        if (room := room - saved.size) < 0:
            break
        parts.append(_from_row(layout.WorkingMemoryPart, saved, payload=bytes(saved.payload)))
    return {"working_memory": next(iter(parts), None), "earlier_working_memory": parts[:0:-1]}


@dataclass
class _Selection:
    """What is to be exported, with a method for the lines of each file."""

    access: Access
    agents: list[Agent]
    # All of one person's. Empty for everyone.
    ids: list[str]
    is_one_agent: bool

    @property
    def owned(self) -> Q:
        if self.ids:
            return Q(agent__in=self.agents, user__in=self.ids)
        return Q(agent__in=self.agents)

    @property
    def buckets(self) -> Q:
        buckets = Bucket.objects.filter(integration=self.access.integration)
        if self.is_one_agent:
            buckets = self.access.buckets(self.agents[0].name)
        if self.ids:
            buckets = buckets.filter(Q(user__in=self.ids) | Q(thread__user__in=self.ids))
        return Q(bucket__in=buckets)

    def settings(self) -> Iterator[layout.ArchiveLine]:
        for agent in self.agents:
            yield layout.AgentLine(agent=agent.name, settings=Settings.model_validate(agent))

    def threads(self) -> Iterator[layout.ArchiveLine]:
        threads = Thread.objects.visible().filter(self.owned).select_related("agent")
        for thread in threads.order_by("pk").iterator():
            turns = thread.turns.order_by("seq").annotate(
                scope=F("bucket__scope"),
                distilled=~Exists(Distillation.objects.filter(turn=OuterRef("pk")))
                & ~Exists(
                    thread.index_jobs.filter(
                        long_term=True,
                        first_seq__lte=OuterRef("seq"),
                        last_seq__gte=OuterRef("seq"),
                    )
                ),
                withheld=Exists(WithheldTurn.objects.filter(turn=OuterRef("pk"))),
            )
            yield _from_row(
                layout.ThreadLine,
                thread,
                agent=thread.agent.name,
                thread=thread.key,
                turns=[
                    _from_row(
                        layout.TurnPart,
                        turn,
                        id=turn.client_id,
                        unanswered=turn.marked_unanswered,
                        at=turn.local_at or turn.at,
                    )
                    for turn in turns
                ],
                **_working_memory(thread),
                summaries=[
                    _from_row(layout.SummaryPart, each)
                    for each in thread.summaries.order_by("last_seq")
                ],
            )

    def statements(self) -> Iterator[layout.ArchiveLine]:
        statements = Statement.objects.filter(self.owned).annotate(
            scope=F("bucket__scope"),
            seq=F("turn__seq"),
            key=F("thread__key"),
            is_linked=~Exists(Distillation.objects.filter(statement=OuterRef("pk"))),
        )
        # A link to somebody else's statement would bring their words into a person's archive.
        exported = Statement.objects.filter(self.owned, pk=OuterRef("earlier"))
        links = (
            StatementLink.objects.within_a_bucket()
            .filter(Exists(exported))
            .annotate(chain=F("earlier__chain"), at=F("earlier__at"), text=F("earlier__text"))
        )
        statements = statements.prefetch_related(Prefetch("links", links.order_by("at", "text")))
        for each in statements.select_related("agent").iterator(STATEMENTS_AT_ONCE):
            linked = [_from_row(layout.LinkPart, link) for link in each.links.all()]
            yield _from_row(
                layout.StatementLine,
                each,
                agent=each.agent.name,
                thread=each.key,
                traits=each.traits or None,
                links=linked if each.is_linked else None,
                vector=None if each.vector is None else bytes(each.vector),
            )

    def facts(self) -> Iterator[str]:
        facts = Fact.objects.filter(self.owned).select_related("agent")
        for fact in facts.order_by("valid_from", "text").iterator():
            line = {
                "agent": fact.agent.name,
                **{name: getattr(fact, name) for name in _FACT_FIELDS},
                "valid_from": fact.valid_from.isoformat(),
                "valid_to": fact.valid_to.isoformat() if fact.valid_to else None,
                "superseded_by": fact.superseded_by_id,
            }
            yield json.dumps(line, ensure_ascii=False, default=str)

    def core(self) -> Iterator[layout.ArchiveLine]:
        selected = self.buckets
        if not self.ids:
            selected |= Q(agent__in=self.agents)  # the agents' own
        versions = CoreVersion.objects.filter(selected).order_by("agent", "bucket", "version")
        for each in versions.select_related("agent", "bucket__agent", "bucket__thread").iterator():
            yield _from_row(layout.CoreLine, each, **self._bucket_fields(each.bucket, each.agent))

    def digests(self) -> Iterator[layout.ArchiveLine]:
        digests = Digest.objects.filter(self.buckets).order_by("bucket", "day", "is_note")
        for digest in digests.select_related("bucket__agent", "bucket__thread").iterator():
            keys = dict(Thread.objects.filter(pk__in=digest.read_to).values_list("pk", "key"))
            yield _from_row(
                layout.DigestLine,
                digest,
                **self._bucket_fields(digest.bucket),
                date=digest.day,
                read_to={key: digest.read_to[str(pk)] for pk, key in keys.items()},
                sources=[
                    _from_row(layout.SourcePart, source, thread=keys[source.thread])
                    for source in sources_of(digest)
                    if source.thread in keys
                ],
            )

    def aliases(self) -> Iterator[layout.ArchiveLine]:
        links = self.access.aliases().order_by("pk")
        if self.ids:
            links = links.filter(alias__in=self.ids)
        elif self.is_one_agent:
            known = self.access.people(self.agents[0].name).values("user")
            theirs = links.filter(Q(user__in=known) | Q(alias__in=known))
            links = links.filter(main_id__in=theirs.values("main_id"))
        for link in links.iterator() if self.agents else ():
            yield _from_row(layout.AliasLine, link, agent=self.agents[0].name)

    def checks(self) -> Iterator[layout.ArchiveLine]:
        checks = RecallCheck.objects.filter(self.owned).select_related("agent", "bucket__thread")
        for check in checks.order_by("pk"):
            asked_as = {"user": check.user, "project": check.project}
            yield _from_row(
                layout.CheckLine, check, **self._bucket_fields(check.bucket, check.agent) | asked_as
            )

    def recalls(self) -> Iterator[str]:
        for agent in self.agents:
            logged = self.access.recalls(agent.name).order_by("at", "pk")
            theirs = logged.filter(user__in=self.ids) if self.ids else logged
            for line in theirs.values(
                "agent", "user", "at", "query", thread=F("thread_key")
            ).iterator():
                yield json.dumps(line | {"at": line["at"].isoformat()}, ensure_ascii=False)

    def _bucket_fields(
        self, bucket: Bucket | None, owner: Agent | None = None
    ) -> dict[str, str | None]:
        """A line's fields that name its bucket. An agent's own core memory has none."""
        if bucket is None:
            assert owner
            return {"agent": owner.name, **dict.fromkeys(["scope", "user", "project", "thread"])}
        # Any agent leads to a bucket that several share.
        agent = owner or bucket.agent or self.agents[0]
        return {
            "agent": agent.name,
            "scope": bucket.scope,
            "user": bucket.user,
            "project": bucket.project,
            "thread": bucket.thread.key if bucket.thread else None,
        }
