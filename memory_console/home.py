"""MEMORY_HOME: the folder that holds a standalone install's data and secrets."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dotenv import load_dotenv
from platformdirs import user_data_path

from memory_console.startup import StartupError


def load_environment() -> None:
    """Adds the working directory's `.env` to the environment, which wins where both speak."""
    if os.path.isfile(".env"):  # noqa: PTH113 - Path.is_file raises in an unreadable directory
        load_dotenv(".env", encoding="utf-8-sig")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def default(cls) -> "Home":
        return cls(user_data_path("memory-console"))

    @classmethod
    def current(cls) -> "Home":
        chosen = os.environ.get("MEMORY_HOME")
        return cls(Path(chosen).expanduser().resolve()) if chosen else cls.default()

    def folder(self, name: str) -> Path:
        """A private subfolder. Folders that exist keep their permissions."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StartupError(
                f"Cannot write to {self.path}: {error.strerror}. "
                "Set MEMORY_HOME to a folder that this user owns."
            ) from error
        return self.path / name

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def secret(self, name: str) -> str:
        """A random value that is made on first use and then kept."""
        path = self.folder("secrets") / name
        if not path.exists():
            with self.lock("secrets"):
                if not path.exists():
                    write_private(path, secrets.token_hex(32))
        return path.read_text().strip()

    @contextmanager
    def lock(self, name: str, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
        """A lock that the kernel drops with its process, so kill -9 leaves none behind."""
        with (self.folder("run") / f"{name}.lock").open("a") as file:
            fcntl.flock(file, mode)
            yield


def write_private(path: Path, text: str) -> None:
    """Writes the whole file or nothing, readable by its owner alone."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
