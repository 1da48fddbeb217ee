"""One real install serves most tests. Each test has an integration of its own in it."""

import os
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import django
import pytest
from django.db import DatabaseError
from hypothesis import HealthCheck, settings

from benchmarks.throwaway import isolated_environment
from memory_console.embedded.services import services
from memory_console.home import Home
from memory_console.tuning import tune_process
from tests.system.template import copy_template, template

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    tune_process()
    stack = ExitStack()
    config.add_cleanup(stack.close)
    if not hasattr(config, "workerinput"):
        stack.enter_context(template())
        if config.getoption("dist", "no") != "no":
            return  # xdist's controller runs no test
    home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memory tests "))))
    environment = isolated_environment(home.path)
    os.environ.clear()
    os.environ.update(
        environment,
        DJANGO_SETTINGS_MODULE="memory_console.settings",
        DJANGO_ALLOW_ASYNC_UNSAFE="1",  # Playwright keeps an event loop on this thread
    )
    copy_template(home.path)
    stack.enter_context(services(home))
    django.setup()
    from django.db import connection

    stack.callback(connection.close_pool)


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no process is left with one at the end.

    Of those, the ones that need the shared install go last, since it is not free when idle.
    """
    sharing = {item.path for item in items if "install" in item.fixturenames}
    items.sort(
        key=lambda item: (
            "running" not in item.path.parts,
            "console" not in item.path.parts,
            item.path in sharing,
        )
    )


@pytest.fixture(scope="session")
def install():
    from tests.support import Install

    with Install(Path(os.environ["MEMORY_HOME"])) as shared:
        yield shared.up()


@pytest.fixture
def new_install(tmp_path):
    """A home of its own, not yet started."""
    from tests.support import Install

    with Install(tmp_path / "my home") as own:
        yield own


@pytest.fixture
def integration():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def client_for(install, integration):
    from agents_memory.pipeline import QUEUES
    from agents_memory.tenancy.credentials import create_key

    def make(scopes=("read", "write", "erase", "configure"), integration=integration, **pins):
        return install.client(create_key(integration=integration, scopes=scopes, **pins))

    yield make
    # Work that no test waits for would take the cores from those that follow.
    for queue in QUEUES.values():
        with suppress(DatabaseError):
            left = queue.waiting().filter(integration__name=integration)
            queue.table.objects.filter(pk__in=left).update(failed_with=queue.model)


@pytest.fixture
def api(client_for):
    return client_for()


@pytest.fixture
def undistilled(api):
    """For tests of the facts that an agent writes, which distilled ones would stand among."""
    api.configure(long_term=False)
