from agents_memory.models import AuditEntry, Erasure
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import record
from agents_memory.tenancy.hashes import keyed_hash

_WHAT = {"thread": "conversation", "fact": "fact", "person": "person"}


def earlier_receipt(access: Access, subject: str, noun: str) -> Erasure:
    """A person's is also found under their other ids, each of which has a tombstone."""
    erasures = access.erasures().order_by("-at")
    if noun == "person":
        return one(erasures, noun, tombstones__subject=subject)
    return one(erasures, noun, subject_hash=subject)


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
