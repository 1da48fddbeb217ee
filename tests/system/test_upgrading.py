"""The embedded servers' upgrades, from a channel of packages that hold only their versions."""

import io
import json
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memory_console.embedded import programs, upgrading
from memory_console.embedded.process import Child
from memory_console.embedded.servers import Postgres
from memory_console.home import Home
from tests.support import eventually

FIRST = [("postgresql", "18.1"), ("pgvector", "0.8.1"), ("redis-server", "8.0")]


def publish(channel, packages):
    (channel / "noarch").mkdir(parents=True, exist_ok=True)
    listed = {}
    for name, version in packages:
        record = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
        listed[file := f"{name}-{version}-0.tar.bz2"] = record | {"subdir": "noarch"}
        members = {
            "info/index.json": json.dumps(listed[file]),
            "info/files": f"bin/{name}\n",
            f"bin/{name}": version,
        }
        with tarfile.open(channel / "noarch" / file, "w:bz2") as archive:
            for path, text in members.items():
                member = tarfile.TarInfo(path)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    (channel / "noarch/repodata.json").write_text(json.dumps({"packages": listed}))


def off_this_thread(action, home):
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop
        return pool.submit(action, home).result()


def versions(home):
    folder = off_this_thread(programs.ensure_programs, home)
    return [(folder / name).read_text() for name in upgrading.SERVERS]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEMORY_PROGRAMS", str(tmp_path / "programs"))
    monkeypatch.setenv("MEMORY_CONDA_CHANNEL", (tmp_path / "channel").as_uri())
    publish(tmp_path / "channel", FIRST)
    assert versions(Home.current()) == ["18.1", "0.8.1", "8.0"]
    return Home.current()


def test_minor_versions_are_fetched_when_due_and_never_another_major(home, tmp_path, monkeypatch):
    newer = [("postgresql", "18.2"), ("postgresql", "19.0"), ("pgvector", "0.8.4")]
    publish(tmp_path / "channel", FIRST + newer)
    child, first = Child(home, upgrading.CHILD), programs.current_prefix(home)
    monkeypatch.setenv("MEMORY_UPGRADE_DAYS", "")
    upgrading.start_if_due(home)
    os.utime(first / programs.FINISHED, (0, 0))
    monkeypatch.setenv("MEMORY_UPGRADE_DAYS", "0")
    upgrading.start_if_due(home)
    assert not child.record.exists()

    monkeypatch.setenv("MEMORY_UPGRADE_DAYS", "")
    upgrading.start_if_due(home)
    eventually(lambda: not child.running())
    assert versions(home) == ["18.2", "0.8.4", "8.0"], child.log.read_text()
    assert (first / "bin/pgvector").read_text() == "0.8.1"  # servers may still run from it

    second = programs.current_prefix(home)
    off_this_thread(upgrading.upgrade, home)
    assert list(second.parent.glob("postgres-*")) == [second]


def test_a_failed_download_changes_nothing(home, tmp_path):
    publish(tmp_path / "channel", [*FIRST, ("pgvector", "0.8.4")])
    (tmp_path / "channel/noarch/pgvector-0.8.4-0.tar.bz2").unlink()
    with pytest.raises(Exception, match=r"Could not download pgvector 0\.8\.4"):
        off_this_thread(upgrading.upgrade, home)
    assert versions(home) == ["18.1", "0.8.1", "8.0"]


def test_the_database_takes_the_newer_extension_at_its_next_start(new_install):
    server = Postgres(Home(new_install.migrated().home))
    server.choose_port()
    new_install.callback(server.child.stop)
    server.start()
    with psycopg.connect(server.url) as database:
        database.execute("UPDATE pg_extension SET extversion = '0.8.0' WHERE extname = 'vector'")
    server.child.stop()
    server.start()
    behind = "SELECT name FROM pg_available_extensions WHERE installed_version <> default_version"
    with psycopg.connect(server.url) as database:
        assert database.execute(behind).fetchall() == []
