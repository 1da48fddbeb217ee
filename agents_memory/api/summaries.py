from uuid import UUID

from ninja import Query, Router

from agents_memory.api.requests import READ, ApiRequest
from agents_memory.api.schemas import (
    ContextOut,
    DigestOut,
    DigestSourceOut,
    Listing,
    MessageOut,
    Paging,
)
from agents_memory.api.threads import THREAD
from agents_memory.common.paging import page_of
from agents_memory.models import Thread
from agents_memory.people.shown import people_in
from agents_memory.summaries.digests import sources_of
from agents_memory.summaries.folding import current_context
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.audit import Action, record, record_read
from agents_memory.tenancy.buckets import named_bucket, with_linked_buckets

router = Router(tags=["Context and digests"])


@router.get(f"{THREAD}/context", auth=READ, response=ContextOut)
def get_context(request: ApiRequest, agent: str, thread: str) -> ContextOut:
    """The history that the agent's strategy gives. It never waits for a summary."""
    found = request.auth.thread(agent, thread)
    record_read(request.auth, "context", found)
    context = current_context(found)
    return ContextOut(
        strategy=context.strategy,
        messages=[MessageOut(**message) for message in context.messages],
        tokens=context.tokens,
        summarised_to=context.summary.last_seq if context.summary else None,
    )


@router.get("/agents/{agent}/digests", auth=READ, response=Listing[DigestOut])
def list_digests(
    request: ApiRequest,
    agent: str,
    paging: Query[Paging],
    bucket: str | None = None,
    user: str | None = None,
    project: str | None = None,
) -> Listing[DigestOut]:
    """Latest day first."""
    access = request.auth
    digests = access.digests(agent).exclude(text="").select_related("agent", "bucket")
    named = named_bucket(
        access, agent_or_new(access, agent), bucket=bucket, user=user, project=project
    )
    if named:
        digests = digests.filter(bucket__in=with_linked_buckets(named))
    page = page_of(digests, order=["-day", "-id"], **dict(paging))
    shown = people_in(page) | {digest.bucket.user for digest in page.items if digest.bucket.user}
    person = named.user if named else None
    record(access, Action.READ, "digests", agent=agent, user=person, shown=shown)
    cited = {
        digest: dict.fromkeys((s.thread, s.seq, s.fact) for s in sources_of(digest))
        for digest in page.items
    }
    threads = Thread.objects.filter(pk__in={place[0] for each in cited.values() for place in each})
    keys: dict[int | None, str] = dict(threads.values_list("pk", "key"))
    items = [
        DigestOut(
            date=digest.day,
            bucket=str(digest.bucket_id),
            text=digest.text,
            sources=[
                DigestSourceOut(
                    agent=digest.agent.name,
                    thread=keys.get(thread),
                    seq=seq,
                    fact_id=UUID(fact) if fact else None,
                )
                for thread, seq, fact in places
            ],
        )
        for digest, places in cited.items()
    ]
    return Listing[DigestOut](items=items, next=page.next)
