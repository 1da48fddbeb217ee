"""A real PgBouncer: the one on the PATH, or else Debian's, unpacked beside the other programs."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.support import eventually, free_port

# Each session is wiped after each transaction, so that whatever relies on one fails every time.
CONFIG = """
[databases]
* = host={url.hostname} port={url.port} user={url.username} password={url.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_reset_query = DISCARD ALL
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(database_url):
    """Gives the address of the same database behind it."""
    url, port = urlsplit(database_url), free_port()
    pooled = f"postgresql://{url.username}:unused@127.0.0.1:{port}{url.path}"
    program, environment = _program()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pgbouncer.ini").write_text(CONFIG.format(url=url, port=port))
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen(
            [program, "pgbouncer.ini"], cwd=folder, env=environment, user=user
        ) as process:
            try:
                eventually(lambda: process.poll() is not None or _answers(pooled))
                assert process.poll() is None, "PgBouncer did not start."
                yield pooled
            finally:
                process.kill()


def _answers(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True


def _program():
    if found := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"):
        return found, {}
    assert shutil.which("apt-get"), "These tests need pgbouncer on the PATH."
    root = Path(os.environ["MEMORY_PROGRAMS"]) / "pgbouncer"
    if not root.exists():
        _unpack(root)
    libraries = ":".join(map(str, root.glob("**/lib/*-linux-gnu")))
    return root / "usr/sbin/pgbouncer", {"LD_LIBRARY_PATH": libraries}


def _unpack(root):
    """Installing it would need root, and start it as a service."""
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:

        def run(*command):
            done = subprocess.run(
                command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
            )
            return done.stdout

        def download(*apt):
            plan = run(*apt, "install", "--simulate", "--no-install-recommends", "pgbouncer")
            run(*apt, "download", *re.findall(r"^Inst (pgbouncer|lib\S+)", plan, re.MULTILINE))

        try:
            download("apt-get")
        except subprocess.CalledProcessError:  # the machine's lists are missing or old
            Path(folder, "lists/partial").mkdir(parents=True)
            apt = ("apt-get", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}")
            run(*apt, "update")
            download(*apt)
        for package in Path(folder).glob("*.deb"):
            run("dpkg-deb", "--extract", package, "root")
        Path(folder, "root").rename(root)
