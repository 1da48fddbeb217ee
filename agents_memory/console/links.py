"""Where in the console a passage can be read."""

from django.urls import reverse

from agents_memory.console.pages import Visit
from agents_memory.console.text import SHOWN_CHARACTERS
from agents_memory.models import Passage


def passage_url(visit: Visit, passage: Passage) -> str:
    def url(name: str, row_id: object, **query: str) -> str:
        return reverse(name, args=[visit.integration, passage.agent.name, row_id], query=query)

    if passage.digest:
        return url("facts", passage.bucket_id, view="timeline", until=str(passage.digest.day))
    if passage.summary:
        return url("conversations", passage.thread_id, view="side-by-side", whose="ours")
    if passage.fact:
        return url("fact", passage.fact_id)
    position = {"turn": str(passage.seq)}
    if passage.stop > SHOWN_CHARACTERS:  # the turn would be cut before the passage ends
        position["offset"] = str(passage.start)
    return url("conversations", passage.thread_id, **position)
