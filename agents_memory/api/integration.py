from django.db.models import Count, Max
from ninja import Query, Router

from agents_memory.access import one
from agents_memory.api.gate import READ, ApiRequest, Key
from agents_memory.api.schemas import AgentOut, Listing, Paging, PendingOut, ReceiptOut, StatusOut
from agents_memory.models import Erasure
from agents_memory.paging import page_of
from agents_memory.pipeline import Pipeline

router = Router(tags=["Integration"])


@router.get("/status", auth=READ, response=StatusOut)
def status(request: ApiRequest) -> StatusOut:
    """The work not yet done for the key's integration."""
    pipeline = Pipeline(request.auth.integration)
    return StatusOut(
        pending=PendingOut(
            **{name: getattr(pipeline, name).pending for name in PendingOut.model_fields}
        ),
        failed=pipeline.failed,
        search_mode="words" if pipeline.words_only_because else "hybrid",
    )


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


@router.get("/receipts/{id}", auth=Key("read", "erase"), response=ReceiptOut)
def get_receipt(request: ApiRequest, id: str) -> Erasure:
    return one(request.auth.erasures(), "receipt", pk=id)
