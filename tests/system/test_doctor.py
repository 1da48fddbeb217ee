import re
import signal

import httpx

from benchmarks.fake_llm import fake_llm
from memory_console.embedded.servers import Postgres
from memory_console.home import Home
from tests.support import assert_problem, chat, eventually, free_port

GIVE_UP_ON_A_TURN = """
    INSERT INTO distillations (turn_id, integration_id, at, queued_at, attempts, failed_with)
    SELECT id, integration_id, at, at, 0, 'local' FROM agent_turns ORDER BY id LIMIT 1
"""


def failures(install, **environment):
    """What each failed check says, with its remedy."""
    output = install.run("doctor", status=1, **environment).stdout
    assert "The check raised" not in output
    assert re.search("^.+ Disk ", output, re.MULTILINE), "it did not get to the end"
    return dict(re.findall(r"^FAIL  (.+?)  +(.+\n +\S.+)", output, re.MULTILINE))


def test_it_says_that_up_is_not_running_and_starts_nothing(new_install):
    nowhere = f"http://127.0.0.1:{free_port()}"
    found = failures(
        new_install, MEMORY_EMBEDDING_MODEL="off", MEMORY_LLM_URL=nowhere, MEMORY_LLM_MODEL="m"
    )
    assert "Memory Console is not running" in found["Processes"]
    assert "could not be reached" in found["LLM"]
    assert not (new_install.home / "postgres").exists()


def test_an_install_in_health_and_then_without_its_broker_and_its_database(new_install):
    """One story, because each install takes long to start."""

    api = new_install.migrated().up(MEMORY_REQUEST_LOG="1").client()
    new_install.new_admin("ann")
    api.append("zanzibar", chat("I live in Leeds.", "Noted."), user="quentin")
    with fake_llm() as llm:
        healthy = new_install.run("doctor", MEMORY_LLM_URL=llm.url, MEMORY_LLM_MODEL="m").stdout
    assert f"{new_install.url}/healthz answers 200" in healthy
    assert re.search("pg_trgm +Available", healthy)
    assert re.search("ok +LLM +m distils", healthy)
    assert "Leeds" not in str(llm.asked)

    api.get("threads/zanzibar", params={"user": "quentin"})
    httpx.request("QUENTIN", f"{new_install.url}/zanzibar")
    log = (new_install.home / "logs/web.log").read_text()
    assert "POST /api/v1/agents/<agent>/threads/<anything:thread>/turns 201 " in log
    assert "OTHER unknown 404 " in log
    assert not re.search("zanzibar|quentin|helper", log, re.IGNORECASE)

    api.wait_until_idle()
    new_install.process.send_signal(signal.SIGSTOP)  # so that nothing is restarted yet
    try:
        new_install.child("redis").kill()
        api.append("t", chat("written with no broker", "Noted."))
        assert api.found("broker")[0] == "written with no broker"
        api.wait_for_facts()
        with new_install.database() as database:
            database.execute("DELETE FROM grants")
            database.execute(GIVE_UP_ON_A_TURN)
            database.execute("ALTER ROLE memory SET synchronous_commit = off")
        found = failures(
            new_install,
            MEMORY_EMBEDDING_MODEL=str(new_install.home),
            MEMORY_EMBEDDING_BACKEND="onnx",
        )
        assert "redis.log" in found["Redis"]
        assert "createoperator" in found["Admin"]
        assert "1 failed, in own" in found["Distillation queue"]
        assert "synchronous_commit is off" in found["Durability"]
        assert "MEMORY_EMBEDDING_MODEL" in found["Embedding model"]

        new_install.child("postgres").send_signal(signal.SIGINT)
        eventually(lambda: not new_install.child("postgres"))
        refused = api.post_turns("t", chat("x"))
        assert_problem(refused, 503, "database")
        assert refused.headers["Retry-After"]
        found = failures(new_install, MEMORY_URL=f"http://127.0.0.1:{free_port()}")
        assert "Connection refused" in found["Database"]
        assert "No answer" in found["Web server"]
        assert Postgres(Home(new_install.home)).password not in str(found)
    finally:
        new_install.process.send_signal(signal.SIGCONT)
