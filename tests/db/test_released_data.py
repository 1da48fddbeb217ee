"""What users stored with a release opens whole, and what they removed stays gone."""

import json
from importlib import import_module

import pytest
from django.db import connection

from agents_memory.facts.replay import replay
from agents_memory.models import Statement
from agents_memory.tenancy.credentials import create_key
from tests.browsing import signed_in_client
from tests.db.site import run_command
from tests.released import RELEASES
from tests.released.sample import (
    ERASED_TURNS,
    ERASED_USER,
    ERASED_WORD,
    FORGOTTEN_WORD,
    OPERATOR,
    answers,
)
from tests.support import assert_problem, ok

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

# An archive holds no row ids, so an import gives new ones.
IDS = ("id", "bucket", "superseded_by", "fact_id")


@pytest.fixture
def ids_never_repeat():
    """A restore winds ids back, and this process keeps its metrics by integration id."""
    with connection.cursor() as cursor:
        (reached,) = cursor.execute("SELECT nextval('integrations_id_seq')").fetchone()
    yield
    with connection.cursor() as cursor:
        cursor.execute("SELECT setval('integrations_id_seq', %s)", [reached + 10])


def assert_holds(today, released, ignoring=(), place="answers"):
    """An answer may have gained fields. All else is the same."""
    if isinstance(released, dict):
        for name in released.keys() - set(ignoring):
            assert_holds(today[name], released[name], ignoring, f"{place}.{name}")
    elif isinstance(released, list):
        assert len(today) == len(released), place
        for index, pair in enumerate(zip(today, released, strict=True)):
            assert_holds(*pair, ignoring, f"{place}[{index}]")
    else:
        assert today == released, place


def assert_is_alive(api):
    """It can be searched, what was removed is not found, and new words build on the old."""
    api.wait_until_idle()
    assert "Invoice 3 from Halvorsen comes to 30 euros." in api.found("Halvorsen invoice 3")
    prompt = api.recall(f"Where do I live, and can I eat {FORGOTTEN_WORD}?")["prompt"]
    assert "Bristol" in prompt
    assert "pinned" in prompt
    assert FORGOTTEN_WORD not in prompt
    assert FORGOTTEN_WORD not in " ".join(api.facts(status="all"))
    assert ERASED_WORD not in " ".join(api.found(ERASED_WORD))
    assert_problem(api.get(f"users/{ERASED_USER}/export"), 404)
    api.say("later", "I moved to York.")
    assert [text for text in api.facts(user="mei") if "Bristol" in text] == []


def test_the_sample_has_something_of_every_kind(release):
    stored = json.loads((release / "stored.json").read_text())["answers"]
    assert {fact["status"] for fact in stored["facts"]} == {"current", "superseded"}
    assert {fact["origin"] for fact in stored["facts"]} == {"agent", "distilled"}
    assert all(block["sections"] for block in stored["core"])
    assert stored["core"][1]["pinned"]
    assert stored["contexts"]["bills/März"]["summarised_to"]
    assert stored["digests"]


def test_its_backup_is_restored_whole(site, release, settings, ids_never_repeat):
    settings.MEMORY_ERASED_MINUTES = 0
    stored = json.loads((release / "stored.json").read_text())
    run_command("restore", release / "backup.zip")
    api = site.client(stored["key"])
    api.wait_until_idle()
    assert_holds(answers(api), stored["answers"])
    for receipt in stored["receipts"]:
        assert_holds(ok(api.get(f"../../receipts/{receipt['id']}")), receipt)
    assert_problem(api.post_turns("gone", ERASED_TURNS, user=ERASED_USER), 410)
    assert signed_in_client(site, OPERATOR).get("/memory/released/helper/facts/").is_success
    assert_is_alive(api)


def test_a_replay_of_what_it_stored_changes_no_fact(
    site, release, settings, ids_never_repeat, monkeypatch
):
    settings.MEMORY_ERASED_MINUTES = 0
    # As text in another language would, this has one migration change rows that the next alters.
    stems = import_module("agents_memory.migrations.0010_stems_of_other_languages")
    monkeypatch.setattr(stems, "index_terms", lambda text: ("'~stem':1", 1))
    run_command("restore", release / "backup.zip")
    api = site.client(json.loads((release / "stored.json").read_text())["key"])
    before = api.items("facts", status="all")
    replay(Statement.objects.all())
    assert api.items("facts", status="all") == before


def test_its_archive_is_imported_whole(site, release):
    stored = json.loads((release / "stored.json").read_text())
    run_command("import", release / "archive", "--integration=imported")
    api = site.client(create_key(integration="imported", scopes=["read", "write"]))
    api.wait_until_idle()
    assert_holds(answers(api), stored["answers"], ignoring=IDS)
    assert_is_alive(api)
