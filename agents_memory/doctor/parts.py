"""The processes, Redis, the web server and the disk."""

import os
import shutil
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

import redis
from django.conf import settings

from agents_memory.common.disk import FULL_BELOW_BYTES
from agents_memory.doctor.finding import Finding, failed, note, ok
from memory_console.embedded.process import Child
from memory_console.embedded.watching import up_is_running
from memory_console.home import Home
from memory_console.parts import PARTS

# Longer than the web server waits for the database, so that its 503 is heard.
WAIT_SECONDS = 10
GIB = 2**30
LEAST_FREE_BYTES = GIB // 2
AMPLE_FREE_BYTES = 2 * GIB
FREE_SPACE = "Free some space. Work then goes on by itself."
START = "Start it with `memory-console up`."


def not_started(part: str) -> Finding:
    return failed(part, "Not started.", "`memory-console up` starts it.")


def restart(child: str, variable: str) -> str:
    home = Home.current()
    if Child(home, child).record.exists():
        return f"`up` restarts it within 30 seconds. If it stays down, read {home.log(child)}"
    return f"Start it, or correct {variable}."


def supervisor() -> Iterator[Finding]:
    part = "Processes"
    home = Home.current()
    if up_is_running(home):
        dead = [name for name in PARTS if not Child(home, name).running()]
        for name in dead:
            remedy = f"`up` starts it within 30 seconds. If it stays down, read {home.log(name)}"
            yield failed(part, f"The {name} process is not running.", remedy)
        if not dead:
            yield ok(part, f"`up` is running from {home.path}")
    elif _has_servers():
        yield note(part, "`up` is not running here. That is right if the parts run with `serve`.")
    else:
        remedy = f"{START} If it runs from another home, set MEMORY_HOME."
        yield failed(part, f"Memory Console is not running from {home.path}", remedy)


def broker() -> Iterator[Finding]:
    if not settings.REDIS_URL:
        yield not_started("Redis")
        return
    try:
        with redis.Redis.from_url(
            settings.REDIS_URL, socket_timeout=WAIT_SECONDS, socket_connect_timeout=WAIT_SECONDS
        ) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        remedy = restart("redis", "REDIS_URL")
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            remedy = "Use the certificate's host name. For a private CA, add ?ssl_ca_certs=FILE."
        yield failed("Redis", str(error), remedy)
        return
    if "ssl_cert_reqs=none" in settings.REDIS_URL:
        seen = "It answers, but REDIS_URL says not to check its certificate."
        yield note("Redis", seen, "Replace ssl_cert_reqs=none with ssl_ca_certs=FILE.")
    else:
        yield ok("Redis", "It answers.")


def web() -> Iterator[Finding]:
    part = "Web server"
    url = urlsplit(settings.MEMORY_URL)
    # Whatever else listens on the default port would be taken for ours.
    if not (os.environ.get("MEMORY_URL") or _has_servers()):
        yield not_started(part)
        return
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    server = connect(url.netloc, timeout=WAIT_SECONDS)
    try:
        server.request("GET", f"{url.path}/healthz")
        status = server.getresponse().status
    except (OSError, HTTPException) as error:
        seen = f"No answer at {settings.MEMORY_URL}: {error}"
        yield failed(part, seen, restart("web", "MEMORY_URL"))
        return
    finally:
        server.close()
    seen = f"{settings.MEMORY_URL}/healthz answers {status}."
    if status == 200:
        yield ok(part, seen)
    elif status == 503:
        yield failed(part, seen, "It cannot reach the database. Mend that first.")
    else:
        yield failed(part, seen, "Check MEMORY_URL, and that any proxy passes the Host header on.")


def disk() -> Iterator[Finding]:
    path = Home.current().path
    free = shutil.disk_usage(path).free
    seen = f"{free / GIB:,.1f} GiB free in {path}"
    remedy = "Free some space, or move MEMORY_HOME. Postgres stops when its disk is full."
    if free < FULL_BELOW_BYTES:
        yield failed("Disk", f"It is full: {seen}", FREE_SPACE)
    elif free < LEAST_FREE_BYTES:
        yield failed("Disk", seen, remedy)
    elif free < AMPLE_FREE_BYTES:
        yield note("Disk", seen, remedy)
    else:
        yield ok("Disk", seen)


def _has_servers() -> bool:
    return bool(os.environ.get("DATABASE_URL") and os.environ.get("REDIS_URL"))
