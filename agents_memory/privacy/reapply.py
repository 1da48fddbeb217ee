"""Carries erasures, revocations and the audit log over from a database that a restore replaces."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from agents_memory.common.problems import NotFound
from agents_memory.models import (
    Agent,
    ApiKey,
    AuditEntry,
    Bucket,
    Erasure,
    Fact,
    Integration,
    LoggedRecall,
    Statement,
    Thread,
    Tombstone,
    Turn,
    Upload,
)
from agents_memory.people.aliases import unlink_alias
from agents_memory.privacy.erase import erase_person, erase_thread
from agents_memory.privacy.forget import forget_fact, withhold
from agents_memory.privacy.purge import purge_for_a_while
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access

REASON = AuditEntry.Reason.RESTORE


@dataclass
class Known:
    integration: Integration
    erasures: dict[Erasure, list[str]]
    # By each key's digest.
    revoked: dict[str, datetime | None]
    # From after the backup.
    audit: list[AuditEntry]


def known_erasures(*, since: datetime) -> list[Known]:
    subjects = defaultdict(list)
    for erasure, subject in Tombstone.objects.values_list("erasure", "subject").iterator():
        subjects[erasure].append(subject)
    return [
        Known(
            each,
            {e: subjects[e.pk] for e in Erasure.objects.filter(integration=each)},
            dict(each.keys.exclude(revoked_at=None).values_list("digest", "revoked_at")),
            list(AuditEntry.objects.filter(integration=each, at__gt=since).order_by("id")),
        )
        for each in Integration.objects.all()
    ]


def reapply(known: Known) -> int:
    """Returns how many erasures the restored data did not know of."""
    old = known.integration
    there = set(Erasure.objects.filter(pk__in=[e.pk for e in known.erasures]))
    # Data that outlived an erasure which the backup knows of was written after it.
    missing = {erasure: each for erasure, each in known.erasures.items() if erasure not in there}
    for digest, at in known.revoked.items():
        ApiKey.objects.filter(digest=digest, revoked_at=None).update(revoked_at=at)
    if not (missing or Integration.objects.filter(name=old.name).exists()):
        return 0
    now = Integration.objects.get_or_create(name=old.name, defaults={"hash_key": old.hash_key})[0]
    for entry in known.audit:
        entry.pk, entry.integration = None, now
    AuditEntry.objects.bulk_create(known.audit, batch_size=2000)
    if not missing:
        return 0
    # A restored import would keep the erasures below waiting for a worker.
    Upload.objects.filter(integration=now, state=Upload.State.IMPORTING).delete()
    subjects = {subject for each in missing.values() for subject in each}
    fresh = _erase_matching(Access(now, actor="restore"), old, subjects)
    for receipt in fresh:
        purge_for_a_while(receipt, math.inf)
    if now.hash_key == old.hash_key:
        # The first receipts and their dates stand, in place of today's.
        Erasure.objects.filter(pk__in=[e.pk for e in fresh if e not in there]).delete()
    for erasure, each in missing.items():
        erasure.integration, erasure.done = now, True
        erasure.save(force_insert=True)
        Tombstone.objects.bulk_create(
            (Tombstone(erasure=erasure, subject=subject) for subject in each), batch_size=5000
        )
    return len(missing)


def _erase_matching(access: Access, old: Integration, subjects: set[str]) -> list[Erasure]:
    """A hash cannot be read back, so everything that was restored is hashed and compared."""
    fresh, owned = [], {"integration": access.integration}
    _undo_links_of_the_erased(access, old, subjects)
    people = Bucket.objects.filter(scope=Agent.Scope.PERSON, **owned)
    pinned = ApiKey.objects.filter(**owned).exclude(user=None).values_list("agent", "user")
    logged = LoggedRecall.objects.filter(**owned).values_list("agent", "user").distinct()
    linked = [(None, alias) for alias in access.aliases().values_list("alias", flat=True)]
    for agent, user in [*people.values_list("agent__name", "user"), *pinned, *logged, *linked]:
        for reach in filter(None, (hashes.EVERY_AGENT, agent)):
            if user and hashes.person_hash(old, reach, user) in subjects:
                named = agent if reach == agent else None
                with suppress(NotFound):
                    fresh.append(erase_person(access, user=user, agent=named, reason=REASON))

    threads = Thread.objects.visible().filter(**owned).values_list("pk", "agent__name", "key")
    hashed = {}
    for pk, agent, key in list(threads):
        hashed[pk] = hashes.thread_hash(old, agent, key)
        if hashed[pk] in subjects:
            fresh.append(erase_thread(access, agent=agent, key=key, reason=REASON))

    turns = Turn.objects.visible().filter(**owned).values_list("pk", "thread", "seq")
    marked = [
        pk
        for pk, thread, seq in turns.iterator()
        if hashes.withheld_hash(old, hashed[thread], seq) in subjects
    ]
    # A fact's id can change when its history is replayed. Where it was stated cannot.
    said = Statement.objects.filter(thread__isnull=False, **owned)
    stated = {
        fact
        for fact, thread, seq, text in said.values_list(
            "fact", "thread", "turn__seq", "text"
        ).iterator()
        if hashes.statement_hash(old, hashed[thread], seq, text) in subjects
    }
    for fact, agent in list(Fact.objects.filter(**owned).values_list("pk", "agent__name")):
        if fact in stated or hashes.fact_hash(old, hashes.EVERY_AGENT, fact) in subjects:
            with suppress(NotFound):  # it went with a later version
                fresh.append(forget_fact(access, agent=agent, fact_id=str(fact), reason=REASON))
    withhold([(turn, "") for turn in marked])
    return fresh


def _undo_links_of_the_erased(access: Access, old: Integration, subjects: set[str]) -> None:
    """Both ids of a link are erased together. Where only one was, the link had been undone."""
    reaches = [hashes.EVERY_AGENT, *access.agents().values_list("name", flat=True)]

    def erased_from(user: str) -> set[str]:
        return {reach for reach in reaches if hashes.person_hash(old, reach, user) in subjects}

    for alias, user in list(access.aliases().values_list("alias", "user")):
        if erased_from(alias) != erased_from(user):
            unlink_alias(access, alias=alias)
