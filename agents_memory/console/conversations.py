"""The Conversations tab: the list, beside the open conversation."""

from collections.abc import Iterable

from django.http import HttpResponse, StreamingHttpResponse
from django_htmx.http import HttpResponseClientRefresh

from agents_memory.common import limits
from agents_memory.common.problems import NotFound
from agents_memory.console.pages import Visit, nothing_new, page
from agents_memory.console.side_by_side import side_by_side_view
from agents_memory.console.thread_list import record_listing, thread_list
from agents_memory.console.transcript import TURNS_PER_PAGE, shown_turns, transcript_view
from agents_memory.console.working_memory import ShownWorkingMemory, working_memory_view
from agents_memory.inspection.troubles import Troubles, troubles_of
from agents_memory.models import Thread, WorkingMemory
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record, record_read
from agents_memory.transfer.exporting.conversation import as_json, as_markdown

VIEWS = {
    "transcript": ("Transcript", transcript_view),
    "working-memory": ("Working memory", working_memory_view),
    "side-by-side": ("Side by side", side_by_side_view),
}


def open_thread(visit: Visit, thread_id: int) -> Thread:
    threads = Troubles(visit.access.integration).marked(visit.access.threads(visit.agent))
    try:
        thread = one(threads, "conversation", pk=thread_id)
    except NotFound:
        raise NotFound("There is no such conversation. It may have been erased.") from None
    record_read(visit.access, "conversation", thread)
    return thread


@page
def conversations(visit: Visit, thread_id: int | None = None) -> HttpResponse:
    view = visit.text("view") if visit.text("view") in VIEWS else "transcript"
    context = {
        "view": view,
        "views": {name: label for name, (label, _) in VIEWS.items()},
        "open_id": thread_id,
        **thread_list(visit),
    }
    record_listing(visit)
    if thread_id is not None:
        thread = open_thread(visit, thread_id)
        context |= {
            "thread": thread,
            "troubles": troubles_of(thread),
            "focus": visit.number("turn"),
            **VIEWS[view][1](visit, thread),
        }
    return visit.render("conversations/page.html", tab="conversations", **context)


@page
def thread_news(visit: Visit, thread_id: int) -> HttpResponse:
    """The end of a transcript grows. Any other view only says that there is more."""
    thread = visit.access.threads(visit.agent).filter(pk=thread_id).first()
    if thread is None:  # its text must not stay on the screen
        return HttpResponseClientRefresh()
    after, grows = visit.number("after"), "checkpoint" not in visit.request.GET
    is_saved_anew = not grows and thread.checkpoint_count != visit.number("checkpoint")
    if thread.turn_count <= after and not is_saved_anew:
        return nothing_new()
    record_read(visit.access, "conversation", thread)
    last = min(after + TURNS_PER_PAGE, thread.turn_count)
    turns = shown_turns(visit, thread, range(after + 1, last + 1)) if grows else {}
    return visit.render(
        "conversations/news.html",
        thread=thread,
        turns=turns.values(),
        view="transcript",
        after=last,
    )


@page
def whole_turn(visit: Visit, thread_id: int, seq: int) -> HttpResponse:
    return _plain_text(one(open_thread(visit, thread_id).turns.all(), "turn", seq=seq).text)


@page
def whole_message(visit: Visit, thread_id: int, index: int) -> HttpResponse:
    carried = ShownWorkingMemory.of(open_thread(visit, thread_id))
    if not (carried and carried.decoded and index < len(carried.decoded.messages)):
        raise NotFound("Working memory has no such message now.")
    parts = carried.decoded.messages[index].parts
    return _plain_text("\n\n".join(getattr(part, "text", "") for part in parts))


@page
def download_transcript(visit: Visit, thread_id: int) -> StreamingHttpResponse:
    thread = open_thread(visit, thread_id)
    ending, write = ("json", as_json) if visit.text("as") == "json" else ("md", as_markdown)
    return _download(
        visit, thread, "conversation", f"conversation-{thread.pk}.{ending}", write(thread)
    )


@page
def download_working_memory(visit: Visit, thread_id: int) -> StreamingHttpResponse:
    thread = open_thread(visit, thread_id)
    memory = one(WorkingMemory.objects.all(), "working memory", thread=thread)
    name = f"working-memory-v{memory.version}.{'json' if 'json' in memory.content_type else 'bin'}"
    return _download(visit, thread, "working memory", name, [bytes(memory.payload)])


def _download(
    visit: Visit, thread: Thread, what: str, name: str, pieces: Iterable[str | bytes]
) -> StreamingHttpResponse:
    record(
        visit.access, Action.EXPORT, what, agent=visit.agent, user=thread.user, thread=thread.key
    )
    return StreamingHttpResponse(
        pieces,
        content_type="application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _plain_text(text: str) -> HttpResponse:
    return HttpResponse(limits.storable(text), content_type="text/plain; charset=utf-8")
