"""Removals. None is queued, and each raises on failure: a receipt means that it is gone."""

from typing import Literal
from uuid import UUID, uuid4

from memory_console_client.answers import Receipt, parse
from memory_console_client.errors import Refused, Unavailable
from memory_console_client.link import Link
from memory_console_client.service import encode, given, segment, thread_path, within

Reason = Literal["request", "wrong", "sensitive", "legal", "test"]


async def forget(
    link: Link, fact_id: str, *, user: str | None = None, reason: Reason | None = None
) -> Receipt:
    """Forgets a fact and its earlier versions: with `user`, only theirs. The transcript stays."""
    try:
        path = f"facts/{UUID(str(fact_id))}"
    except ValueError:
        raise Refused("this is not the id of a fact") from None
    async with within(link.timeout):
        # A queued write may state the fact again, and would bring it back if it came later.
        if not await link.outbox.wait_for(link.outbox.waiting, link.timeout / 2):
            raise Unavailable("earlier writes are still waiting for the server")
        return await _delete(link, path, reason, user)


async def erase_thread(link: Link, thread: str, *, reason: Reason | None = None) -> Receipt:
    """Erases a conversation, and discards its queued writes even if that fails."""
    return await _erase(link, thread_path(thread), reason, thread=str(thread))


async def erase_user(
    link: Link, user: str, *, all_agents: bool = False, reason: Reason | None = None
) -> Receipt:
    """Erases a person, and discards their queued writes even if that fails."""
    path = f"{'/' if all_agents else ''}users/{segment('user', user)}"
    return await _erase(link, path, reason, user=str(user))


async def _erase(
    link: Link,
    path: str,
    reason: Reason | None,
    *,
    thread: str | None = None,
    user: str | None = None,
) -> Receipt:
    async with within(link.timeout):
        had_writes = await link.outbox.discard(thread, user)
        try:
            receipt = await _delete(link, path, reason)
        except Refused as error:
            if error.status != 404 or not had_writes:
                raise
            # All of it was still queued. Erasing an empty thread in its place gives a receipt, and
            # makes the server refuse a write that timed out but is still on its way.
            empty = encode(given({"turns": [], "user": user}))
            await link.service.request("POST", thread_path(thread or uuid4().hex, "/turns"), empty)
            receipt = await _delete(link, path, reason)
        await link.outbox.discard(thread, user)  # those that came meanwhile
        return receipt


async def _delete(link: Link, path: str, reason: Reason | None, user: str | None = None) -> Receipt:
    response = await link.service.request("DELETE", path, params={"reason": reason, "user": user})
    return parse(Receipt, response.json())
