"""After a thread is erased, memory is what it would have been without it."""

import random

from tests.support import chat, ok

SAYINGS = [
    *(f"I live in {town}." for town in ("Leeds", "York", "Bath")),
    *(f"The budget is {amount}k." for amount in (50, 75, 90)),
    *("I'm vegetarian.", "I'm not vegetarian any more.", "I speak Spanish.", "I moved to Oslo."),
    *("My manager is Priya.", "Book 3 seats to Lyon for Friday.", "Thanks, that helps."),
]
CASES = 6


def memory(api, agent):
    facts = api.items(f"../{agent}/facts", status="all")
    texts = {fact["id"]: fact["text"] for fact in facts}

    def plain(fact):
        places = sorted((source["thread"], source["seq"]) for source in fact["sources"])
        fields = ("text", "user", "status", "valid_from", "valid_to", "entities")
        return str([*(fact[field] for field in fields), texts.get(fact["superseded_by"]), places])

    digests = [(each["date"], each["text"]) for each in api.items(f"../{agent}/digests")]
    return sorted(map(plain, facts)), sorted(digests)


def test_over_random_histories(api):
    # Every case is written before any is read, so that the workers are waited for only twice.
    seeded = random.Random(6)
    for case in range(CASES):
        scope, hours = seeded.choice(["person", "agent"]), seeded.sample(range(48), 4)
        for agent in (f"with{case}", f"without{case}"):
            api.configure(agent, scope=scope)
        for number, hour in enumerate(hours):
            texts = [text for said in seeded.sample(SAYINGS, 3) for text in (said, "Noted.")]
            at = f"2026-03-0{1 + hour // 24}T{hour % 24:02}:00"
            body = {"user": seeded.choice(["mei", "mei", "ann"]), "turns": chat(*texts, at=at)}
            for agent in [f"with{case}", f"without{case}"][: 2 if number else 1]:
                ok(api.post(f"../{agent}/threads/t{number}/turns", json=body), 201)
    api.wait_until_idle()
    for case in range(CASES):
        assert memory(api, f"with{case}") != memory(api, f"without{case}")
        ok(api.delete(f"../with{case}/threads/t0"))
    api.wait_until_idle()
    for case in range(CASES):
        assert memory(api, f"with{case}") == memory(api, f"without{case}"), case
