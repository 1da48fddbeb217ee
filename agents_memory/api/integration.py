from django.db.models import Count, Max
from django.http import HttpResponse
from ninja import Query, Router
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from agents_memory.api.metrics import exposition
from agents_memory.api.requests import READ, ApiRequest, Key
from agents_memory.api.schemas import AgentOut, Listing, Paging, PendingOut, ReceiptOut, StatusOut
from agents_memory.common.json_object import Json
from agents_memory.common.paging import page_of
from agents_memory.common.problems import Forbidden
from agents_memory.models import Erasure, WaitingSpan
from agents_memory.pipeline.status import Pipeline
from agents_memory.privacy.receipts import find_receipts
from agents_memory.tenancy.access import one

router = Router(tags=["Integration"])
_TEXT = {"content": {"text/plain": {"schema": {"type": "string"}}}}


@router.get("/status", auth=READ, response=StatusOut)
def status(request: ApiRequest) -> StatusOut:
    """The work not yet done for the key's integration."""
    pipeline = Pipeline(request.auth.integration)
    # Counted first, so that work which moves on meanwhile is not missed by both counts.
    spans = pipeline.by_name[WaitingSpan.QUEUE].pending
    pending = {name: pipeline.by_name[name].pending for name in PendingOut.model_fields}
    return StatusOut(
        pending=PendingOut(**pending | {"distillation": pending["distillation"] + spans}),
        failed=pipeline.failed,
        search_mode="words" if pipeline.words_only_because else "hybrid",
    )


@router.get("/metrics", auth=READ, openapi_extra={"responses": {200: _TEXT}})
def metrics(request: ApiRequest) -> HttpResponse:
    """The integration's backlog, failures and latency, for Prometheus."""
    access = request.auth
    if access.agent_pin or access.user_pin or access.project_pin:
        raise Forbidden("Metrics cover the whole integration, so they take a key with no pins.")
    return HttpResponse(exposition(access.integration), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/agents", auth=READ, response=Listing[AgentOut])
def list_agents(request: ApiRequest, paging: Query[Paging]) -> Listing[AgentOut]:
    page = page_of(request.auth.agents(), order=["name"], **dict(paging))
    items = []
    for agent in page.items:
        threads = request.auth.threads(agent.name).aggregate(
            count=Count("id"), last=Max("last_activity_at")
        )
        items.append(
            AgentOut(
                agent=agent.name,
                thread_count=threads["count"],
                last_activity_at=threads["last"] or agent.created_at,
            )
        )
    return Listing[AgentOut](items=items, next=page.next)


@router.get("/receipts", auth=Key("read", "erase"), response=Listing[ReceiptOut])
def list_receipts(request: ApiRequest, paging: Query[Paging], user: str | None = None) -> Json:
    """Latest first. With `user`, those of that person, even after they were erased."""
    found = find_receipts(request.auth, request.auth.user(user))
    page = page_of(found, order=Erasure.LATEST_FIRST, **dict(paging))
    return {"items": page.items, "next": page.next}


@router.get("/receipts/{id}", auth=Key("read", "erase"), response=ReceiptOut)
def get_receipt(request: ApiRequest, id: str) -> Erasure:
    return one(request.auth.erasures(), "receipt", pk=id)
