"""What the tiers share. tests/db and tests/system each say what `site` is."""

import os
import tempfile
import threading
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agents_memory.models import Thread
from agents_memory.tenancy.credentials import create_key, create_operator
from tests.postgres import stop_postgres
from tests.scripted_llm import FakeLlm
from tests.support import EVERY_SCOPE, PASSWORD, ROOT

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SLOWEST_FIRST = ("tests/system/test_", "tests/system/browser/", "tests/db/", "tests/")


def pytest_configure(config):
    """Makes the folder that a run's processes share. xdist's workers inherit its name."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="memory test run ")
        os.environ["TESTS_RUN_FOLDER"] = folder.name
        config.add_cleanup(folder.cleanup)
        config.add_cleanup(lambda: stop_postgres(Path(folder.name) / "db"))


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no process is left with one at the end.

    Of those, the ones that need the shared install go last, since it is not free when idle.
    """
    sharing = {item.path for item in items if "install" in item.fixturenames}

    def place(item):
        path = item.path.relative_to(ROOT).as_posix()
        group = [path.startswith(start) for start in SLOWEST_FIRST].index(True)
        return group, item.path in sharing, path

    items.sort(key=place)


@pytest.fixture
def integration():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def client_for(site, integration):
    def make(scopes=EVERY_SCOPE, integration=integration, **pins):
        return site.client(create_key(integration=integration, scopes=scopes, **pins))

    return make


@pytest.fixture
def api(client_for):
    return client_for()


@pytest.fixture
def undistilled(api):
    """For tests of the facts that an agent writes, which distilled ones would stand among."""
    api.configure(long_term=False)


@pytest.fixture
def operator(site, integration):
    def make(role="support", integration=integration):
        name = uuid.uuid4().hex[:10]
        return create_operator(name=name, password=PASSWORD, role=role, integration=integration)

    return make


@pytest.fixture
def url(site, integration):
    """The address of a page of the agent `helper`, or of the thread with this key."""

    def build(path="conversations/", *, thread=None):
        if thread:
            found = Thread.objects.get(integration__name=integration, key=thread)
            path = f"conversations/{found.pk}/{'' if path == 'conversations/' else path}"
        return f"{site.url}/memory/{integration}/helper/{path}"

    return build


@pytest.fixture(scope="module")
def llm():
    with FakeLlm() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
