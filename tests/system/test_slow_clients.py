"""The real web server, with less patience, in front of an application that reads each body."""

import os
import socket
import subprocess
from contextlib import ExitStack
from functools import partial

import httpx

from memory_console.parts import part_command
from tests.support import ROOT, eventually, free_port

APPLICATION = """
import django
django.setup()
from memory_console.web import serving, slow_clients
from tests.unit.test_slow_clients import echo
slow_clients.PATIENCE_SECONDS, slow_clients.CHECK_SECONDS = 1, 0.1
application = serving.Server(echo)
"""
BODIES = ["Content-Length: 9", "Content-Length: 999999", "Transfer-Encoding: chunked"]


def test_uploads_that_stall_are_told_why_and_closed_and_the_server_goes_on(tmp_path):
    (tmp_path / "impatient.py").write_text(APPLICATION)
    command = part_command("web", host="127.0.0.1", port=(port := free_port()))
    command[-1:] = [f"--working-dir={tmp_path}", "impatient:application"]
    with ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)})
        )
        stack.callback(server.terminate)
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/"))
        clients = [socket.create_connection(("127.0.0.1", port), timeout=30) for _ in BODIES]
        for client, header in zip(clients, BODIES, strict=True):
            stack.enter_context(client)
            client.sendall(f"PUT / HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n1".encode())
        for client in clients:
            answer = b"".join(iter(partial(client.recv, 999), b""))
            assert answer.startswith(b"HTTP/1.1 408")
            assert b"came too slowly" in answer
        assert httpx.put(f"http://127.0.0.1:{port}/", content=b"whole").content == b"whole"
