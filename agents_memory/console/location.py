"""Where a page is, and the addresses that lead on from there."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.functional import cached_property
from django_htmx.middleware import HtmxDetails

from agents_memory.console.addresses import address, query_string
from agents_memory.models import Thread

# Where the reader is inside a conversation, which means nothing in another one.
_POSITION = {
    *("reveal", "why", "turn", "start", "offset", "tool", "mark", "nth", "raw", "find"),
    *("seen", "open", "after", "checkpoint", "runs", "runs_of", "lacks_room"),
}


class ConsoleRequest(HttpRequest):
    htmx: HtmxDetails
    user: User


@dataclass
class Location:
    request: ConsoleRequest
    integration: str | None
    agent: str

    def url(self, name: str, /, *arguments: Any, **query: Any) -> str:
        """The address of one of this agent's pages."""
        return address(name, self.integration, self.agent, *arguments, **query)

    def thread_url(self, thread: Thread) -> str:
        """Whichever agent it is with."""
        return address("conversations", self.integration, thread.agent.name, thread.pk)

    def person_url(self, user: str) -> str:
        return address("find-person", self.integration, id=user)

    def this_page(self, **changes: Any) -> str:
        """At the reader's position. Its secrets are masked again, unless `reveal` is given."""
        query = self._query | {"reveal": None} | changes
        return f"{self.request.path}?{query_string(_without_blanks(query))}"

    def turn_link(self, seq: int) -> str:
        """One to pass on, so it has none of the list's filters, which may name other people."""
        return f"{self._turn_link_start}{seq}"

    def keeping_filters(self, **changes: Any) -> str:
        """This page's query string, without the reader's position, and with these changes."""
        kept = _without_blanks(self._filters | changes)
        return f"?{query_string(kept)}" if kept else ""

    @cached_property
    def _query(self) -> dict[str, Any]:
        return self.request.GET.dict()

    @cached_property
    def _filters(self) -> dict[str, Any]:
        return {name: value for name, value in self._query.items() if name not in _POSITION}

    @cached_property
    def _turn_link_start(self) -> str:
        view = {name: self._query.get(name) for name in ("view", "version", "whose")}
        return f"?{query_string(_without_blanks(view) | {'turn': ''})}"


def _without_blanks(query: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value}
