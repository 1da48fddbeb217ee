from typing import Annotated, Any

from django.db.models import Sum
from ninja import Query, Router, Status

from agents_memory.api.requests import ERASE, READ, WRITE, ApiRequest, Key
from agents_memory.api.schemas import (
    RECEIPTS,
    AliasIn,
    AliasOut,
    Listing,
    Paging,
    Reason,
    RetentionOut,
    receipt_status,
)
from agents_memory.common import limits
from agents_memory.common.paging import page_of
from agents_memory.models import Alias, Erasure
from agents_memory.people.aliases import link_alias, unlink_alias
from agents_memory.privacy.erase import erase_person
from agents_memory.privacy.export import export_person
from agents_memory.privacy.retention import expired
from agents_memory.tenancy.audit import Action, record

router = Router(tags=["People"])
USER = "/agents/{agent}/users/{anything:user}"


@router.get(f"{USER}/export", auth=READ, response=dict[str, Any])
def export_user(
    request: ApiRequest,
    agent: str,
    user: str,
    reason: Reason = None,
    speaker: Annotated[list[str] | None, Query()] = None,
) -> dict[str, Any]:
    """Everything that this agent holds on the person.

    Other speakers in their conversations are only listed, unless `speaker` names them.
    """
    return export_person(
        request.auth, user=user, agent=agent, reason=reason, speakers=speaker or ()
    )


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


@router.post("/aliases", auth=WRITE, response={201: AliasOut})
def link(request: ApiRequest, body: AliasIn) -> Status[Alias]:
    """Links a second id to a person, for every agent. Linking again changes nothing."""
    return Status(201, link_alias(request.auth, **dict(body)))


@router.get("/aliases", auth=Key("read", "write"), response=Listing[AliasOut])
def list_aliases(
    request: ApiRequest, paging: Query[Paging], user: str | None = None
) -> Listing[AliasOut]:
    """Latest first. With `user`, the links of that person."""
    access, links = request.auth, request.auth.aliases()
    if person := access.user(user):
        links = links.filter(alias__in=access.ids_of(person))
    page = page_of(links, order=["-id"], **dict(paging))
    shown = [link.user for link in page.items]
    record(access, Action.READ, "linked ids", agent=access.agent_pin, user=person, shown=shown)
    return Listing[AliasOut](items=list(map(AliasOut.model_validate, page.items)), next=page.next)


@router.delete("/aliases", auth=WRITE, response={204: None})
def unlink(request: ApiRequest, alias: str) -> Status[None]:
    """Each id keeps the threads that it began, whole, with their facts."""
    unlink_alias(request.auth, alias=alias)
    return Status(204, None)


@router.get("/agents/{agent}/retention", auth=READ, response=RetentionOut)
def preview_retention(
    request: ApiRequest,
    agent: str,
    days: Annotated[int, Query(ge=1, le=limits.LONGEST_RETENTION)],
) -> RetentionOut:
    """What `retention_days` of this many would erase now."""
    idle = expired(request.auth, agent, days)
    return RetentionOut(threads=idle.count(), **idle.aggregate(turns=Sum("turn_count", default=0)))
