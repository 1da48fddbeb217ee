"""Installs conda-forge's builds of Postgres, pgvector and Redis."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from memory_console.home import Home
from memory_console.startup import StartupError, say

if TYPE_CHECKING:
    from rattler import RepoDataRecord

# A data directory belongs to one major version.
POSTGRES_MAJOR = 18
PACKAGES = [f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8", "redis-server >=7"]
# The first install's folder. An upgrade's has its time added.
PREFIX_NAME = f"postgres-{POSTGRES_MAJOR}"
# A file in it, whose time is that of the last look for an upgrade.
FINISHED = "installed"
# Root's servers run as an unprivileged user, who cannot reach anything under /root.
SYSTEM_FOLDER = Path("/var/lib/memory-console")


def programs_folder(home: Home) -> Path:
    if chosen := os.environ.get("MEMORY_PROGRAMS"):
        return Path(chosen).expanduser().resolve()
    return (SYSTEM_FOLDER if os.geteuid() == 0 else home.path) / "programs"


def current_prefix(home: Home) -> Path:
    """The latest install that is whole, or where the first is to go."""
    folder = programs_folder(home)
    whole = [marker.parent for marker in folder.glob(f"{PREFIX_NAME}*/{FINISHED}")]
    return max(whole, default=folder / PREFIX_NAME)


def ensure_programs(home: Home) -> Path:
    """The folder of the servers' executables. Only the first call needs the network."""
    label = "Postgres, pgvector and Redis (about 55 MB)"
    return install(current_prefix(home), PACKAGES, label=label)


def install(prefix: Path, packages: Sequence[str], *, label: str) -> Path:
    finished = prefix / FINISHED
    if finished.exists():
        return prefix / "bin"
    # What we create here is public software, and another account may have to run it.
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with install_lock(prefix.parent):
            if not finished.exists():
                say(f"Downloading {label}, once only...")
                _download(prefix, packages, label)
                finished.touch()
    except OSError as error:
        raise StartupError(
            f"Cannot install into {prefix.parent}: {error.strerror}. "
            "Set MEMORY_PROGRAMS to another folder."
        ) from error
    finally:
        os.umask(umask)
    return prefix / "bin"


@contextmanager
def install_lock(folder: Path) -> Iterator[None]:
    with (folder / "install.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


async def solve(packages: Sequence[str], cache: Path) -> "list[RepoDataRecord]":
    import rattler

    return await rattler.solve(
        [_channel()],
        packages,
        gateway=rattler.Gateway(cache_dir=cache),
        virtual_packages=rattler.VirtualPackage.detect(),
    )


def _channel() -> str:
    return os.environ.get("MEMORY_CONDA_CHANNEL") or "conda-forge"


def _download(prefix: Path, packages: Sequence[str], label: str) -> None:
    import asyncio

    import rattler

    cache = prefix.parent / "downloads"

    async def solve_and_install() -> None:
        records = await solve(packages, cache)
        say(f"  fetching and unpacking {len(records)} packages")
        await rattler.install(records, prefix, cache_dir=cache, show_progress=os.isatty(2))

    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted attempt left
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        raise StartupError(
            f"Could not download {label} from {_channel()}: {cause}\n"
            "Check the network connection and start again. MEMORY_CONDA_CHANNEL names a mirror; "
            "DATABASE_URL and REDIS_URL use servers that you already have."
        ) from error
    shutil.rmtree(cache, ignore_errors=True)
