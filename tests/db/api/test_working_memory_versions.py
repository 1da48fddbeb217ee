import json
import random

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from agents_memory.common import limits
from agents_memory.models import EarlierWorkingMemory
from tests.support import assert_problem, ok


def versions(api, **params):
    return [each["version"] for each in api.items("working-memory-versions", thread="t", **params)]


def get(api, version):
    return api.get("threads/t/working-memory", params={"version": version})


def test_each_version_comes_back_with_its_own_bytes_and_headers(api):
    saved = [b"", b"x", b"\x00\xff" * 900, b"x", b"", "猫".encode() * 50]
    for number, payload in enumerate(saved, start=1):
        headers = {"X-Iteration": str(number * 2), "Content-Type": f"text/v{number}"}
        ok(api.put_memory("t", content=payload, headers=headers))
    for number, payload in enumerate(saved, start=1):
        answer = get(api, number)
        assert (answer.content, answer.headers["ETag"]) == (payload, f'"{number}"')
        assert (answer.headers["X-Iteration"], answer.headers["Content-Type"]) == (
            str(number * 2),
            f"text/v{number}",
        )
    listed = api.items("working-memory-versions", thread="t", limit=4)
    assert [each["size"] for each in listed] == [len(each) for each in reversed(saved)]
    for missing in (0, 7):
        assert_problem(get(api, missing), 404)


def test_a_version_takes_about_the_room_of_what_changed(api):
    chance = random.Random(0)
    messages = [{"role": "user", "content": chance.randbytes(200).hex()} for _ in range(320)]
    for start in range(20):
        ok(api.put_memory("t", json=messages[start : start + 300]))
    stored = EarlierWorkingMemory.objects.aggregate(size=Sum(Length("delta")))["size"]
    assert stored < len(json.dumps(messages)) / 10
    assert get(api, 1).json() == messages[:300]


@pytest.mark.parametrize(("kept", "left"), [(3, [6, 5, 4]), (1, [6]), (0, [6])])
def test_the_setting_bounds_them_at_once_and_from_then_on(api, kept, left):
    for number in range(5):
        ok(api.put_memory("t", json=[number]))
    api.configure(working_memory_versions=kept)
    assert len(versions(api)) == len(left)
    ok(api.put_memory("t", json=[5]))
    assert versions(api) == left
    assert get(api, left[-1]).json() == [left[-1] - 1]


def test_versions_that_share_nothing_are_bounded_by_their_size(api, monkeypatch):
    monkeypatch.setattr(limits, "EARLIER_VERSIONS_BYTES", 2500)
    for seed in range(6):
        ok(api.put_memory("t", content=random.Random(seed).randbytes(1000)))
    assert versions(api) == [6, 5, 4]


@pytest.mark.parametrize("path", ["threads/t/working-memory", "threads/t", "users/mei"])
def test_they_are_exported_and_go_with_the_present_one(api, path):
    for text in ("first", "second"):
        ok(api.put_memory("t", content=text, params={"user": "mei"}))
    (earlier,) = ok(api.get("users/mei/export"))["working_memory_versions"]
    assert (earlier["thread"], earlier["version"], earlier["text"]) == ("t", 1, "first")
    assert api.delete(path).is_success
    assert not EarlierWorkingMemory.objects.exists()
