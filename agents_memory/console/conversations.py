"""The Conversations tab: the list, beside the open conversation."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django_htmx.http import HttpResponseClientRefresh

from agents_memory.common import limits
from agents_memory.common.problems import NotFound
from agents_memory.console.explanation import explanation_panel
from agents_memory.console.forms import ConsoleForm, OneOfField
from agents_memory.console.pages import Visit, nothing_new, page
from agents_memory.console.position import PositionForm
from agents_memory.console.secrets import ScreenedMessages
from agents_memory.console.side_by_side import side_by_side_panel
from agents_memory.console.thread_list import ThreadFilterForm, record_listing, thread_list
from agents_memory.console.transcript import transcript_news, transcript_panel
from agents_memory.console.transcript_end import NewsForm
from agents_memory.console.working_memory import (
    ShownWorkingMemory,
    part_texts,
    working_memory_panel,
)
from agents_memory.conversations.secrets import secrets_in_turns
from agents_memory.conversations.versions import read_version
from agents_memory.inspection.troubles import Troubles
from agents_memory.models import Thread
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record, record_read
from agents_memory.transfer.exporting.conversation import as_json, as_markdown

VIEWS = {
    "transcript": "Transcript",
    "working-memory": "Working memory",
    "side-by-side": "Side by side",
}


class ConversationForm(PositionForm):
    view = OneOfField(VIEWS, default="transcript")


class DownloadForm(ConsoleForm):
    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        # A keyword, so it cannot be declared.
        self.fields["as"] = OneOfField(["json", "md"], default="md")


def open_thread(visit: Visit, thread_id: int) -> Thread:
    return _opened(visit, _find_thread(visit, thread_id), PositionForm(visit.request.GET))


def _find_thread(visit: Visit, thread_id: int) -> Thread:
    try:
        return one(visit.access.threads(visit.agent), "conversation", pk=thread_id)
    except NotFound:
        raise NotFound("There is no such conversation. It may have been erased.") from None


def _opened(visit: Visit, thread: Thread, position: PositionForm) -> Thread:
    thread.agent = visit.access.agent(visit.agent) or thread.agent  # it is loaded already
    record_read(visit.access, "conversation", thread)
    visit.secrets.thread = thread
    if position.cleaned["reveal"]:
        visit.require_support()
        record_read(visit.access, "revealed secrets", thread)
        visit.secrets.is_revealed = True
    return thread


@page
def conversations(visit: Visit, thread_id: int | None = None) -> HttpResponse:
    filters = ThreadFilterForm(visit.request.GET)
    context = thread_list(visit, filters)
    record_listing(visit, context["threads"], filters.cleaned["person"])
    if thread_id is None:
        context["thread"] = None
    else:
        listed = [each for each in context["threads"].items if each.pk == thread_id]
        troubles = Troubles(visit.access.integration)
        (thread,) = listed or troubles.mark([_find_thread(visit, thread_id)])
        context |= _open_conversation(visit, thread)
    return visit.render(
        "conversations/page.html", tab="conversations", open_id=thread_id, **context
    )


def _open_conversation(visit: Visit, thread: Thread) -> dict[str, Any]:
    form = ConversationForm(visit.request.GET)
    thread, view = _opened(visit, thread, form), form.cleaned["view"]
    if form.cleaned["why"]:
        view, panel = "why", explanation_panel(visit, thread, form)
    elif view == "working-memory":
        panel = working_memory_panel(visit, thread, form)
    elif view == "side-by-side":
        panel = side_by_side_panel(visit, thread, form)
    else:
        panel = transcript_panel(visit, thread, form)
    return {
        "thread": thread,
        "troubles": thread.troubles,
        "view": view,
        "views": VIEWS,
        "focus": form.cleaned["turn"],
        "seq_in_view": None,
        "is_plain": form.cleaned["plain"],
        "seeks_tool_error": form.cleaned["find"] == "tool-error",
        "found_tool_error": False,
        **panel,
    }


@page
def thread_news(visit: Visit, thread_id: int) -> HttpResponse:
    """The end of a transcript grows. Any other view only says that there is more."""
    thread = visit.access.threads(visit.agent).filter(pk=thread_id).first()
    if thread is None:  # its text must not stay on the screen
        return HttpResponseClientRefresh()
    form = NewsForm(visit.request.GET)
    is_transcript = not form.was_sent("checkpoint")
    known_checkpoints = form.cleaned["runs_of" if is_transcript else "checkpoint"]
    if thread.turn_count <= form.cleaned["after"] and thread.checkpoint_count == known_checkpoints:
        return nothing_new()
    record_read(visit.access, "conversation", thread)
    if not is_transcript:
        return visit.render("conversations/moved_on.html", thread=thread)
    visit.secrets.thread = thread
    news = transcript_news(visit, thread, form)
    return visit.render("conversations/news.html", thread=thread, **news)


@page
def whole_turn(visit: Visit, thread_id: int, seq: int) -> HttpResponse:
    thread = open_thread(visit, thread_id)
    turn = one(thread.turns.all(), "turn", seq=seq)
    (secrets,) = secrets_in_turns({(thread.pk, seq): turn.text}).values()
    return _plain_text(visit.secrets.show(turn.text, secrets))


@page
def whole_message(visit: Visit, thread_id: int, index: int) -> HttpResponse:
    version = PositionForm(visit.request.GET).cleaned["version"]
    working_memory = ShownWorkingMemory.of(open_thread(visit, thread_id), version)
    decoded = working_memory.decoded if working_memory else None
    if decoded is None or index >= len(decoded.messages):
        raise NotFound("Working memory has no such message now.")
    message = ScreenedMessages(visit.secrets, decoded.messages).message(index, is_whole=True)
    return _plain_text("\n\n".join(part_texts(message)))


@page
def download_transcript(visit: Visit, thread_id: int) -> StreamingHttpResponse:
    visit.require_support()
    thread = open_thread(visit, thread_id)
    extension = DownloadForm(visit.request.GET).cleaned["as"]
    pieces = as_json(thread) if extension == "json" else as_markdown(thread)
    return _download(visit, thread, "conversation", f"conversation-{thread.pk}.{extension}", pieces)


@page
def download_working_memory(visit: Visit, thread_id: int) -> StreamingHttpResponse:
    visit.require_support()
    thread = open_thread(visit, thread_id)
    memory = read_version(thread, PositionForm(visit.request.GET).cleaned["version"] or None)
    extension = "json" if "json" in memory.content_type else "bin"
    name = f"working-memory-v{memory.version}.{extension}"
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
