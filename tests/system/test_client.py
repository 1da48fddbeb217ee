"""The Python client on the real web server, which decodes the names in its paths."""

import pytest
from openai.types.chat import ChatCompletionMessage

from memory_console_client import Memory


@pytest.fixture
def memory(install, api):
    key = api.headers["Authorization"].removeprefix("Bearer ")
    client = Memory("helper", url=install.url, key=key, deadline=60, timeout=60, exit_timeout=0)
    yield client
    client.close()


def test_every_call_works_with_awkward_names(memory, api, undistilled):
    api.configure(strategy="short-term")
    thread, user = "a/b %2F?#🙂/..", "ü/100%+ 🙂"
    reply = ChatCompletionMessage(role="assistant", content="Noted.")
    memory.record(thread, [{"role": "user", "content": "I keep bees \ud83d"}, reply], user=user)
    memory.save_working_memory(thread, b"\x00\xff", user=user, iteration=2, summarised=(1, 2))
    memory.remember("Keeps bees.", user=user, name="hobby")
    memory.set_core({"profile": "A beekeeper."}, user=user)

    assert memory.core(user=user).sections == {"profile": "A beekeeper."}
    assert [turn["text"] for turn in api.turns(thread)] == ["I keep bees \ufffd", "Noted."]
    assert memory.working_memory(thread).data == b"\x00\xff"
    assert api.get_memory(thread).headers["X-Summarised"] == "1-2"
    assert memory.context(thread).messages[-1] == {"role": "assistant", "content": "Noted."}
    assert memory.search("bees", user=user, kinds=["turn"])[0].thread == thread
    assert "A beekeeper." in memory.recall("bées " * 3000, user=user).prompt
    assert "beekeeper" not in memory.recall("bees", user="someone else").prompt

    memory.clear_working_memory(thread)
    assert memory.working_memory(thread).json() is None
    (fact,) = memory.facts(user=user)
    assert memory.forget(fact.id, reason="wrong").done
    assert memory.erase_thread(thread).removed["turns"] == 2
    assert memory.erase_user(user, all_agents=True).done
    assert memory.core(user=user).sections == {}
    assert not memory.context("never written").degraded
