"""What depends on the real web server: how it reads paths and bodies."""

import socket
from contextlib import ExitStack

import pytest

from memory_console.web.slow_clients import PATIENCE_SECONDS
from tests.support import assert_problem, chat, ok

MIB = 2**20


@pytest.mark.parametrize(
    "key", ["a/b", "/a/", "50% off", "%2F", "👩‍💻 chat", "a?b#c", "turns", "a/../b"]
)
def test_any_printable_key_works(api, key):
    assert api.append(key, chat("hi"), user=key)["thread"] == key
    ok(api.put_memory(key, content=b"x"))
    assert ok(api.get(api.thread(key)))["user"] == key
    assert [thread["thread"] for thread in api.items("threads", user=key)] == [key]
    assert ok(api.delete(api.thread(key)))["removed"]["turns"] == 1


@pytest.mark.parametrize(
    ("path", "mention"),
    [
        ("threads/a%2Fturns/turns", "route"),
        ("threads/a%2Fworking-memory/turns", "route"),
        ("threads/%2E%2E/turns", "folder"),
        ("threads/a%0Ab/turns", "printable"),
        ("threads/a%00b/turns", "printable"),
        ("threads/a%FFb/turns", "UTF-8"),
        (f"threads/{'k' * 257}/turns", "256 bytes"),
        ("../bad%20name/threads/t/turns", "agent"),
        (f"../{'a' * 129}/threads/t/turns", "128"),
    ],
)
def test_a_key_that_a_url_cannot_carry_is_refused_with_the_reason(api, path, mention):
    assert_problem(api.post(path, json={"turns": chat("hi")}), 422, mention)


def test_a_chunked_upload_is_stored_whole(api):
    ok(api.put_memory("t", content=iter([b"a" * MIB, b"b" * MIB, b"c"])))
    assert api.get_memory("t").content == b"a" * MIB + b"b" * MIB + b"c"


@pytest.mark.parametrize(
    "rest", ["Content-Length: 99\r\n\r\nhalf", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"]
)
def test_an_upload_that_breaks_off_replaces_nothing(api, install, rest):
    ok(api.put_memory("t", content=b"whole"))
    with socket.create_connection(("127.0.0.1", install.port)) as connection:
        connection.sendall(
            f"PUT {api.base_url.path}threads/t/working-memory HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: {api.headers['Authorization']}\r\n"
            f"Content-Type: application/json\r\n{rest}".encode()
        )
        api.status()  # time for the server to start reading
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1000)
    for _ in range(10):
        assert api.get_memory("t").content == b"whole"


def test_it_may_be_32_mib_and_no_more(api):
    assert ok(api.put_memory("t", content=b"x" * 32 * MIB))["size"] == 32 * MIB
    assert_problem(api.put_memory("t", content=b"x" * (32 * MIB + 1)), 413, "32 MiB")
    assert len(api.get_memory("t").content) == 32 * MIB


def test_dozens_of_slow_uploads_keep_nobody_waiting(api, install):
    path = f"{api.base_url.path}threads/t/working-memory"
    with ExitStack() as stack:
        for key in [api.headers["Authorization"], "none"] * 12:
            for length in (10, MIB):
                client = stack.enter_context(socket.create_connection(("127.0.0.1", install.port)))
                head = f"Host: localhost\r\nAuthorization: {key}\r\nContent-Length: {length}"
                client.sendall(f"PUT {path} HTTP/1.1\r\n{head}\r\n\r\nx".encode())
        ok(api.put_memory("t", content=b"whole", timeout=PATIENCE_SECONDS / 2))
    assert api.get_memory("t").content == b"whole"
