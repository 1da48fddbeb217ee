from ninja import Query, Router, Status

from agents_memory.api.requests import APPEND, ERASE, READ, ApiRequest
from agents_memory.api.schemas import (
    RECEIPTS,
    AppendIn,
    AppendOut,
    Listing,
    Paging,
    Reason,
    ThreadOut,
    TurnOut,
    receipt_status,
)
from agents_memory.common.paging import page_of
from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.conversations.replies import unanswered_seqs
from agents_memory.conversations.transcript import append_turns
from agents_memory.conversations.write_problems import note_skipped
from agents_memory.models import Erasure, Thread
from agents_memory.people.shown import people_in
from agents_memory.privacy.erase import erase_thread
from agents_memory.tenancy.audit import Action, record, record_read

router = Router(tags=["Threads"])
THREAD = "/agents/{agent}/threads/{anything:thread}"
NOT_A_TURN = "A message was a system prompt, tool traffic, empty or of an unknown type."


def _thread_out(thread: Thread) -> ThreadOut:
    return ThreadOut(
        thread=thread.key,
        user=thread.user,
        title=thread.title,
        turn_count=thread.turn_count,
        created_at=thread.created_at,
        last_activity_at=thread.last_activity_at,
    )


@router.post(f"{THREAD}/turns", auth=APPEND, response={201: AppendOut})
def append(request: ApiRequest, agent: str, thread: str, body: AppendIn) -> Status[AppendOut]:
    """Stores the turns whole or not at all. A repeated `id` stores nothing."""
    done = append_turns(request.auth, agent=agent, key=thread, **dict(body))
    if done.skipped:
        note_skipped(request.auth, "Turns", NOT_A_TURN, agent=agent, count=done.skipped)
    return Status(
        201,
        AppendOut(
            thread=thread, seqs=done.seqs, skipped=done.skipped, turn_count=done.thread.turn_count
        ),
    )


@router.get(f"{THREAD}/turns", auth=READ, response=Listing[TurnOut])
def list_turns(
    request: ApiRequest, agent: str, thread: str, paging: Query[Paging]
) -> Listing[TurnOut]:
    found = request.auth.thread(agent, thread)
    record_read(request.auth, "conversation", found)
    page = page_of(found.turns.all(), order=["seq"], **dict(paging))
    unanswered = unanswered_seqs(found, page.items)
    items = [
        TurnOut(
            seq=turn.seq,
            role=turn.role,
            text=turn.text,
            at=turn.at,
            speaker=turn.speaker,
            metadata=turn.metadata,
            unanswered=turn.seq in unanswered,
        )
        for turn in page.items
    ]
    return Listing[TurnOut](items=items, next=page.next)


@router.get("/agents/{agent}/threads", auth=READ, response=Listing[ThreadOut])
def list_threads(
    request: ApiRequest,
    agent: str,
    paging: Query[Paging],
    user: str | None = None,
    metadata: str = "",
) -> Listing[ThreadOut]:
    """Latest activity first. `metadata` is a JSON object, or pairs such as `channel=web`."""
    threads = request.auth.threads(agent)
    if person := request.auth.user(user):
        threads = threads.filter(user__in=request.auth.ids_of(person))
    if wanted := MetadataFilter.typed(metadata):
        threads = threads.filter(wanted.threads)
    page = page_of(threads, order=Thread.LATEST_FIRST, **dict(paging))
    shown = people_in(page)
    record(
        request.auth, Action.READ, "list of conversations", agent=agent, user=person, shown=shown
    )
    return Listing[ThreadOut](items=list(map(_thread_out, page.items)), next=page.next)


@router.get(THREAD, auth=READ, response=ThreadOut)
def get_thread(request: ApiRequest, agent: str, thread: str) -> ThreadOut:
    found = request.auth.thread(agent, thread)
    record_read(request.auth, "conversation", found)
    return _thread_out(found)


@router.delete(THREAD, auth=ERASE, response=RECEIPTS)
def erase(request: ApiRequest, agent: str, thread: str, reason: Reason = None) -> Status[Erasure]:
    """Erases its turns, working memory, vectors and the facts that only it supported."""
    return receipt_status(erase_thread(request.auth, agent=agent, key=thread, reason=reason))
