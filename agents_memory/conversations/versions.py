"""Keeps the earlier versions of working memory.

Each is compressed against the version that followed it, so it takes about as much room as what
changed. The present version is stored whole, and the oldest can go without touching the rest.
"""

import sys
from collections.abc import Iterator
from itertools import accumulate

from django.db.models import F
from django.db.models.functions import Length

from agents_memory.common import limits
from agents_memory.common.problems import NotFound
from agents_memory.conversations import sql
from agents_memory.models import Agent, EarlierWorkingMemory, Thread, ToolText, WorkingMemory
from agents_memory.models.conversations import WorkingMemoryVersion

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# The least that zstd takes, for a prefix in bytes and for a window as a power of two.
_SHORTEST_PREFIX, _SMALLEST_WINDOW = 8, 10


def replace_working_memory(thread: Thread, new: WorkingMemory) -> None:
    """The thread must be locked."""
    kept = thread.agent.working_memory_versions
    present = sql.present_working_memory(thread) if kept > 1 else None
    _save(new, "payload")
    if present:
        delta = _compress(bytes(present.payload), following=bytes(new.payload))
        _save(EarlierWorkingMemory(delta=delta, **_details(present)), "delta")
        earlier = thread.earlier_working_memory.order_by("-version")
        sizes = list(earlier.values_list("version", Length("delta")))
        fitting = [n <= limits.EARLIER_VERSIONS_BYTES for n in accumulate(n for _, n in sizes)]
        if surplus := sizes[min(sum(fitting), kept - 1) :]:
            earlier.filter(version__lte=surplus[0][0]).delete()
    else:
        thread.earlier_working_memory.all().delete()  # they would no longer decompress


def drop_surplus_versions(agent: Agent) -> None:
    last_to_go = F("thread__checkpoint_count") - agent.working_memory_versions
    EarlierWorkingMemory.objects.filter(agent=agent, version__lte=last_to_go).only("pk").delete()
    ToolText.objects.filter(agent=agent, last_version__lte=last_to_go).delete()


def list_versions(thread: Thread) -> list[WorkingMemoryVersion]:
    """Latest first, and without their bytes."""
    present = WorkingMemory.objects.filter(thread=thread).defer("payload").first()
    if present is None:
        return []
    earlier = thread.earlier_working_memory.filter(version__lt=present.version)
    return [present, *earlier.defer("delta").order_by("-version")]


def read_versions(thread: Thread) -> Iterator[WorkingMemory]:
    """Latest first. Each is decompressed only when it is reached, and must not be saved."""
    memory = sql.present_working_memory(thread)
    if memory is None:
        return
    yield memory
    for earlier in sql.earlier_working_memory(thread, before=memory.version):
        payload = _decompress(earlier, following=bytes(memory.payload))
        yield (memory := WorkingMemory(payload=payload, **_details(earlier)))


def read_version(thread: Thread, version: int | None) -> WorkingMemory:
    """With none named, the present one."""
    for memory in read_versions(thread):
        if version in (None, memory.version):
            return memory
    raise NotFound("No such version of working memory." if version else "No such working memory.")


def _save(row: WorkingMemoryVersion, column: str) -> None:
    """Large bytes follow by themselves."""
    value = getattr(row, column)
    if len(value) <= limits.MIB:
        row.save()
        return
    setattr(row, column, b"")
    row.save()
    setattr(row, column, value)
    sql.store_bytes(row, column)


def _details(memory: WorkingMemoryVersion) -> dict[str, object]:
    return {name: getattr(memory, name) for name in WorkingMemoryVersion.FIELDS}


def _compress(payload: bytes, *, following: bytes) -> bytes:
    # The window must reach back over both, or what they share would not be found.
    window = max((len(payload) + len(following)).bit_length(), _SMALLEST_WINDOW)
    options: dict[int, int] = {
        zstd.CompressionParameter.window_log: window,
        zstd.CompressionParameter.enable_long_distance_matching: 1,
    }
    return zstd.compress(payload, options=options, zstd_dict=_prefix(following))


def _decompress(earlier: EarlierWorkingMemory, *, following: bytes) -> bytes:
    return zstd.decompress(earlier.delta, zstd_dict=_prefix(following))


def _prefix(following: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(following.ljust(_SHORTEST_PREFIX), is_raw=True).as_prefix
