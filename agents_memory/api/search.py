from ninja import Router

from agents_memory.api.requests import READ, ApiRequest
from agents_memory.api.schemas import RecallIn, RecallOut, SearchIn, SearchOut
from agents_memory.common.json_object import Json
from agents_memory.recall.prompt import HitLine
from agents_memory.recall.recall import recall
from agents_memory.search.hits import Hit
from agents_memory.search.search import search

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


@router.post("/agents/{agent}/search", auth=READ, response=SearchOut, exclude_unset=True)
def search_memory(request: ApiRequest, agent: str, body: SearchIn) -> Json:
    """The operator's view: with no `user` it covers the whole agent."""
    results = search(request.auth, agent=agent, **body.model_dump(exclude={"explain"}))
    hits = [_hit_out(hit, body.explain) for hit in results.hits]
    return {"mode": results.ranking.mode, "pending": results.pending, "hits": hits}


@router.post("/agents/{agent}/recall", auth=READ, response=RecallOut, exclude_unset=True)
def recall_memory(request: ApiRequest, agent: str, body: RecallIn) -> Json:
    """The model's view: the caller's own memory, as a block for a prompt."""

    def out(memory: HitLine) -> Json:
        shown = {"text": memory.text, "outdated": memory.is_outdated}
        return _hit_out(memory.hit, body.explain) | shown

    recalled = recall(request.auth, agent=agent, **body.model_dump(exclude={"explain"}))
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
