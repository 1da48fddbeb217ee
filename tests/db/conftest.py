"""A real Postgres, and no other service. No job runs until a test asks for it."""

import pytest
from django.db import connection

from agents_memory.search.provider import embedder
from tests.db.site import InProcess
from tests.postgres import connected_to, delete_every_row, start_postgres
from tests.support import run_folder

MODEL_DOWNLOAD_SECONDS = 600


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix):
    """Where pytest-django creates and migrates a test database for each process."""
    with connected_to(start_postgres(run_folder() / "db")):
        yield


@pytest.fixture(autouse=True)
def db(django_db_setup, django_db_blocker):
    """pytest-django's `db`, but with real commits. Every test starts with empty tables.

    A transaction around the test would freeze now(), skip commit hooks and deferred constraints,
    and hide its rows from other threads. `transactional_db` has none of these faults, but its
    TRUNCATE takes longer than most tests do.
    """
    with django_db_blocker.unblock():
        yield
        delete_every_row()


@pytest.fixture
def database_url():
    return "postgresql://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}".format(**connection.settings_dict)


@pytest.fixture(scope="session")
def site():
    embedder(wait=MODEL_DOWNLOAD_SECONDS)  # until it is loaded, search ranks by words alone
    return InProcess()
