from tests.support import assert_problem, chat, ok


def days(api, **params):
    api.wait_until_idle()
    return {digest["date"]: digest for digest in api.items("digests", **params)}


def test_a_day_follows_its_turns_late_ones_too_in_the_agents_time_zone(api):
    api.configure(time_zone="Asia/Tokyo")
    said = "Book the Hilton in Osaka for 3 nights. Thanks! My password is hunter2x."
    api.append("a", chat(said, "Booked as HX-4471.", at="2026-03-01T20:00Z"), user="mei")
    api.append("b", chat("Cancel the train to Kyoto.", "Ok.", at="2026-03-05T01:00Z"), user="mei")
    api.append("c", chat("Send flowers to Oslo.", "Ok.", at="2026-03-05T01:00Z"), user="ann")
    first = days(api, user="mei")
    assert list(first) == ["2026-03-05", "2026-03-02"]
    assert first["2026-03-02"]["text"] == (
        "User: Book the Hilton in Osaka for 3 nights.\nAssistant: Booked as HX-4471."
    )
    assert [(s["thread"], s["seq"]) for s in first["2026-03-02"]["sources"]] == [("a", 1), ("a", 2)]

    api.append("d", chat("Add breakfast for Kenji.", "Ok.", at="2026-03-01T16:00Z"), user="mei")
    assert days(api, user="mei")["2026-03-02"]["text"].startswith("User: Add breakfast for Kenji.")
    assert ["Osaka" in text for text in api.found("Kenji", kinds=["digest"])] == [True]
    recalled = api.recall("what happened on 2 March 2026?")
    assert "digest" in [hit["kind"] for hit in recalled["hits"]]
    assert recalled["prompt"].count("Osaka") == 1

    api.configure(time_zone="UTC")
    assert list(days(api, user="mei")) == ["2026-03-05", "2026-03-01"]


def test_an_erased_threads_words_leave_at_once_and_the_rest_come_back(api):
    api.configure(time_zone="CET")  # in summer, Postgres and Python put this on different days
    api.append("a", chat("Order 12 lamps from Ikea.", "Ok.", at="2026-07-01T22:30Z"), user="mei")
    api.append("b", chat("Send a card to Quillon.", "Ok.", at="2026-07-01T22:30Z"), user="mei")
    assert "Quillon" in days(api)["2026-07-02"]["text"]
    ok(api.delete("threads/b"))
    assert api.items("digests") == api.found("Quillon", without=["meaning"]) == []
    assert days(api)["2026-07-02"]["text"] == "User: Order 12 lamps from Ikea."


def test_a_shared_bucket_is_digested_from_its_facts_alone(api, client_for):
    api.append("p", chat("Order 12 lamps from Ikea.", "Ok.", at="2026-02-01"), user="ann")
    api.configure(scope="agent")
    api.say("t", "I live in Leeds. Can you send 12 roses to Quillon?", user="ann", at="2026-03-01")
    api.wait_until_idle()
    pinned = client_for(user="mei")
    (digest,) = pinned.items("digests")
    assert digest["text"] == "ann: I live in Leeds."
    assert [source["thread"] for source in digest["sources"]] == [None]
    assert pinned.found("Ikea lamps roses Quillon", without=["meaning"]) == []
    assert_problem(pinned.get("digests?user=ann"), 404)
    ok(api.delete(f"facts/{digest['sources'][0]['fact_id']}"))
    assert pinned.items("digests") == []


def test_with_long_term_memory_off_no_digest_is_written_or_waited_for(api, undistilled):
    api.append("t", chat("Order 12 lamps from Ikea.", "Ok."), user="mei")
    assert (api.status()["pending"]["summary"], api.items("digests")) == (0, [])
