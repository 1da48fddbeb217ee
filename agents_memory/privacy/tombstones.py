"""Keeps late writers and repeated imports from bringing back what was erased."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from agents_memory.models import Erasure, Forgotten, Integration, Statement, Turn
from agents_memory.privacy.hashes import keyed_hash
from agents_memory.problems import Erased

REFUSAL_MINUTES = 15


def thread_hash(integration: Integration, agent: str, key: str) -> str:
    return keyed_hash(integration, Erasure.Kind.THREAD, agent, key)


def erased_at(integration: Integration, *, agent: str, key: str) -> datetime | None:
    subject = thread_hash(integration, agent, key)
    erasures = Erasure.objects.filter(integration=integration, subject_hash=subject)
    return erasures.order_by("-at").values_list("at", flat=True).first()


def refuse_if_just_erased(integration: Integration, *, agent: str, key: str) -> None:
    at = erased_at(integration, agent=agent, key=key)
    if at and timezone.now() - at < timedelta(minutes=REFUSAL_MINUTES):
        raise Erased(
            f"was erased, and its key is refused for {REFUSAL_MINUTES} minutes afterwards.",
            field="thread",
        )


def mark_forgotten(
    integration: Integration, statements: Iterable[Statement], turns: Iterable[int]
) -> None:
    marks = [(each.turn_id, keyed_hash(integration, "text", each.text)) for each in statements]
    marks += [(turn, "") for turn in set(turns) - {turn for turn, _ in marks}]
    Forgotten.objects.bulk_create(
        Forgotten(turn_id=turn, text_hash=text) for turn, text in marks if turn
    )


def refuse_if_forgotten(integration: Integration, turn: Turn, text: str) -> None:
    if Forgotten.objects.filter(
        turn=turn, text_hash=keyed_hash(integration, "text", text)
    ).exists():
        raise Erased("this fact from this turn has been forgotten.", field="text")
