"""The embedded Postgres and Redis: their data, accounts, ports and command lines."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import psutil

from memory_console.embedded.process import Child, is_alive
from memory_console.embedded.programs import ensure_programs
from memory_console.home import Home, write_private
from memory_console.startup import StartupError, say

LOOPBACK = "127.0.0.1"
# Below the range that outgoing connections draw from, so that a restart finds its port free.
PORTS = range(20000, 30000)
START_ATTEMPTS = 20
MEMORY_MIB = psutil.virtual_memory().total // 2**20
POSTGRES_SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    # It is taken only as data fills it.
    "shared_buffers": f"{min(max(MEMORY_MIB // 8, 256), 4096)}MB",
    # Prepared statements keep their plans until the statistics change.
    "autovacuum_naptime": "15s",
    "random_page_cost": "1.1",
    "jit": "off",
    # A failed statement, or the detail of its error, would put conversation text in the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
# An extension can only go forward, and the programs may have been put back.
OUTDATED_EXTENSIONS = """
    SELECT quote_ident(name) FROM pg_available_extensions, pg_extension_update_paths(name)
    WHERE installed_version <> default_version
        AND (source, target) = (installed_version, default_version) AND path IS NOT NULL
"""


def bind_error(host: str, port: int) -> OSError | None:
    """Why a server could not listen there, if it could not."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        return error
    return None


class Server(ABC):
    name: ClassVar[str]
    variable: ClassVar[str]
    stop_signal: ClassVar[int] = signal.SIGTERM

    def __init__(self, home: Home) -> None:
        self.home = home
        self.child = Child(home, self.name, self.stop_signal)
        self.password = home.secret(self.name)
        self._port_file = home.folder("run") / f"{self.name}.port"

    @property
    def port(self) -> int:
        return int(self._port_file.read_text())

    def choose_port(self) -> None:
        if not self._port_file.exists() or bind_error(LOOPBACK, self.port):
            ports = random.SystemRandom().sample(PORTS, 200)
            free = next(port for port in ports if not bind_error(LOOPBACK, port))
            write_private(self._port_file, str(free))

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def ready(self) -> bool: ...


class Postgres(Server):
    name = "postgres"
    variable = "DATABASE_URL"
    stop_signal = signal.SIGINT  # its fast shutdown, which does not wait for clients

    @property
    def url(self) -> str:
        return f"postgresql://memory:{self.password}@{LOOPBACK}:{self.port}/postgres"

    def start(self) -> None:
        programs = ensure_programs(self.home)
        data = self.home.path / "postgres"
        if not data.exists():
            self._create(programs, data)
        _drop_stale_lock(data)
        settings = {**POSTGRES_SETTINGS, "port": self.port}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        command = [str(programs / "postgres"), "-D", _path_from_inside(data), *flags]
        for attempt in range(1, START_ATTEMPTS + 1):
            self.child.spawn(command, **_run_in(data))
            try:
                self.child.wait_until(self.ready, seconds=600)
                break
            except StartupError as error:
                # A killed server's backends take a moment to let go of its shared memory.
                if attempt == START_ATTEMPTS or "still in use" not in str(error):
                    raise
                time.sleep(0.5)
        self.update_extensions()

    def ready(self) -> bool:
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url, connect_timeout=2):
            return True
        return False

    def update_extensions(self) -> None:
        """Brings the database up to programs that have been upgraded."""
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as database:
            for (name,) in database.execute(OUTDATED_EXTENSIONS).fetchall():
                database.execute(f"ALTER EXTENSION {name} UPDATE")

    def _create(self, programs: Path, data: Path) -> None:
        say(f"Creating the database in {data}...")
        # Made under another name, so that an interrupted start leaves no half-made database.
        shutil.rmtree(self.home.path / "postgres.new", ignore_errors=True)
        draft = _server_folder(self.home, "postgres.new")
        reader, writer = os.pipe()
        os.write(writer, self.password.encode())
        os.close(writer)
        os.fchown(reader, draft.stat().st_uid, -1)
        command = [
            str(programs / "initdb"),
            *("-D", _path_from_inside(draft), "-U", "memory", "-E", "UTF8"),
            *("--auth=scram-sha-256", f"--pwfile=/dev/fd/{reader}", "--locale=C"),
            *("--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--lc-ctype=C.UTF-8"),
            # In MB. Every commit waits while a large write fills a segment, or a new one is made.
            "--wal-segsize=2",
        ]
        try:
            result = subprocess.run(
                command, capture_output=True, text=True, pass_fds=[reader], **_run_in(draft)
            )
        except PermissionError as error:
            raise StartupError(
                f"Postgres's account cannot run the programs in {programs}. "
                "Set MEMORY_PROGRAMS to a folder that every user can reach."
            ) from error
        finally:
            os.close(reader)
        if result.returncode:
            raise StartupError(f"Could not create the database: {result.stderr.strip()}")
        draft.rename(data)


class Redis(Server):
    name = "redis"
    variable = "REDIS_URL"

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def start(self) -> None:
        # It only wakes workers, so it saves nothing. On standard input, ps cannot see the password.
        config = f'bind {LOOPBACK}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'
        command = [str(ensure_programs(self.home) / "redis-server"), "-"]
        self.child.spawn(command, stdin=config, **_run_in(_server_folder(self.home, "redis")))
        self.child.wait_until(self.ready)

    def ready(self) -> bool:
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port), timeout=2):
            return True
        return False


def _server_folder(home: Home, name: str) -> Path:
    """A folder for a server to run in. Its owner is the account that the server runs as."""
    folder = home.folder(name)
    if os.geteuid() == 0 and folder.stat().st_uid == 0:
        owner = home.path.stat()
        account = pwd.getpwuid(owner.st_uid) if owner.st_uid else pwd.getpwnam("nobody")
        os.chown(folder, account.pw_uid, account.pw_gid)
    return folder


def _run_in(folder: Path) -> dict[str, Any]:
    """Popen's options. It enters the folder before it gives up root."""
    options: dict[str, Any] = {"cwd": folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if os.geteuid() == 0:
        owner = folder.stat()
        options.update(user=owner.st_uid, group=owner.st_gid, extra_groups=[])
    return options


def _path_from_inside(folder: Path) -> str:
    """Lets root's unprivileged Postgres use a private home, such as one under /root.

    This name reaches the working directory without passing through the folders above it,
    so none of their permissions has to be loosened.
    """
    shortcut = Path("/proc/self/cwd")
    return str(shortcut if os.geteuid() == 0 and shortcut.exists() else folder)


def _drop_stale_lock(data: Path) -> None:
    """Postgres takes any process with the recorded id, a zombie too, for a running server."""
    lock = data / "postmaster.pid"
    with suppress(OSError, ValueError, IndexError, psutil.NoSuchProcess):
        process = psutil.Process(int(lock.read_text().split()[0]))
        if is_alive(process) and process.name() == "postgres":
            return
    lock.unlink(missing_ok=True)
