"""A program that was written against a release keeps working."""

import json
import sys

import pytest

from tests.released import RELEASES
from tests.released.pin import interface_of


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return interface_of(sys.executable, tmp_path_factory.mktemp("home"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def released(request):
    return json.loads((request.param / "interface.json").read_text())


def test_there_is_a_release_to_compare_with():
    assert "117ba614" in [folder.name for folder in RELEASES]


def test_all_that_a_release_offered_is_still_there(released, today):
    """Routes, fields, commands, flags, settings, tasks, client functions and migrations."""
    assert sorted(set(released["offers"]) - set(today["offers"])) == []


def test_no_caller_has_to_supply_more_than_it_did(released, today):
    more = {
        place: set(today["requires"].get(place, ())) - set(required)
        for place, required in released["requires"].items()
    }
    assert {place: names for place, names in more.items() if names} == {}
