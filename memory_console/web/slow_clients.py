"""Time limits for clients that send or read too slowly. Granian has one only for the headers."""

import io
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any
from wsgiref.types import InputStream

import psutil

from memory_console.parts import WEB_CONNECTIONS

# A client has this long to send each block of a body, and to start reading on in an answer.
PATIENCE_SECONDS = 20
BLOCK_BYTES = 2**17

_readers = ThreadPoolExecutor(WEB_CONNECTIONS, thread_name_prefix="body")


def read_block(stream: InputStream) -> bytes:
    """Raises TimeoutError. Only closing the connection ends a read, so another thread makes it."""
    return _readers.submit(stream.read, BLOCK_BYTES).result(PATIENCE_SECONDS)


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
        self._has_ended = self.has_timed_out = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (count := self._block.readinto(buffer)) or self._has_ended:
            return count
        self._block = io.BytesIO(self._next_block())
        return self._block.readinto(buffer)

    def _next_block(self) -> bytes:
        if self.has_timed_out:
            raise TimeoutError
        if not self._received:
            self._on_start()
        try:
            block = read_block(self._stream)
        except TimeoutError:
            self.has_timed_out = True
            raise
        self._received += len(block)
        if not block or self._received == self._length:
            self._has_ended = True
            self._on_end()
        return block


@cache
def drop_clients_that_stop_reading(port: int) -> None:
    """Or their answers would stay in memory. New connections take the option from the listener."""
    if not hasattr(socket, "TCP_USER_TIMEOUT"):  # only Linux has it
        return
    with suppress(OSError, psutil.Error):
        for each in psutil.Process().net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port:
                with socket.fromfd(each.fd, each.family, each.type) as listener:
                    milliseconds = int(PATIENCE_SECONDS * 1000)
                    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
