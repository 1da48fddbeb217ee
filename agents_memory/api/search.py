from ninja import Router

from agents_memory.api.gate import READ, ApiRequest
from agents_memory.api.schemas import HitOut, SearchIn, SearchOut
from agents_memory.retrieval.search import Hit, search

router = Router(tags=["Search"])


def _hit_out(hit: Hit) -> HitOut:
    passage = hit.passage
    return HitOut(
        kind=passage.kind,
        text=hit.text,
        score=round(hit.score, 4),
        user=passage.user,
        at=hit.at,
        thread=passage.thread.key if passage.thread else None,
        seq=passage.turn.seq if passage.turn else None,
        fact_id=passage.fact_id,
    )


@router.post("/agents/{agent}/search", auth=READ, response=SearchOut)
def search_memory(request: ApiRequest, agent: str, body: SearchIn) -> SearchOut:
    """The operator's view: with no `user` it covers the whole agent."""
    results = search(request.auth, agent=agent, **dict(body))
    return SearchOut(
        mode=results.mode, pending=results.pending, hits=list(map(_hit_out, results.hits))
    )
