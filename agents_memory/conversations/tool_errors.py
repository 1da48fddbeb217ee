"""Marks a thread whose working memory has held a failed tool result, however briefly."""

from collections.abc import Iterable

from agents_memory.common import limits
from agents_memory.conversations.versions import read_versions
from agents_memory.messages import decode_payload
from agents_memory.messages.message import first_tool_error
from agents_memory.models import Review, Thread, WorkingMemory

# An agent's request reads no more than this. A worker reads the rest, if it is still there.
MOST_BYTES_IN_A_REQUEST = 4 * limits.MIB


def note_tool_errors(
    thread: Thread, versions: Iterable[WorkingMemory], *, from_version: int, most_bytes: int
) -> None:
    """`versions` are latest first. The mark stays when a later one has pruned the result."""
    for memory in () if thread.has_tool_error else versions:
        most_bytes -= memory.size
        if memory.version < from_version or most_bytes < 0:
            return
        decoded = decode_payload(bytes(memory.payload))
        if decoded and first_tool_error(decoded.messages) is not None:
            thread.has_tool_error = True
            Thread.objects.filter(pk=thread.pk).update(has_tool_error=True)
            return


def note_unreviewed_tool_errors(thread: Thread) -> None:
    """For when its versions are about to be deleted."""
    for version in Review.objects.filter(thread=thread).values_list("from_version", flat=True):
        note_tool_errors(
            thread, read_versions(thread), from_version=version, most_bytes=MOST_BYTES_IN_A_REQUEST
        )
