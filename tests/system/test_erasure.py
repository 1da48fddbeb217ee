"""What is erased is in no table, and neither in Redis nor in the log of any process."""

import base64
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from django.db import transaction

from agents_memory.models import Turn
from agents_memory.privacy.purge import REQUEST_SECONDS
from tests.support import assert_problem, chat, eventually, ok, tables_holding

pytestmark = pytest.mark.usefixtures("undistilled")


def assert_gone(install, marker):
    assert tables_holding(marker) == set()
    with redis.Redis.from_url(install.redis_url) as broker:
        assert not any(
            marker.encode() in key + (broker.dump(key) or b"") for key in broker.scan_iter()
        )
    assert not any(marker in log.read_text() for log in install.home.rglob("*.log"))


def test_an_erased_thread_is_in_no_table_no_log_and_not_in_redis(api, install):
    marker = f"zq{uuid.uuid4().hex[:12]}0"
    turns = chat(f"I said {marker}", "Noted", speaker=marker, metadata={"m": marker})
    api.append(marker, turns, user=marker, title=marker, project=marker)
    ok(api.put_memory(marker, content=marker))
    api.remember(f"Said {marker}", name=marker, thread=marker, seq=1, quote=marker)
    api.append("other", chat("This one stays"), user="mei")
    assert_problem(api.post_turns(marker, turns, user="mei"), 409)
    api.wait_for_vectors()
    assert api.found(marker, user=marker)

    receipt = ok(api.delete(api.thread(marker)))

    assert receipt["done"] is True
    removed = {"threads": 1, "turns": 2, "working_memory": 1, "facts": 1, "vectors": 3}
    assert receipt["removed"] == removed
    assert_gone(install, marker)
    assert_problem(api.get(api.thread(marker)), 404)
    assert len(api.turns("other")) == 1


def test_an_erased_person_is_gone_from_every_layer_agent_and_shared_bucket(
    install, api, client_for
):
    marker = f"Zq{uuid.uuid4().int % 10**9}x"
    user, folding = f"{marker}@example.com", {"threshold_interactions": 0, "keep_interactions": 0}
    api.configure(long_term=True, strategy="cod-summarizer", collection="all", **folding)
    api.configure("team", scope="agent")
    api.configure("roaming", scope="person-all-agents")
    ok(
        api.post(
            "../team/threads/a/turns",
            json={"user": "ann", "turns": chat("The budget is 50k.", "Ok")},
        ),
        201,
    )
    said = chat(f"I live in {marker}. The budget is 75k.", "Noted.", speaker=marker)
    for agent in ("helper", "team", "roaming"):
        ok(api.post(f"../{agent}/threads/{marker}/turns", json={"user": user, "turns": said}), 201)
    ok(api.post("../team/facts", json={"user": user, "text": f"Likes {marker}"}), 201)
    ok(api.put_memory(marker, content=b"\xff" + marker.encode()))
    for text in (marker, "Rewritten"):
        ok(api.put("core", params={"user": user}, json={"sections": {"profile": text}}))
    theirs = client_for(user=user)
    api.wait_until_idle()
    layers = ("threads", "turns", "summaries", "digests", "core_memory", "user_memories", "buckets")
    assert tables_holding(marker) >= {"api_keys", *(f"agent_{layer}" for layer in layers)}

    held = ok(theirs.get(f"users/{user}/export"))
    (thread,) = held["threads"]
    assert [turn["text"] for turn in thread["turns"]] == [turn["text"] for turn in said]
    assert base64.b64decode(thread["working_memory"]["base64"]) == api.get_memory(marker).content
    assert [core["sections"]["profile"] for core in held["core"]] == [marker, "Rewritten"]
    assert all(
        marker in str(part) for part in (held["facts"], held["digests"], thread["summaries"])
    )

    assert ok(api.delete(f"../roaming/users/{user}"))["removed"]["threads"] == 1
    assert len(theirs.items("threads")) == 1
    receipt = ok(api.delete(f"../../users/{user}?reason=request"))
    assert (receipt["removed"]["threads"], receipt["removed"]["keys"]) == (2, 1)
    assert ok(api.delete(f"../../users/{user}")) == receipt
    assert_gone(install, marker)
    assert [fact["text"] for fact in api.items("../team/facts")] == ["The budget is 50k."]
    assert_problem(theirs.get("threads"), 401)
    assert_problem(api.get(f"users/{user}/export"), 404)
    for late in (
        api.post_turns("new", said, user=user),
        api.post_turns(marker, said),
        api.put_memory("new", content=b"x", params={"user": user}),
        api.post("../unheard-of/facts", json={"user": user, "text": "x"}),
        api.put("core", params={"user": user}, json={"sections": {}}),
    ):
        assert_problem(late, 410, "erased")
    api.wait_until_idle()
    assert_gone(install, marker)


def test_a_large_erasure_hides_at_once_and_is_finished_by_the_worker(install, api, integration):
    marker = f"zq{uuid.uuid4().hex[:12]}0"
    with install.paused("worker"):
        for _ in range(2):
            api.append("big", chat(*[marker] * 1000), user="mei")
        # Whoever holds a turn holds its deletion up, as sheer size would.
        with ThreadPoolExecutor(1) as pool, transaction.atomic():
            list(
                Turn.objects.filter(integration__name=integration, seq=1).select_for_update(
                    of=["self"]
                )
            )
            erasing = pool.submit(api.delete, "threads/big")
            eventually(lambda: api.get("threads/big").status_code == 404)
            assert api.found(marker, without=["meaning"]) == api.items("threads") == []
            assert api.append("other", chat("Still writing"), user="mei")["seqs"] == [1]
            time.sleep(REQUEST_SECONDS)
        receipt = ok(erasing.result(), 202)
        assert (receipt["done"], receipt["removed"]["turns"]) == (False, 2000)
    eventually(lambda: ok(api.get(f"../../receipts/{receipt['id']}"))["done"])
    assert_gone(install, marker)
