import pytest

from tests.browsing import signed_in_client


@pytest.fixture
def admin(site, operator):
    return signed_in_client(site, operator("admin").username)


@pytest.fixture
def manage(integration):
    return lambda path: f"/manage/{integration}/{path}"
