"""Tells which turns were never distilled, because long-term memory was off."""

from agents_memory.models import AuditEntry, Turn
from agents_memory.models.audit import DISTILLED_AGAIN, IS_OF_SETTINGS


def was_never_distilled(turn: Turn) -> bool:
    """By the audit log, which has each flip of the switch since it was stored."""
    changes = AuditEntry.objects.filter(
        IS_OF_SETTINGS,
        integration=turn.integration_id,
        agent=turn.agent.name,
        at__gt=turn.stored_at,
    )
    is_on = turn.agent.long_term
    for what in changes.order_by("-id").values_list("what", flat=True):
        if what == DISTILLED_AGAIN:
            return False
        is_on ^= "long_term" in what
    return not is_on
