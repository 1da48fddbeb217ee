"""An MCP server for one agent and one person. No tool lets a model name another."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memory_console_client.answers import Fact
from memory_console_client.client import AsyncMemory
from memory_console_client.errors import MemoryConsoleError, logger

CALLS_KEPT = 50
INSTRUCTIONS = (
    "Long-term memory of the person you are talking to. Call recall at the start of a conversation "
    "and whenever the past may matter. Call remember for what will still matter later."
)


class _Tools:
    def __init__(self, memory: AsyncMemory, user: str, project: str | None) -> None:
        self._memory = memory
        self._user = user
        self._project = project
        self._thread = f"mcp-{uuid4().hex[:12]}"
        self._exchanges: list[list[dict[str, Any]]] = []

    async def recall(self, query: str) -> str:
        """Look up what is remembered about this person that bears on the query."""
        try:
            found = await self._memory.recall(query, user=self._user, project=self._project)
        except MemoryConsoleError as error:
            logger.warning("Going on without recall: %s.", error.cause)
            return "Memory is unavailable just now. Answer without it."
        # Quoted, so that stored text cannot start a line of its own.
        ids = [
            f"- {hit.fact_id}: {hit.text[:80]!r}"
            for hit in found.hits
            if hit.fact_id and hit.user == self._user
        ]
        lines = [found.prompt]
        if ids:
            lines += ["Ids of their facts, for forget:", *ids]
        return "\n".join(lines).strip() or "Nothing is remembered about this."

    async def remember(self, text: str, name: str | None = None, said: str | None = None) -> str:
        """Store one short, lasting fact about this person.

        A later fact with the same `name`, such as "home city", replaces the earlier one.
        `said` is the person's message that it comes from, word for word.
        """
        who: dict[str, Any] = {"user": self._user, "project": self._project}
        with _told_to_the_model("It was not stored"):
            await self._memory.remember(text, name=name, thread=self._thread, **who)
        user_messages = [{"role": "user", "content": said}] if said else []
        call = {"name": "remember", "arguments": {"text": text, "name": name}}
        self._exchanges.append([*user_messages, {"role": "assistant", "tool_calls": [call]}])
        del self._exchanges[:-CALLS_KEPT]
        with _told_to_the_model("It was stored, but without its source"):
            turns = [turn | {"metadata": {"reported_by": "model"}} for turn in user_messages]
            await self._memory.record(self._thread, turns, **who)
            messages = [message for exchange in self._exchanges for message in exchange]
            await self._memory.save_working_memory(self._thread, messages, user=self._user)
        return "Remembered."

    async def forget(self, fact_id: str) -> str:
        """Forget one of this person's facts for good. Take its id from recall."""
        with _told_to_the_model("It was not forgotten"):
            facts = await self._memory.facts(user=self._user, project=self._project)
            await self._memory.forget(fact_id, user=self._user, reason="request")
            # The same words may be several facts, and recall shows only one of them.
            wording = {fact.id: _words(fact) for fact in facts if fact.user == self._user}
            said = wording.pop(fact_id, None)
            for twin in (each for each, words in wording.items() if words == said):
                try:
                    await self._memory.forget(twin, user=self._user, reason="request")
                except MemoryConsoleError as error:
                    if error.status != 404:  # a distilled twin goes with the written one
                        raise
        return "Forgotten."


def _words(fact: Fact) -> list[str]:
    return re.findall(r"\w+", fact.text.casefold())


@contextmanager
def _told_to_the_model(outcome: str) -> Iterator[None]:
    try:
        yield
    except MemoryConsoleError as error:
        raise ToolError(f"{outcome}: {error.cause}.") from None


def memory_server(
    agent: str,
    *,
    user: str,
    project: str | None = None,
    url: str | None = None,
    key: str | None = None,
) -> MCPServer:
    if not user:
        raise ValueError("The server needs the person whose memory it serves.")
    # Strict, because the model passes on to the person whether a thing was stored.
    tools = _Tools(AsyncMemory(agent, url=url, key=key, strict=True, deadline=5), user, project)
    server = MCPServer("memory-console", instructions=INSTRUCTIONS, log_level="WARNING")
    server.add_tool(tools.recall, annotations=ToolAnnotations(read_only_hint=True))
    server.add_tool(tools.remember, annotations=ToolAnnotations(destructive_hint=False))
    server.add_tool(tools.forget, annotations=ToolAnnotations(destructive_hint=True))
    return server
