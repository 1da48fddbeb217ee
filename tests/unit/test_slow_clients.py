"""Bodies that stop coming, in front of an application that reads them."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.http import HttpResponse

from memory_console.parts import WEB_SLOTS
from memory_console.web import slow_clients
from memory_console.web.serving import Server

LONG = 3 * slow_clients.BLOCK_BYTES


class Stalled:
    def __init__(self):
        self.reads, self.hung_up = threading.Semaphore(0), threading.Event()

    def read(self, size):
        self.reads.release()
        self.hung_up.wait()
        return b""


def echo(environ, start_response):
    start_response("200 OK", [])
    try:
        return HttpResponse(environ["wsgi.input"].read())
    except OSError:
        return HttpResponse()


def send(server, stream, length):
    statuses = []
    environ = {"SERVER_PORT": "0", "CONTENT_LENGTH": str(length), "wsgi.input": stream}
    body = b"".join(server(environ, lambda status, headers: statuses.append(status)))
    return int(statuses[-1][:3]), body


@pytest.fixture
def stalled(django_db_blocker):
    with django_db_blocker.unblock():  # the end of a request looks at its connection
        yield (stream := Stalled())
        stream.hung_up.set()


@pytest.mark.parametrize("length", [10, LONG])
def test_they_hold_no_slot(stalled, length):
    server, count = Server(echo), 2 * WEB_SLOTS
    with ThreadPoolExecutor(count) as clients:
        for _ in range(count):
            clients.submit(send, server, stalled, length)
        are_all_reading = all(stalled.reads.acquire(timeout=10) for _ in range(count))
        answer = are_all_reading and send(server, io.BytesIO(b"x" * length), length)
        stalled.hung_up.set()
    assert answer == (200, b"x" * length)


@pytest.mark.parametrize("length", [10, LONG])
def test_they_time_out(stalled, length, monkeypatch):
    monkeypatch.setattr(slow_clients, "PATIENCE_SECONDS", 0.01)
    status, body = send(Server(echo), stalled, length)
    assert status == 408
    assert b"came too slowly" in body
