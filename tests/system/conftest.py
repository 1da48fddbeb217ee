"""One real install serves most tests. Each test has an integration of its own in it."""

import os
from pathlib import Path

import pytest

from tests.jobs import abandon_pending_jobs
from tests.postgres import connected_to
from tests.system.install import Install


@pytest.fixture(scope="package", autouse=True)
def database_access(django_db_blocker):
    """These tests use their installs' databases, and none that pytest-django has made."""
    with django_db_blocker.unblock():
        yield


@pytest.fixture(scope="package")
def install():
    """The tests' own Django shares its home, and so its secret key, and uses its database."""
    with Install(Path(os.environ["MEMORY_HOME"])) as shared:
        if not (shared.home / "postgres").exists():
            shared.migrated()
        with connected_to(shared.up().database_url):
            yield shared


@pytest.fixture
def site(install, integration):
    yield install
    # Work that no test waits for would take the cores from those that follow.
    abandon_pending_jobs(integration)


@pytest.fixture
def new_install(tmp_path):
    """A home of its own, not yet started."""
    with Install(tmp_path / "my home") as own:
        yield own
