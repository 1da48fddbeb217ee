"""Everything that is held on one person, as plain data."""

from collections import defaultdict

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from agents_memory.common.json_object import Json
from agents_memory.common.problems import NotFound
from agents_memory.models import Alias, AuditEntry, Fact, Thread
from agents_memory.privacy.declarations import Exported, ExportedInThread, Owner, Person
from agents_memory.privacy.held_data import HeldData
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import record


def export_person(
    access: Access, *, user: str, agent: str | None = None, reason: str | None = None
) -> Json:
    """It starts from what erasing them would remove, so the two cannot drift apart."""
    user = access.whole_person(user, agent)
    held = HeldData.of_person(access, user, agent)
    if held.is_empty():
        raise NotFound("No such person.")
    record(access, AuditEntry.Action.EXPORT, "person", agent=agent, user=user, reason=reason)

    owners, ids = held.owners(), access.ids_of(user)
    owners[Owner.ALIAS] = Alias.objects.filter(integration=access.integration, alias__in=ids)
    # Also the facts that would stay because others have stated them too.
    owners[Owner.FACT] = Fact.objects.filter(pk__in=held.statements.values("fact"))
    if agent:
        # The agent's part of them includes a bucket that it shares with their other agents.
        owners[Owner.BUCKET] = access.buckets(agent).filter(
            Q(user__in=ids) | Q(pk__in=held.buckets)
        )

    export: Json = {"user": user, "exported_at": timezone.now()}
    for model, table in PERSONAL_DATA.items():
        if isinstance(table.export, Exported):
            export[table.export.name] = [
                written
                for rows in table.rows(model, owners)
                for written in table.export.write(rows, Person(user, access))
            ]
    for model, table in PERSONAL_DATA.items():
        if isinstance(table.export, ExportedInThread):
            _add_to_threads(export["threads"], held.threads, model, table.export)
    return export


def _add_to_threads(
    exported: list[Json], threads: QuerySet[Thread], model: type[Model], part: ExportedInThread
) -> None:
    rows = model._default_manager.filter(thread__in=threads).order_by(part.order)
    by_thread = defaultdict(list)
    for row in rows.values("thread__agent__name", "thread__key", *part.fields).iterator():
        place = row.pop("thread__agent__name"), row.pop("thread__key")
        by_thread[place].append(part.convert(row))
    has_one_at_most = model._meta.get_field("thread").one_to_one
    for thread in exported:
        own = by_thread[thread["agent"], thread["thread"]]
        thread[part.name] = next(iter(own), None) if has_one_at_most else own
