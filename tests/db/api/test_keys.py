from datetime import timedelta

import pytest

from agents_memory.models import ApiKey
from tests.browsing import signed_in_client, words_of
from tests.db.site import run_command
from tests.support import assert_problem, chat, ok, tables_holding


def test_a_key_is_printed_once_stored_hashed_and_can_be_revoked(site, integration):
    printed = run_command("createkey", "--integration", integration)
    (key,) = printed.splitlines()
    api = site.client(key)
    api.append("t", chat("hi"))
    assert_problem(api.delete("threads/t"), 403, "erase")
    assert tables_holding(key[-20:]) == set()

    prefix, _, scopes, *_ = run_command("listkeys", "--integration", integration).split("\t")
    assert scopes == "read,write"
    run_command("revokekey", prefix)
    assert_problem(api.get("threads"), 401, "revoked")


def test_a_key_has_a_name_and_a_last_use_that_is_written_once_a_minute(site, integration, operator):
    api = site.client(run_command("createkey", "--integration", integration, "--name= Shop bot "))
    assert run_command("listkeys").rstrip().split("\t")[-2:] == ["Shop bot", "-"]
    api.status()
    first = ApiKey.objects.get().last_used_at
    api.status()
    assert ApiKey.objects.get().last_used_at == first
    assert f"used {first:%F}" in run_command("listkeys")

    ApiKey.objects.update(last_used_at=first - timedelta(hours=2))
    admin = signed_in_client(site, operator("admin").username)
    page = words_of(admin.get(f"/manage/{integration}/keys"))
    assert "Shop bot" in page
    assert "2 h ago" in page
    api.status()
    assert ApiKey.objects.get().last_used_at > first


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic abc"])
def test_a_missing_or_unknown_key_answers_401(site, header):
    response = site.http_client().get("/api/v1/status", headers={"Authorization": header})
    assert_problem(response, 401)
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_each_scope_opens_only_its_routes(client_for):
    reader, writer = client_for(["read"]), client_for(["write"])
    writer.append("t", chat("hi"))
    assert len(reader.turns("t")) == 1
    assert_problem(writer.get("threads/t/turns"), 403, "read")
    assert_problem(writer.post("search", json={"query": "hi"}), 403, "read")
    assert_problem(reader.post_turns("t", chat("hi")), 403, "write")
    assert_problem(reader.delete("threads/t/working-memory"), 403, "write")


@pytest.mark.parametrize(
    "reach", [{"integration": "outsider"}, {"user": "ann"}, {"project": "other"}], ids=str
)
def test_what_lies_outside_a_keys_reach_is_not_found(api, client_for, reach):
    api.append("t", chat("a secret plan"), user="mei", project="apollo")
    ok(api.put_memory("t", content=b"secret"))
    fact = api.remember("a secret fact", thread="t")
    api.append("gone", chat("x"), user="mei", project="apollo")
    receipt = ok(api.delete("threads/gone"))
    other = client_for(**reach)

    for path in (
        "threads/t",
        "threads/t/turns",
        "threads/t/working-memory",
        f"../../receipts/{receipt['id']}",
    ):
        assert_problem(other.get(path), 404)
    assert_problem(other.get("facts", params={"bucket": fact["bucket"]}), 404)
    for path in ("threads/t", "threads/gone", "threads/t/working-memory", f"facts/{fact['id']}"):
        assert_problem(other.delete(path), 404)
    for path in ("threads", "facts", "buckets", "../../agents"):
        assert other.items(path) == []
    assert other.found("secret") == other.found("secret", thread="t") == []
    if "integration" not in reach:
        assert_problem(other.post_turns("t", chat("intruding")), 404)
        assert_problem(other.put_memory("t", content=b"intruding"), 404)
        assert_problem(other.post("facts", json={"text": "intruding", "thread": "t"}), 404)
    assert (len(api.turns("t")), api.facts()) == (1, ["a secret fact"])


def test_a_key_pinned_to_a_person_acts_as_them(api, client_for):
    mei = client_for(user="mei")
    mei.append("t", chat("mine"))
    assert mei.remember("Has a dog")["user"] == ok(api.get("threads/t"))["user"] == "mei"
    api.append("nobodys", chat("anonymous"))
    assert_problem(mei.post_turns("nobodys", chat("claiming it")), 404)
    assert_problem(mei.post_turns("new", chat("x"), user="ann"), 404)
    assert_problem(mei.post_turns("new", chat("x"), project="apollo"), 404)
    assert_problem(mei.get("threads", params={"user": "ann"}), 404)
    assert ok(mei.delete("threads/t")) == ok(mei.delete("threads/t"))


def test_a_key_pinned_to_an_agent_reaches_no_other(api, client_for):
    ok(api.post("../other/threads/t/turns", json={"turns": chat("hi")}), 201)
    pinned = client_for(agent="helper")
    pinned.append("t", chat("hi"))
    assert [agent["agent"] for agent in pinned.items("../../agents")] == ["helper"]
    assert_problem(pinned.get("../other/threads"), 404)
    assert_problem(pinned.post("../third/threads/t/turns", json={"turns": chat("hi")}), 404)


def test_a_key_pinned_to_a_project_cannot_replace_or_remove_a_fact_beyond_it(api, client_for):
    api.remember("Is diabetic", user="mei", name="health")
    pinned = client_for(project="apollo")
    fact = pinned.remember("overwritten", user="mei", name="health")
    assert ok(pinned.delete(f"facts/{fact['id']}"))["removed"]["facts"] == 1
    assert api.facts() == ["Is diabetic"]
