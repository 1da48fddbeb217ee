"""Bodies that stop coming, in front of an application that reads them."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.http import HttpResponse, StreamingHttpResponse

from memory_console.parts import WEB_SLOTS
from memory_console.web import slow_clients
from memory_console.web.serving import Server
from tests.support import in_another_thread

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
    return HttpResponse(environ["wsgi.input"].read())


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


def test_a_download_that_is_not_read_holds_no_slot(stalled):
    def download(environ, start_response):
        return StreamingHttpResponse(iter([b"a", b"b"]))

    server, environ = Server(download), {"SERVER_PORT": "0", "wsgi.input": stalled}
    answers = in_another_thread(lambda: [server(environ, None) for _ in range(2 * WEB_SLOTS)])
    for answer in answers:
        with closing(answer):
            assert b"".join(answer) == b"ab"
