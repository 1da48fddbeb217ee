from typing import Annotated, Any

from django.db.models import Sum
from ninja import Query, Router, Status

from agents_memory.api.requests import ERASE, READ, ApiRequest
from agents_memory.api.schemas import RECEIPTS, Reason, RetentionOut, receipt_status
from agents_memory.common import limits
from agents_memory.models import Erasure
from agents_memory.privacy.erase import erase_person
from agents_memory.privacy.export import export_person
from agents_memory.privacy.retention import expired

router = Router(tags=["People"])
USER = "/agents/{agent}/users/{anything:user}"


@router.get(f"{USER}/export", auth=READ, response=dict[str, Any])
def export_user(
    request: ApiRequest, agent: str, user: str, reason: Reason = None
) -> dict[str, Any]:
    """Everything that this agent holds on the person."""
    return export_person(request.auth, user=user, agent=agent, reason=reason)


@router.delete(USER, auth=ERASE, response=RECEIPTS)
def erase_user(
    request: ApiRequest, agent: str, user: str, reason: Reason = None
) -> Status[Erasure]:
    """Erases the person from this agent."""
    return receipt_status(erase_person(request.auth, user=user, agent=agent, reason=reason))


@router.delete("/users/{anything:user}", auth=ERASE, response=RECEIPTS)
def erase_user_everywhere(request: ApiRequest, user: str, reason: Reason = None) -> Status[Erasure]:
    """Erases the person from every agent."""
    return receipt_status(erase_person(request.auth, user=user, reason=reason))


@router.get("/agents/{agent}/retention", auth=READ, response=RetentionOut)
def preview_retention(
    request: ApiRequest,
    agent: str,
    days: Annotated[int, Query(ge=1, le=limits.LONGEST_RETENTION)],
) -> RetentionOut:
    """What `retention_days` of this many would erase now."""
    idle = expired(request.auth, agent, days)
    return RetentionOut(threads=idle.count(), **idle.aggregate(turns=Sum("turn_count", default=0)))
