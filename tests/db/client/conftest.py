import os

import pytest

from memory_console_client import Memory
from tests.db.client.relay import Relay, serving

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING_V2="false")


@pytest.fixture
def key(api):
    return api.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def relay(site):
    with serving(Relay(site.http_client())) as server:
        yield server
        server.mode = "up"


@pytest.fixture
def connect(relay, key):
    """Clients of the agent `helper`, patient enough for a busy machine."""
    made = []

    def make(kind=Memory, **options):
        defaults = {"url": relay.url, "key": key, "deadline": 60, "timeout": 60, "exit_timeout": 0}
        made.append(kind("helper", **defaults | options))
        return made[-1]

    yield make
    for client in made:
        Memory.close(client)


@pytest.fixture
def memory(connect):
    return connect()


@pytest.fixture
def transcript(api):
    return lambda thread: [turn["text"] for turn in api.turns(thread)]


@pytest.fixture
def environment(relay, key):
    """For a process of its own."""
    return os.environ | {"MEMORY_URL": relay.url, "MEMORY_KEY": key}


@pytest.fixture
def carried(memory, api):
    def stored(thread="t"):
        assert memory.flush()
        return api.get_memory(thread).json()

    return stored
