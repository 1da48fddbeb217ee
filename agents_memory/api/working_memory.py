import re
from typing import Annotated

from django.http import HttpResponse
from ninja import Header, Query, Router, Status

from agents_memory.api.requests import READ, WRITE, ApiRequest, Key, preconditions_of
from agents_memory.api.schemas import CheckpointOut, Listing, Paging, VersionOut
from agents_memory.api.threads import THREAD
from agents_memory.common import limits
from agents_memory.common.paging import page_of_list
from agents_memory.common.problems import Invalid
from agents_memory.conversations.versions import list_versions, read_version
from agents_memory.conversations.working_memory import (
    Checkpoint,
    clear_working_memory,
    save_working_memory,
)
from agents_memory.tenancy.audit import record_read

router = Router(tags=["Working memory"])
PATH = f"{THREAD}/working-memory"
_BYTES = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}
_SEQ_RANGE = re.compile(r"([1-9][0-9]{0,8})-([1-9][0-9]{0,8})")
_MEDIA_TYPE = re.compile(r"[ -~]{1,256}")


@router.put(
    PATH,
    auth=Key("write", body_limit=limits.WORKING_MEMORY_BYTES),
    response=CheckpointOut,
    openapi_extra={"requestBody": _BYTES},
)
def save(
    request: ApiRequest,
    response: HttpResponse,
    agent: str,
    thread: str,
    user: str | None = None,
    iteration: Annotated[
        int | None, Header(alias="X-Iteration", ge=0, le=limits.LARGEST_COUNT)
    ] = None,
    tokens: Annotated[int | None, Header(alias="X-Tokens", ge=0, le=limits.LARGEST_COUNT)] = None,
    summarised: Annotated[str | None, Header(alias="X-Summarised")] = None,
) -> CheckpointOut:
    """Stores any bytes. With `If-Match` or `If-None-Match: *`, a stale write answers 412."""
    content_type = request.headers.get("Content-Type", "")
    summarised = summarised or request.headers.get("X-Summarized")
    checkpoint = Checkpoint(
        payload=request.body,
        content_type=content_type
        if _MEDIA_TYPE.fullmatch(content_type)
        else "application/octet-stream",
        iteration=iteration,
        tokens=tokens,
        summarised=_seq_range(summarised) if summarised else None,
    )
    memory = save_working_memory(
        request.auth,
        agent=agent,
        key=thread,
        user=user,
        checkpoint=checkpoint,
        preconditions=preconditions_of(request),
    )
    response["ETag"] = memory.etag
    return CheckpointOut(version=memory.version, size=memory.size)


@router.get(PATH, auth=READ, openapi_extra={"responses": {200: _BYTES}})
def load(request: ApiRequest, agent: str, thread: str, version: int | None = None) -> HttpResponse:
    """The same bytes and headers: of the present version, or of the one that is named."""
    found = request.auth.thread(agent, thread)
    memory = read_version(found, version)
    record_read(request.auth, "working memory", found)
    covered = memory.summarised
    headers = {
        "Content-Type": memory.content_type,
        "Content-Disposition": "attachment",  # so that no browser ever renders it as our page
        "ETag": memory.etag,
        "X-Iteration": memory.iteration,
        "X-Tokens": memory.tokens,
        "X-Summarised": f"{covered[0]}-{covered[-1]}" if covered else None,
    }
    return HttpResponse(
        memory.payload,
        headers={name: str(value) for name, value in headers.items() if value is not None},
    )


@router.get("/agents/{agent}/working-memory-versions", auth=READ, response=Listing[VersionOut])
def list_working_memory_versions(
    request: ApiRequest, agent: str, thread: str, paging: Query[Paging]
) -> Listing[VersionOut]:
    """Latest first, from the present one."""
    found = request.auth.thread(agent, thread)
    record_read(request.auth, "working memory", found)
    page = page_of_list(list_versions(found), descending="version", **dict(paging))
    items = [
        VersionOut(
            version=each.version,
            at=each.updated_at,
            iteration=each.iteration,
            tokens=each.tokens,
            size=each.size,
        )
        for each in page.items
    ]
    return Listing[VersionOut](items=items, next=page.next)


@router.delete(PATH, auth=WRITE, response={204: None})
def clear(request: ApiRequest, agent: str, thread: str) -> Status[None]:
    """With its earlier versions. The transcript stays."""
    clear_working_memory(
        request.auth, agent=agent, key=thread, preconditions=preconditions_of(request)
    )
    return Status(204, None)


def _seq_range(header: str) -> range:
    found = _SEQ_RANGE.fullmatch(header)
    if not found or int(found[1]) > int(found[2]):
        raise Invalid("must be the first and last turn, such as 13-34.", field="X-Summarised")
    return range(int(found[1]), int(found[2]) + 1)
