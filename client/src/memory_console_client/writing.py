"""Writes. Each is turned into bytes at once, so a later try sends the same ids and times."""

from collections.abc import Mapping, Sequence
from functools import partial

from memory_console_client.answers import WorkingMemory
from memory_console_client.errors import Refused
from memory_console_client.link import Link
from memory_console_client.outbox import Write
from memory_console_client.service import JSON, encode, given, thread_path
from memory_console_client.turns import TurnsRefused, batches


async def record(
    link: Link,
    thread: str,
    turns: Sequence[object],
    *,
    user: str | None = None,
    project: str | None = None,
    title: str | None = None,
) -> None:
    """Appends new messages to the transcript: `{"role", "content"}`, or a provider's own."""
    with link.preparing("turns", thread):
        path = thread_path(thread, "/turns")
        envelope = given({"user": user, "project": project, "title": title})
        refusals: list[Refused] = []
        for batch in batches(link.service, path, envelope, turns):
            try:
                await link.write(Write("turns", batch.send, batch.size, thread, user))
            except TurnsRefused as error:  # only when strict, and the later batches still go
                refusals.append(error)
        if refusals:
            raise refusals[0]


async def save_working_memory(
    link: Link,
    thread: str,
    value: object,
    *,
    user: str | None = None,
    iteration: int | None = None,
    tokens: int | None = None,
    summarised: tuple[int, int] | None = None,
    if_match: str | None = None,
) -> None:
    """Bytes are stored as they are, anything else as JSON. `summarised` is a range of turns."""
    with link.preparing("working memory", thread):
        body = value if isinstance(value, bytes) else encode(value)
        headers = {
            "Content-Type": "application/octet-stream" if isinstance(value, bytes) else JSON,
            "X-Iteration": iteration,
            "X-Tokens": tokens,
            "X-Summarised": f"{summarised[0]}-{summarised[1]}" if summarised else None,
            "If-Match": if_match,
        }
        path = thread_path(thread, "/working-memory")
        send = partial(
            link.service.request, "PUT", path, body, params={"user": user}, headers=headers
        )
        write = Write("working memory", send, len(body), thread, user, WorkingMemory(body))
        write.is_whole_memory = if_match is None
        await link.write(write)


async def clear_working_memory(link: Link, thread: str) -> None:
    """The transcript stays."""
    send = partial(_delete_if_there, link, thread_path(thread, "/working-memory"), {})
    await link.write(Write("a clearing of working memory", send, 0, thread, None, WorkingMemory()))


async def remember(
    link: Link,
    text: str,
    *,
    user: str | None = None,
    project: str | None = None,
    name: str | None = None,
    thread: str | None = None,
) -> None:
    """Writes a fact. A later one with the same `name` supersedes it."""
    with link.preparing("a fact", thread):
        fact = {"text": text, "user": user, "project": project, "name": name, "thread": thread}
        body = encode(given(fact))
        send = partial(link.service.request, "POST", "facts", body)
        await link.write(Write("a fact", send, len(body), thread, user))


async def set_core(
    link: Link,
    sections: Mapping[str, str],
    *,
    user: str | None = None,
    project: str | None = None,
    if_match: str | None = None,
) -> None:
    """Replaces the block. The agent's own, with no person or project, takes `configure`."""
    with link.preparing("core memory", None):
        body = encode({"sections": sections})
        bucket = {"user": user, "project": project}
        send = partial(
            link.service.request, "PUT", "core", body, params=bucket, headers={"If-Match": if_match}
        )
        await link.write(Write("core memory", send, len(body), None, user))


async def link_alias(link: Link, user: str, alias: str) -> None:
    """Makes `alias`, such as a visitor's id, a second id of `user`. Later writes follow it."""
    with link.preparing("a link between ids", None):
        body = encode({"user": user, "alias": alias})
        send = partial(link.service.request, "POST", "/aliases", body)
        await link.write(Write("a link between ids", send, len(body), None, user))


async def unlink_alias(link: Link, alias: str) -> None:
    """Each id keeps the threads that it began, whole, with their facts."""
    send = partial(_delete_if_there, link, "/aliases", {"alias": alias})
    await link.write(Write("an undoing of a link", send, 0, None, alias))


async def flush(link: Link, timeout: float | None = None) -> bool:
    """Waits for the queue. False: writes still wait, or it dropped some since the last flush."""
    return await link.outbox.flush(link.timeout if timeout is None else timeout)


async def close(link: Link) -> None:
    """Does what exit does: waits `exit_timeout` for the queue, then logs and drops the rest."""
    await link.outbox.close()


async def _delete_if_there(link: Link, path: str, params: dict[str, str]) -> None:
    try:
        await link.service.request("DELETE", path, params=params)
    except Refused as error:
        if error.status != 404:
            raise
