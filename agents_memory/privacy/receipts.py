from django.db.models import Q, QuerySet

from agents_memory.models import AuditEntry, Erasure, Tombstone
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import record
from agents_memory.tenancy.hashes import EVERY_AGENT, keyed_hash, person_hash, user_hash

_WHAT = {"thread": "conversation", "fact": "fact", "person": "person"}


def earlier_receipt(access: Access, subject: str, noun: str) -> Erasure:
    """A person's is also found under their other ids, each of which has a tombstone."""
    erasures = access.erasures().order_by("-at")
    if noun == "person":
        return one(erasures, noun, tombstones__subject=subject)
    return one(erasures, noun, subject_hash=subject)


def find_receipts(
    access: Access, user: str | None, *, kind: str | None = None
) -> QuerySet[Erasure]:
    """With `user`, those of that person under any of their ids, even ones that were erased."""
    erasures = access.erasures().filter(**{"kind": kind} if kind else {})
    if not user:
        return erasures
    integration, ids = access.integration, access.ids_of(user)
    reaches = [EVERY_AGENT, *access.agents().values_list("name", flat=True)]
    subjects = [person_hash(integration, reach, each) for reach in reaches for each in ids]
    erased = list(Tombstone.objects.filter(subject__in=subjects).values_list("erasure", flat=True))
    return erasures.filter(
        Q(user_hash__in=[user_hash(integration, each) for each in ids]) | Q(pk__in=erased)
    )


def issue_receipt(
    access: Access,
    kind: str,
    subject: str,
    removed: dict[str, int],
    *,
    reason: str | None,
    agent: str | None,
    user: str | None,
    project: str | None = None,
    thread: str | None = None,
) -> Erasure:
    """With its audit entry, in the erasure's own transaction."""
    owners = {"agent": agent, "user": user, "project": project}
    receipt = Erasure.objects.create(
        integration=access.integration,
        kind=kind,
        subject_hash=subject,
        done=kind == Erasure.Kind.FACT,
        removed=removed,
        **{
            f"{role}_hash": keyed_hash(access.integration, role, owner)
            for role, owner in owners.items()
            if owner is not None
        },
    )
    place = {"agent": agent, "user": user, "thread": thread}
    record(access, AuditEntry.Action.ERASE, _WHAT[kind], reason=reason, receipt=receipt.pk, **place)
    return receipt
