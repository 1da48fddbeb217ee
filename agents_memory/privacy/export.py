"""Everything that is held on one person, as plain data."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents_memory.common.json_object import Json
from agents_memory.common.problems import NotFound
from agents_memory.models import (
    Alias,
    AuditEntry,
    Digest,
    EarlierWorkingMemory,
    Fact,
    LoggedRecall,
    Summary,
    Turn,
    WorkingMemory,
)
from agents_memory.privacy.declarations import Exported, ExportedInThread, Owner, Person
from agents_memory.privacy.held_data import HeldData
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.privacy.speakers import Speakers
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import record


def export_person(
    access: Access,
    *,
    user: str,
    agent: str | None = None,
    reason: str | None = None,
    speakers: Collection[str] = (),
) -> Json:
    """It starts from what erasing them would remove, so the two cannot drift apart.

    The words of other speakers in their conversations are left out, but for these `speakers`.
    """
    user = access.whole_person(user, agent)
    held = HeldData.of_person(access, user, agent)
    if held.is_empty():
        raise NotFound("No such person.")
    record(access, AuditEntry.Action.EXPORT, "person", agent=agent, user=user, reason=reason)

    owners, ids = held.owners(), access.ids_of(user)
    owners[Owner.ALIAS] = Alias.objects.filter(integration=access.integration, alias__in=ids)
    # Also the facts that would stay because others have stated them too.
    voices = Speakers(held.threads, ids, speakers)
    owners[Owner.FACT] = Fact.objects.filter(pk__in=voices.own(held.statements).values("fact"))
    if agent:
        # The agent's part of them includes a bucket that it shares with their other agents.
        owners[Owner.BUCKET] = access.buckets(agent).filter(
            Q(user__in=ids) | Q(pk__in=held.buckets)
        )

    export: Json = {"user": user, "exported_at": timezone.now()}
    export["other_speakers"] = [
        {"speaker": name, "turns": count} for name, count in voices.others.items()
    ]
    for model, table in PERSONAL_DATA.items():
        if isinstance(table.export, Exported):
            export[table.export.name] = [
                written
                for rows in table.rows(model, owners)
                for written in table.export.write(
                    _without_others(rows, voices), Person(user, access)
                )
            ]
    for model, table in PERSONAL_DATA.items():
        if isinstance(table.export, ExportedInThread):
            rows = model._default_manager.filter(thread__in=held.threads)
            _add_to_threads(export["threads"], _without_others(rows, voices), table.export)
    shared = set(
        held.threads.filter(pk__in=voices.shared_threads).values_list("agent__name", "key")
    )
    for thread in export["threads"]:
        if (thread["agent"], thread["thread"]) in shared:
            thread["title"] = None
    return export


def _without_others(rows: QuerySet[Any], speakers: Speakers) -> QuerySet[Any]:
    """What was made from a whole conversation cannot be split, and is left out whole."""
    if not (shared := speakers.shared_threads):
        return rows
    if rows.model is Turn:
        return rows.exclude(pk__in=speakers.left_out_turns)
    if rows.model in (WorkingMemory, EarlierWorkingMemory, Summary):
        return rows.exclude(thread__in=shared)
    if rows.model is Digest:
        return rows.exclude(read_to__has_any_keys=list(map(str, shared)))
    if rows.model is LoggedRecall:
        said = Turn.objects.filter(pk__in=speakers.left_out_turns).values("fingerprint")
        return rows.exclude(query_fingerprint__in=said)
    return rows


def _add_to_threads(exported: list[Json], rows: QuerySet[Any], part: ExportedInThread) -> None:
    rows = rows.order_by(part.order)
    by_thread = defaultdict(list)
    for row in rows.values("thread__agent__name", "thread__key", *part.fields).iterator():
        place = row.pop("thread__agent__name"), row.pop("thread__key")
        by_thread[place].append(part.convert(row))
    has_one_at_most = rows.model._meta.get_field("thread").one_to_one
    for thread in exported:
        own = by_thread[thread["agent"], thread["thread"]]
        thread[part.name] = next(iter(own), None) if has_one_at_most else own
