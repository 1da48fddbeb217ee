from ninja import Query, Router

from agents_memory.api.requests import READ, ApiRequest
from agents_memory.api.schemas import (
    Listing,
    LoggedRecallOut,
    Paging,
    RecallIn,
    RecallOut,
    SearchIn,
    SearchOut,
)
from agents_memory.common import limits
from agents_memory.common.json_object import Json
from agents_memory.common.paging import page_of
from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.models import LoggedRecall
from agents_memory.people.shown import people_in
from agents_memory.recall.log import log_recall
from agents_memory.recall.log_reading import read_recalls
from agents_memory.recall.prompt import HitLine
from agents_memory.recall.recall import recall
from agents_memory.search.hits import Hit
from agents_memory.search.search import search
from agents_memory.tenancy.audit import Action, gathering_reads, record, record_shown

router = Router(tags=["Search and recall"])


def _hit_out(hit: Hit, explain: bool) -> Json:
    return {
        "kind": hit.kind,
        "text": hit.text,
        "score": round(hit.score, 4),
        "user": hit.user,
        "at": hit.at,
        "thread": hit.thread_key,
        "seq": hit.seq,
        "fact_id": hit.fact_id,
        **({"signals": {k: round(v, 4) for k, v in hit.signals.items()}} if explain else {}),
    }


def _arguments(body: SearchIn | RecallIn) -> Json:
    given = body.model_dump(exclude={"explain", "metadata"})
    return given | {"metadata": MetadataFilter.containing(body.metadata)}


@router.post("/agents/{agent}/search", auth=READ, response=SearchOut, exclude_unset=True)
def search_memory(request: ApiRequest, agent: str, body: SearchIn) -> Json:
    """The operator's view: with no `user` it covers the whole agent."""
    with gathering_reads():
        results = search(request.auth, agent=agent, **_arguments(body))
        record_shown(request.auth, people_in(results.hits), what="memory", agent=agent)
    hits = [_hit_out(hit, body.explain) for hit in results.hits]
    return {"mode": results.ranking.mode, "pending": results.pending, "hits": hits}


@router.post("/agents/{agent}/recall", auth=READ, response=RecallOut, exclude_unset=True)
def recall_memory(request: ApiRequest, agent: str, body: RecallIn) -> Json:
    """The model's view: the caller's own memory, as a block for a prompt."""

    def out(memory: HitLine) -> Json:
        shown = {"text": memory.text, "outdated": memory.is_outdated}
        return _hit_out(memory.hit, body.explain) | shown

    recalled = recall(request.auth, agent=agent, **_arguments(body))
    log_recall(recalled)
    return {
        "prompt": recalled.prompt,
        "core": recalled.core.sections,
        "is_new_person": recalled.core.is_new,
        "profile_lacks": recalled.core.lacks,
        "hits": list(map(out, recalled.chosen)),
        "tokens": recalled.tokens,
        "tokens_estimated": True,
        "degraded": recalled.degraded,
        **({"over_budget": list(map(out, recalled.over_budget))} if body.explain else {}),
    }


@router.get("/agents/{agent}/recalls", auth=READ, response=Listing[LoggedRecallOut])
def list_recalls(
    request: ApiRequest,
    agent: str,
    paging: Query[Paging],
    thread: str | None = None,
    user: str | None = None,
) -> Json:
    """The recall log, latest first. A hit whose source is gone has no text."""
    access, entries = request.auth, request.auth.recalls(agent)
    if thread is not None:
        entries = entries.filter(thread_key=limits.clean_thread_key(thread))
    if person := access.user(user):
        entries = entries.filter(user__in=access.ids_of(person))
    page = page_of(entries, order=LoggedRecall.LATEST_FIRST, **dict(paging))
    read = read_recalls(access, agent, page.items)
    shown = people_in(read)
    record(access, Action.READ, "recall log", agent=agent, user=person, thread=thread, shown=shown)
    return {"items": [each.as_json() for each in read], "next": page.next}
