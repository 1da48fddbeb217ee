import zipfile
from itertools import count
from pathlib import Path

import pytest

from tests.db.site import run_command


@pytest.fixture
def save(tmp_path):
    """A file of this content, or a folder or zip of these files."""
    numbers = count()

    def write(content, *, zipped=False):
        path = tmp_path / f"chats {next(numbers)}"
        if zipped:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in content.items():
                    archive.writestr(name, text)
            return path
        for name, text in content.items() if isinstance(content, dict) else [("", content)]:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def load(integration, save):
    def run(content, *flags, into=integration, zipped=False):
        path = content if isinstance(content, Path) else save(content, zipped=zipped)
        return run_command("import", path, "--integration", into, "--agent=helper", *flags)

    return run
