"""Where in the console a passage, or a tool's call or result, can be read."""

from collections.abc import Sequence

from django.urls import reverse

from agents_memory.console.marks import Marks
from agents_memory.console.pages import Visit
from agents_memory.console.text import SHOWN_CHARACTERS
from agents_memory.console.tool_runs import tool_name
from agents_memory.models import Passage, ToolText
from agents_memory.search.words import Word


def passage_url(
    visit: Visit, passage: Passage, stretch: str = "", found: Sequence[Word] = ()
) -> str:
    """`found` are the words to mark there, in `stretch`, which is the passage's text."""

    def url(name: str, row_id: object, **query: str) -> str:
        return reverse(name, args=[visit.integration, passage.agent.name, row_id], query=query)

    if passage.digest:
        return url("facts", passage.bucket_id, view="timeline", until=str(passage.digest.day))
    if passage.summary:
        return url("conversations", passage.thread_id, view="side-by-side", whose="ours")
    if passage.fact:
        return url("fact", passage.fact_id)
    position = {"turn": str(passage.seq)}
    before = passage.source.text[: passage.start]
    if passage.stop > SHOWN_CHARACTERS:  # the turn would be cut before the passage ends
        position["offset"], before = str(passage.start), ""
    position |= Marks.of(found, stretch, preceded_by=before).query
    return url("conversations", passage.thread_id, **position)


def tool_url(visit: Visit, text: ToolText, found: Sequence[Word]) -> str:
    arguments = [visit.integration, text.thread.agent.name, text.thread_id]
    position = {"tool": tool_name(text.fingerprint), **Marks.of(found, text.text).query}
    if text.start:
        position["offset"] = str(text.start)
    return reverse("conversations", args=arguments, query=position)
