"""Keeps late writers and repeated imports from bringing an erased thread back."""

from datetime import datetime, timedelta

from django.utils import timezone

from agents_memory.models import Erasure, Integration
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
