import signal
import socket
import stat
import subprocess
import sys

import httpx
import redis

from tests.support import ROOT, chat, eventually, free_port
from tests.system.install import survivors


def test_it_recovers_after_kill_9_with_no_network(new_install):
    new_install.home.mkdir(mode=0o700)
    api = new_install.migrated().up().client()
    api.append("t", chat("acknowledged"))
    before = new_install.processes()
    # Some die with it, and some are left for the next start to take over.
    victims = [new_install.child(name) for name in ("postgres", "scheduler")]
    new_install.stop(signal.SIGKILL)
    for process in victims:
        process.kill()

    nowhere = f"http://127.0.0.1:{free_port()}"
    new_install.up(HF_ENDPOINT=nowhere, MEMORY_CONDA_CHANNEL=nowhere)
    assert [turn["text"] for turn in api.turns("t")] == ["acknowledged"]
    eventually(lambda: api.status()["search_mode"] == "hybrid")
    assert new_install.child("postgres").uids().real != 0
    assert stat.S_IMODE(new_install.home.stat().st_mode) == 0o700
    after = new_install.processes()
    new_install.stop()
    assert survivors(before + after) == []


def test_a_second_up_on_the_same_home_is_refused(install):
    refused = install.run("up", "--port", free_port(), status=1)
    assert "already running" in refused.stderr
    assert httpx.get(f"{install.url}/healthz").status_code == 200


def test_the_scheduler_sends_retention_to_the_workers(install):
    with install.paused("worker"), redis.Redis.from_url(install.redis_url) as broker:
        broker.delete("erasure")
        eventually(lambda: b"apply_retention" in b"".join(broker.lrange("erasure", 0, -1)))


def test_a_busy_port_is_named(new_install):
    with socket.create_server(("127.0.0.1", new_install.port)):
        refused = new_install.run("up", "--port", new_install.port, status=1)
    assert f"Port {new_install.port} is already in use" in refused.stderr
    assert new_install.processes() == []


def test_a_failed_download_says_what_to_do(new_install, tmp_path):
    refused = new_install.run(
        *("up", "--port", new_install.port),
        status=1,
        MEMORY_PROGRAMS=str(tmp_path / "programs"),
        MEMORY_CONDA_CHANNEL=f"http://127.0.0.1:{free_port()}",
    )
    assert "Could not download Postgres" in refused.stderr
    assert "DATABASE_URL" in refused.stderr


def test_commands_share_servers_that_they_start_for_their_own_duration(new_install):
    command = [sys.executable, ROOT / "manage.py", "createkey", "--integration=own"]
    running = [
        subprocess.Popen(command, env=new_install.environment, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    keys = {process.communicate()[0] for process in running}
    assert ([process.returncode for process in running], len(keys)) == ([0, 0, 0], 3)
    assert new_install.processes() == []
    assert len(new_install.run("listkeys").stdout.splitlines()) == 3


def test_a_dot_env_file_can_select_outside_servers(new_install, install, api):
    settings = "".join(f"{name}={url}\n" for name, url in install.servers.items())
    (new_install.home.parent / ".env").write_text(settings)
    listed = new_install.run("listkeys", PYTHON_DOTENV_DISABLED="").stdout
    assert api.headers["Authorization"].split()[1][:13] in listed
    assert not (new_install.home / "postgres").exists()


def test_an_outside_database_that_does_not_answer_is_named(new_install):
    url = f"postgresql://memory:secret@127.0.0.1:{free_port()}/memory"
    refused = new_install.run("up", "--port", new_install.port, status=1, DATABASE_URL=url)
    assert "Connection refused" in refused.stderr
    assert "secret" not in refused.stderr
    assert new_install.processes() == []
