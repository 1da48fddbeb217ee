"""Many clients at once. They share the server's cores, so each does as little as it can."""

import json
import selectors
import socket
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

CLIENTS = 16
# From a client's number and the request's, to a path and a body.
Request = Callable[[int, int], tuple[str, Any]]


def requests_per_second(url: str, key: str, request: Request, seconds: float) -> float:
    address, sent, answered = urlsplit(url), 0, 0

    def send(line: socket.socket, client: int) -> None:
        nonlocal sent
        path, content = request(client, sent := sent + 1)
        body = json.dumps(content).encode()
        head = (
            f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        line.sendall(head.encode() + body)

    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for client in range(CLIENTS):
            line = socket.create_connection((address.hostname, address.port or 80))
            selector.register(line, selectors.EVENT_READ, (line, client, bytearray()))
            send(line, client)
        while selector.get_map():
            for ready, _ in selector.select():
                line, client, answer = ready.data
                answer += line.recv(2**16) or b"closed}"
                if not answer.endswith(b"}"):
                    continue
                if not answer.startswith(b"HTTP/1.1 20"):
                    raise RuntimeError(answer.decode())
                answered += 1
                answer.clear()
                if time.perf_counter() < began + seconds:
                    send(line, client)
                else:
                    selector.unregister(line)
                    line.close()
    return answered / (time.perf_counter() - began)
