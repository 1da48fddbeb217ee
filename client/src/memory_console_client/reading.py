"""Reads. Each answers within the deadline, with nothing if it must."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import httpx

from memory_console_client.answers import Context, Core, Fact, Hit, Recall, WorkingMemory, parse
from memory_console_client.errors import Refused
from memory_console_client.link import Link
from memory_console_client.service import encode, given, thread_path

QUERY_BYTES = 8 * 1024
PAGE = 1000


async def recall(
    link: Link,
    query: str,
    *,
    user: str | None = None,
    project: str | None = None,
    thread: str | None = None,
    max_tokens: int | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> Recall:
    """What the model should know for this query. Put `.prompt` in its instructions.

    Name the `thread`, so that the console can explain the reply.
    """

    async def fetch() -> Recall:
        fields = {
            "user": user,
            "project": project,
            "thread": thread,
            "max_tokens": max_tokens,
            "metadata": metadata,
        }
        return parse(Recall, await _ask(link, "recall", query, fields))

    return await link.read("recall", fetch, Recall(degraded=True), thread=thread, user=user)


async def search(
    link: Link,
    query: str,
    *,
    user: str | None = None,
    thread: str | None = None,
    kinds: Sequence[Literal["turn", "fact", "digest", "summary"]] | None = None,
    limit: int | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> list[Hit]:
    """The operator's view: with no `user` it covers everyone. Never hand it to a model."""

    async def fetch() -> list[Hit]:
        fields = {
            "user": user,
            "thread": thread,
            "kinds": kinds,
            "limit": limit,
            "metadata": metadata,
        }
        return [parse(Hit, hit) for hit in (await _ask(link, "search", query, fields))["hits"]]

    return await link.read("search", fetch, [], thread=thread, user=user)


async def context(link: Link, thread: str) -> Context:
    """The thread's history, as the agent's strategy shortens it."""

    async def fetch() -> Context:
        response = await _get_if_there(link, thread_path(thread, "/context"))
        return parse(Context, response.json()) if response else Context()

    return await link.read("context", fetch, Context(degraded=True), thread=thread)


async def working_memory(link: Link, thread: str) -> WorkingMemory:
    """What was last saved, even if that is still queued. Do not save over a `degraded` one."""

    def queued() -> WorkingMemory | None:
        saves = reversed(link.outbox.changes(thread))
        return next((save for save in saves if isinstance(save, WorkingMemory)), None)

    async def fetch() -> WorkingMemory | None:
        return queued() or await stored_working_memory(link, thread)

    found = await link.read("working memory", fetch, None, thread=thread)
    return found or queued() or WorkingMemory(degraded=True)


async def stored_working_memory(link: Link, thread: str) -> WorkingMemory:
    response = await _get_if_there(link, thread_path(thread, "/working-memory"))
    return (
        WorkingMemory(response.content, response.headers["ETag"]) if response else WorkingMemory()
    )


async def core(link: Link, *, user: str | None = None, project: str | None = None) -> Core:
    """With no person or project: the agent's own block."""

    async def fetch() -> Core:
        bucket = {"user": user, "project": project}
        response = await link.service.request("GET", "core", params=bucket)
        return replace(parse(Core, response.json()), etag=response.headers["ETag"])

    return await link.read("core memory", fetch, Core(degraded=True), user=user)


async def facts(
    link: Link,
    *,
    user: str | None = None,
    project: str | None = None,
    status: Literal["current", "superseded", "ended", "rejected", "all"] = "current",
) -> list[Fact]:
    """Latest first. With no person or project: all of the agent's."""

    async def fetch() -> list[Fact]:
        found: list[Fact] = []
        params = {"user": user, "project": project, "status": status, "limit": PAGE}
        while True:
            page = (await link.service.request("GET", "facts", params=params)).json()
            found += (parse(Fact, fact) for fact in page["items"])
            if not page["next"]:
                return found
            params["cursor"] = page["next"]

    return await link.read("facts", fetch, [], user=user)


async def _ask(link: Link, route: str, query: str, fields: dict[str, Any]) -> Any:
    # The query is often a whole message, and a long one should still recall something.
    query = query.encode(errors="replace")[:QUERY_BYTES].decode(errors="ignore")
    body = encode(given({"query": query, **fields}))
    return (await link.service.request("POST", route, body)).json()


async def _get_if_there(link: Link, path: str) -> httpx.Response | None:
    try:
        return await link.service.request("GET", path)
    except Refused as error:
        if error.status == 404:
            return None
        raise
