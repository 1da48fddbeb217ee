"""A declaration is all that erasure, export and retention need to know of a table."""

from dataclasses import replace

import pytest

from agents_memory.models import Review
from agents_memory.privacy import erase
from agents_memory.privacy.declarations import Deleted, ExportedInThread, ReceiptLine
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.privacy.retention import remove_expired
from tests.support import ok


@pytest.fixture
def declare(api, monkeypatch):
    """Leaves a Review of Ada's thread and one of Bob's, and declares that table anew."""
    for user in ("ada", "bob"):
        api.append(user, [{"role": "user", "text": "Hello."}], user=user)
        ok(api.put(f"{api.thread(user)}/working-memory", content=b"[]"))

    def change(**changes):
        monkeypatch.setitem(PERSONAL_DATA, Review, replace(PERSONAL_DATA[Review], **changes))

    return change


def reviewed():
    return list(Review.objects.values_list("thread__key", flat=True))


def test_erasure_deletes_and_counts_what_is_declared(api, declare, monkeypatch):
    declare(erased=Deleted.AT_ONCE, receipt=ReceiptLine("reviews", "Reviews"))
    monkeypatch.setattr(erase, "purge_for_a_while", lambda erasure: erasure)  # so no cascade
    assert ok(api.delete("../../users/ada"), 202)["removed"]["reviews"] == 1
    assert reviewed() == ["bob"]


def test_export_writes_what_is_declared(api, declare):
    declare(export=ExportedInThread("review", ("attempts",)))
    (thread,) = ok(api.get("users/ada/export"))["threads"]
    assert thread["review"] == {"attempts": 0}


def test_retention_deletes_what_is_declared_expired(declare):
    declare(expired=lambda: Review.objects.filter(thread__user="ada"))
    remove_expired()
    assert reviewed() == ["bob"]
