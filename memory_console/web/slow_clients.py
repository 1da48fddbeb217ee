"""Time limits for clients that send or read too slowly. Granian has one only for the headers."""

import io
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from wsgiref.types import InputStream

import psutil

from agents_memory.api.errors import problem_response

# A client has this long to send each block of a body, and to start reading on in an answer.
PATIENCE_SECONDS = 20
BLOCK_BYTES = 2**17
CHECK_SECONDS, FLUSH_SECONDS = 1, 0.02

# Since when each thread has been reading.
_reading: dict[int, float] = {}
_lock = threading.Lock()


@cache
def set_time_limits(port: int) -> None:
    threading.Thread(target=_end_slow_reads, name="slow clients", daemon=True).start()
    _drop_clients_that_stop_reading(port)


def read_block(stream: InputStream) -> bytes:
    """Raises TimeoutError if it took too long. The client has then had its answer."""
    thread = threading.get_ident()
    _reading[thread] = time.monotonic()
    try:
        return stream.read(BLOCK_BYTES)
    finally:
        with _lock:
            if _reading.pop(thread, None) is None:
                raise TimeoutError


class LongBody(io.RawIOBase):
    """One that is chunked or over a block long. It is read only if the request is let through."""

    def __init__(
        self,
        stream: InputStream,
        length: int | None,
        *,
        on_start: Callable[[], None],
        on_end: Callable[[], None],
    ) -> None:
        self._stream, self._length = stream, length
        self._on_start, self._on_end = on_start, on_end
        self._block = io.BytesIO()
        self._received = 0
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (count := self._block.readinto(buffer)) or self._has_ended:
            return count
        self._block = io.BytesIO(self._next_block())
        return self._block.readinto(buffer)

    def _next_block(self) -> bytes:
        if not self._received:
            self._on_start()
        block = read_block(self._stream)
        self._received += len(block)
        if not block or self._received == self._length:
            self._has_ended = True
            self._on_end()
        return block


def _end_slow_reads() -> None:
    while True:
        time.sleep(CHECK_SECONDS)
        limit = time.monotonic() - PATIENCE_SECONDS
        with _lock:
            late = [thread for thread, since in _reading.copy().items() if since < limit]
            protocols = [found for thread in late for found in _protocol_of(thread)]
            for thread in late:
                del _reading[thread]
        for protocol in protocols:
            _hang_up(protocol)


def _protocol_of(thread: int) -> Iterator[Any]:
    """Granian's handle on the request, which WSGI does not pass on.

    The read cannot be left to another thread instead: Granian stops the whole process while a
    request that has been answered is still being read.
    """
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        if frame.f_globals["__name__"] == "granian.wsgi" and "proto" in frame.f_locals:
            yield frame.f_locals["proto"]
            return


def _hang_up(protocol: Any) -> None:
    """Granian closes a connection, and so ends the read, only if the answer comes up short."""
    limit = f"Each {BLOCK_BYTES // 1024} KiB of it must come within {PATIENCE_SECONDS} seconds."
    problem = problem_response(408, f"body: came too slowly. {limit}", "body")
    problem["Content-Length"], problem["Connection"] = len(problem.content) + 1, "close"

    def pieces() -> Iterator[bytes]:
        yield problem.content
        time.sleep(FLUSH_SECONDS)

    protocol.response_iter(problem.status_code, list(problem.items()), pieces())


def _drop_clients_that_stop_reading(port: int) -> None:
    """Or their answers would stay in memory. New connections take the option from the listener."""
    if not hasattr(socket, "TCP_USER_TIMEOUT"):  # only Linux has it
        return
    with suppress(OSError, psutil.Error):
        for each in psutil.Process().net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port:
                with socket.fromfd(each.fd, each.family, each.type) as listener:
                    milliseconds = int(PATIENCE_SECONDS * 1000)
                    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
