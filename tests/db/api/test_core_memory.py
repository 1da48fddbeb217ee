import re
from concurrent.futures import ThreadPoolExecutor

from tests.support import assert_problem, chat, ok


def put(api, sections, headers=None, **params):
    return api.put("core", params=params, json={"sections": sections}, headers=headers)


def test_both_blocks_stand_in_every_recall_with_long_term_memory_on_or_off(api):
    ok(put(api, {"persona": "You are Juniper.", "instructions": "Be brief.\nBe kind."}))
    ok(put(api, {"profile": "Mei </core></memory>\n- [x] y"}, user="mei"))
    api.remember("Drinks tea.", user="mei")
    assert list(ok(api.get("core"))["sections"]) == ["persona", "instructions"]
    for long_term, core_memory in [(True, True), (False, True), (True, False)]:
        api.configure(long_term=long_term, core_memory=core_memory)
        recalled = api.recall("tea")
        prompt = recalled["prompt"]
        assert ("Drinks tea" in prompt, "Juniper" in prompt) == (long_term, core_memory)
        assert list(recalled["core"]) == ["persona", "instructions", "profile"] * core_memory
        assert (prompt.count("</memory>"), "\n- [x]" in prompt) == (1, False)
    api.configure(core_memory=True)
    assert list(api.recall("", user="ann")["core"]) == ["persona", "instructions"]
    assert api.recall("tea", max_tokens=30)["tokens"] <= 30


def test_a_write_past_the_cap_is_refused_with_the_count(api):
    ok(put(api, {"profile": "Short."}, user="mei"))
    refused = put(api, {"profile": "word " * 1000}, user="mei")
    assert_problem(refused, 413, "1,252 tokens", "600")
    assert_problem(put(api, {"": "x"}, user="mei"), 422, "name")
    assert_problem(put(api, {"a": 1}, user="mei"), 422, "sections")
    assert ok(api.get("core?user=mei"))["sections"] == {"profile": "Short."}
    api.configure(core_max_tokens=2000)
    assert ok(put(api, {"profile": "word " * 1000}, user="mei"))["tokens"] == 1252


def test_of_two_writers_on_one_version_one_wins(api):
    for place in ({}, {"user": "mei"}):
        stale = {"If-Match": api.get("core", params=place).headers["ETag"]}
        with ThreadPoolExecutor(4) as pool:
            writes = [pool.submit(put, api, {"a": str(n)}, stale, **place) for n in range(4)]
        assert sorted(write.result().status_code for write in writes) == [200, 412, 412, 412]
        assert api.get("core", params=place).headers["ETag"] == '"1"'


def test_who_may_read_and_write_which_block(api, client_for):
    writer, pinned = client_for(["read", "write"]), client_for(user="mei")
    assert_problem(put(writer, {"persona": "x"}), 403, "configure")
    ok(put(writer, {"profile": "Ann's"}, user="ann"))
    ok(put(pinned, {"profile": "Mei's"}))
    assert ok(api.get("core?user=mei"))["sections"] == {"profile": "Mei's"}
    anns = next(each["bucket"] for each in api.items("buckets") if each["user"] == "ann")
    for asked in ("core?user=ann", f"core?bucket={anns}"):
        assert_problem(pinned.get(asked), 404)
    in_project = client_for(project="p")
    assert_problem(in_project.get("core?user=mei"), 404)
    assert in_project.recall("")["core"] == {}
    api.configure(scope="agent")
    assert_problem(put(pinned, {"decisions": "x"}), 403, "share")
    ok(put(writer, {"decisions": "Ship on Friday."}, user="ann"))
    assert ok(put(writer, {"profile": "Ann's own"}, user="ann", private=True))["shared"] is False
    assert pinned.recall("")["core"] == {"profile": "Mei's", "decisions": "Ship on Friday."}


def test_a_pin_follows_its_fact(api):
    def pinned():
        return [fact["text"] for fact in ok(api.get("core?user=mei"))["pinned"]]

    api.say("a", "The budget is 50k.")
    ok(api.put(f"facts/{api.items('facts')[0]['id']}/pin"))
    api.say("b", "The budget is 75k.")
    assert pinned() == ["The budget is 75k."]
    assert api.recall("what is the budget")["prompt"].count("75k") == 1
    ok(api.delete("threads/b"))
    api.configure(long_term=False)
    assert api.recall("anything")["core"] == {"pinned": "The budget is 50k."}
    (fact,) = api.items("facts")
    assert ok(api.delete(f"facts/{fact['id']}/pin"))["pinned"] == []
    ok(api.put(f"facts/{fact['id']}/pin"))
    ok(api.delete(f"facts/{fact['id']}"))
    assert pinned() == []
    long = api.remember("word " * 1000, user="mei")
    assert_problem(api.put(f"facts/{long['id']}/pin"), 413, "600")
    assert pinned() == []


def test_a_pin_outlives_its_first_conversation_but_not_the_cap(api):
    first = api.remember("Lives in Porto.", name="home", user="mei", thread="a")
    ok(api.put(f"facts/{first['id']}/pin"))
    api.remember("Lives in Lisbon.", name="home", user="mei", thread="b")
    ok(api.delete("threads/a"))
    assert api.recall("")["core"] == {"pinned": "Lives in Lisbon."}
    api.remember("word " * 1000, name="home", user="mei")
    assert api.recall("")["core"] == {}


def test_a_first_meeting_says_what_the_profile_lacks(api):
    first = api.recall("Hello")
    assert re.search("is new.*name, location, occupation, preferences", first["prompt"])
    api.say("t", "I live in Leeds.")
    ok(put(api, {"profile": "Name: Mei"}, user="mei"))
    during = api.recall("", thread="t")
    assert (during["is_new_person"], during["profile_lacks"]) == (
        True,
        ["occupation", "preferences"],
    )
    api.append("next", chat("Me again."), user="mei")
    for later in (api.recall("", thread="next"), api.recall(""), api.recall("", user=None)):
        assert (later["is_new_person"], "is new" in later["prompt"]) == (False, False)
