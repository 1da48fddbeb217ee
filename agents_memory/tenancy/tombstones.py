"""Keeps late writers and repeated imports from bringing back what was erased."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from agents_memory.common.problems import Erased
from agents_memory.models import Erasure, Integration, Tombstone, Turn, WithheldTurn
from agents_memory.tenancy import hashes, sql


def add_tombstones(erasure: Erasure, subjects: Iterable[str]) -> None:
    tombstones = (Tombstone(erasure=erasure, subject=subject) for subject in subjects)
    Tombstone.objects.bulk_create(tombstones, batch_size=5000)


def last_erasure(
    integration: Integration, *, agent: str, key: str | None = None, user: str | None = None
) -> Erasure | None:
    """Of this thread, or of this person."""
    return sql.last_erasure_of(erasure_subjects(integration, agent=agent, key=key, user=user))


def erasure_subjects(
    integration: Integration, *, agent: str, key: str | None, user: str | None
) -> list[str]:
    """The tombstones that erasing this thread, or this person, would leave."""
    subjects = [hashes.thread_hash(integration, agent, key)] if key else []
    if user:
        subjects.append(hashes.person_hash(integration, agent, user))
        subjects.append(hashes.person_hash(integration, hashes.EVERY_AGENT, user))
    return subjects


def refuse_if_just_erased(
    integration: Integration, *, agent: str, key: str | None = None, user: str | None = None
) -> datetime | None:
    """Returns when it was erased, if that is longer ago."""
    erasure = last_erasure(integration, agent=agent, key=key, user=user)
    minutes = settings.MEMORY_ERASED_MINUTES
    if erasure and (not erasure.done or timezone.now() - erasure.at < timedelta(minutes=minutes)):
        raise Erased(
            f"was erased, and is refused for {minutes} minutes afterwards.",
            field="thread" if key else "user",
        )
    return erasure.at if erasure else None


def lock_person(integration: Integration, user: str, *, to_erase: bool = False) -> None:
    """Keeps anything new from being stored under them during an erasure. Before any row lock."""
    sql.advisory_lock(lock_key(hashes.user_hash(integration, user)), is_exclusive=to_erase)


def lock_aliases(integration: Integration, *, to_change: bool = False) -> None:
    """Keeps a person's ids as they are during an erasure. Before any other lock."""
    sql.advisory_lock(lock_key(hashes.keyed_hash(integration, "aliases")), is_exclusive=to_change)


def lock_thread_to_erase(subject: str) -> None:
    """Keeps a recall from being logged under it meanwhile. Takes its hash, before any row lock."""
    sql.advisory_lock(lock_key(subject), is_exclusive=True)


def lock_key(hashed: str) -> int:
    return int(hashed[:15], 16)


def refuse_if_forgotten(integration: Integration, turn: Turn, text: str) -> None:
    text_hash = hashes.keyed_hash(integration, "text", text)
    if WithheldTurn.objects.filter(turn=turn, text_hash=text_hash).exists():
        raise Erased("this fact from this turn has been forgotten.", field="text")


def was_forgotten(
    integration: Integration, *, agent: str, user: str | None, text: str, at: datetime | None
) -> bool:
    """Whether a fact that a file states as of that time has been forgotten since."""
    tombstones = Tombstone.objects.filter(
        subject=hashes.wording_hash(integration, agent, user, text)
    )
    if at:
        tombstones = tombstones.filter(erasure__at__gte=at)
    return tombstones.exists()
