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
    address = urlsplit(url)
    sent = 0
    answered = 0

    def send(connection: socket.socket, client: int) -> None:
        nonlocal sent
        sent += 1
        path, content = request(client, sent)
        body = json.dumps(content).encode()
        head = (
            f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        connection.sendall(head.encode() + body)

    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for client in range(CLIENTS):
            connection = socket.create_connection((address.hostname, address.port or 80))
            selector.register(connection, selectors.EVENT_READ, (connection, client, bytearray()))
            send(connection, client)
        while selector.get_map():
            for ready, _ in selector.select():
                connection, client, answer = ready.data
                answer += connection.recv(2**16) or b"closed}"
                if not answer.endswith(b"}"):
                    continue
                if not answer.startswith(b"HTTP/1.1 20"):
                    raise RuntimeError(answer.decode())
                answered += 1
                answer.clear()
                if time.perf_counter() < began + seconds:
                    send(connection, client)
                else:
                    selector.unregister(connection)
                    connection.close()
    return answered / (time.perf_counter() - began)
