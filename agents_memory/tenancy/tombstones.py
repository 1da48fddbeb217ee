"""Keeps late writers and repeated imports from bringing back what was erased."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from agents_memory.common import sql
from agents_memory.common.problems import Erased
from agents_memory.models import Erasure, Integration, Tombstone, Turn, WithheldTurn
from agents_memory.tenancy import hashes


def bury(erasure: Erasure, subjects: Iterable[str]) -> None:
    stones = (Tombstone(erasure=erasure, subject=subject) for subject in subjects)
    Tombstone.objects.bulk_create(stones, batch_size=5000)


def last_erasure(
    integration: Integration, *, agent: str, key: str | None = None, user: str | None = None
) -> Erasure | None:
    """Of this thread, or of this person."""
    subjects = [hashes.thread_hash(integration, agent, key)] if key else []
    for each in (agent, hashes.EVERY_AGENT) if user else ():
        subjects.append(hashes.person_hash(integration, each, user or ""))
    buried = "id IN (SELECT erasure_id FROM tombstones WHERE subject = ANY(%s::text[]))"
    return sql.first(Erasure, f"{buried} ORDER BY at DESC LIMIT 1", [sql.array(subjects)])


def refuse_if_just_erased(
    integration: Integration, *, agent: str, key: str | None = None, user: str | None = None
) -> datetime | None:
    """Returns when it was erased, if that is longer ago."""
    erasure, minutes = (
        last_erasure(integration, agent=agent, key=key, user=user),
        settings.MEMORY_ERASED_MINUTES,
    )
    if erasure and (not erasure.done or timezone.now() - erasure.at < timedelta(minutes=minutes)):
        raise Erased(
            f"was erased, and is refused for {minutes} minutes afterwards.",
            field="thread" if key else "user",
        )
    return erasure.at if erasure else None


def lock_person(integration: Integration, user: str, *, to_erase: bool = False) -> None:
    """Keeps anything new from being filed under them during an erasure. Before any row lock."""
    key = int(hashes.user_hash(integration, user)[:15], 16)
    sql.rows(f"SELECT pg_advisory_xact_lock{'' if to_erase else '_shared'}(%s::bigint)", [key])


def refuse_if_forgotten(integration: Integration, turn: Turn, text: str) -> None:
    text_hash = hashes.keyed_hash(integration, "text", text)
    if WithheldTurn.objects.filter(turn=turn, text_hash=text_hash).exists():
        raise Erased("this fact from this turn has been forgotten.", field="text")


def was_forgotten(
    integration: Integration, *, agent: str, user: str | None, text: str, at: datetime | None
) -> bool:
    """Whether a fact that a file states as of that time has been forgotten since."""
    stones = Tombstone.objects.filter(subject=hashes.wording_hash(integration, agent, user, text))
    return stones.filter(**{"erasure__at__gte": at} if at else {}).exists()
