"""Installs conda-forge's builds of Postgres, pgvector and Redis."""

import fcntl
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from memory_console.home import Home
from memory_console.startup import StartupError, say

# A data directory belongs to one major version.
POSTGRES_MAJOR = 18
PACKAGES = [f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8", "redis-server >=7"]
# Root's servers run as an unprivileged user, who cannot reach anything under /root.
SYSTEM_FOLDER = Path("/var/lib/memory-console")


def programs_folder(home: Home) -> Path:
    if chosen := os.environ.get("MEMORY_PROGRAMS"):
        return Path(chosen).expanduser().resolve()
    return (SYSTEM_FOLDER if os.geteuid() == 0 else home.path) / "programs"


def ensure_programs(home: Home) -> Path:
    """The folder of the servers' executables. Only the first call needs the network."""
    prefix = programs_folder(home) / f"postgres-{POSTGRES_MAJOR}"
    return install(prefix, PACKAGES, label="Postgres, pgvector and Redis (about 55 MB)")


def install(prefix: Path, packages: Sequence[str], *, label: str) -> Path:
    finished = prefix / "installed"
    if finished.exists():
        return prefix / "bin"
    # What we create here is public software, and another account may have to run it.
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "install.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                say(f"Downloading {label}, first start only...")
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


def _download(prefix: Path, packages: Sequence[str], label: str) -> None:
    import asyncio

    import rattler

    cache = prefix.parent / "downloads"
    channel = os.environ.get("MEMORY_CONDA_CHANNEL") or "conda-forge"

    async def solve_and_install() -> None:
        records = await rattler.solve(
            [channel],
            packages,
            gateway=rattler.Gateway(cache_dir=cache),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        say(f"  fetching and unpacking {len(records)} packages")
        await rattler.install(records, prefix, cache_dir=cache, show_progress=os.isatty(2))

    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted attempt left
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        raise StartupError(
            f"Could not download {label} from {channel}: {cause}\n"
            "Check the network connection and start again. MEMORY_CONDA_CHANNEL names a mirror; "
            "DATABASE_URL and REDIS_URL use servers that you already have."
        ) from error
    shutil.rmtree(cache, ignore_errors=True)
