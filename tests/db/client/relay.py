"""Stands between a client and the product, and fails as a network does."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, content=b"", headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Relay(ThreadingHTTPServer):
    """`mode` is up, down, broken, hang, drip, html, or deaf: writes are stored, unanswered."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Forward)
        # By name, so that clients have to look it up.
        self.url = f"http://localhost:{self.server_port}"
        self.upstream = upstream
        self.mode, self.unanswered = "up", []

    def server_close(self):
        self.upstream.close()
        super().server_close()

    def handle_error(self, *_):
        """A client that gave up has hung up."""


class Forward(Handler):
    def forward(self):
        relay, mode, body = self.server, self.server.mode, self.body()
        if mode in ("down", "broken"):
            self.answer(503 if mode == "down" else 500)
        elif mode == "html":
            self.answer(200, b"<p>Sign in to this network</p>")
        elif mode in ("hang", "drip"):
            if mode == "drip":
                self.answer(200)
            while relay.mode == mode:
                self.wfile.write(b" " * (mode == "drip"))
                time.sleep(0.02)
        else:
            real = relay.upstream.request(
                self.command, self.path, content=body, headers=self.headers.items()
            )
            if mode == "deaf" and self.command != "GET":
                relay.unanswered.append(self.command)
            else:
                kept = {n: v for n, v in real.headers.items() if n in ("etag", "content-type")}
                self.answer(real.status_code, real.content, kept)

    do_GET = do_POST = do_PUT = do_DELETE = forward
