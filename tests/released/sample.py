"""A little of everything that a user can store, and the API's answers about it."""

from tests.support import chat, ok

INTEGRATION = "released"
OPERATOR = "olga"
FORGOTTEN_WORD = "walnuts"
ERASED_USER, ERASED_WORD = "ragnhild", "Tromsø"
ERASED_TURNS = [{"role": "user", "text": f"I live in {ERASED_WORD}.", "id": "r1"}]


def store_sample(api):
    api.configure(strategy="neuralyzer", threshold_interactions=2, keep_interactions=1)
    api.say("home", "I live in Leeds.", at="2026-01-05T10:00:00Z")
    api.say("diet", f"I am allergic to {FORGOTTEN_WORD}.", at="2026-01-06T10:00:00Z")
    api.say("move", "I moved to Bristol.", at="2026-02-05T10:00:00Z", project="relocation")
    bills = [f"Invoice {n} from Halvorsen comes to {n}0 euros." for n in range(1, 9)]
    turns = chat(*bills, speaker="Ann", metadata={"channel": "web"}, at="2026-03-01T09:00:00Z")
    api.append(
        "bills/März", [t | {"id": n} for n, t in enumerate(turns)], user="ann", title="Bills"
    )
    api.append("visitor", chat("My name is Kim.", unanswered=True, at="2026-03-02T09:00:00Z"))
    api.append("gone", ERASED_TURNS, user=ERASED_USER)
    ok(api.put_memory("home", content=bytes(range(256)), headers={"X-Tokens": "12"}))
    for plan in ("On the free plan.", "On the pro plan."):
        newest = api.remember(plan, name="plan", user="mei")
        ok(api.put("core?user=mei", json={"sections": {"profile": f"Mei. {plan}"}}))
    ok(api.put(f"facts/{newest['id']}/pin"))
    ok(api.put("core", json={"sections": {"persona": "Be brief."}}))
    api.wait_until_idle()
    allergy = next(fact for fact in api.items("facts") if FORGOTTEN_WORD in fact["text"])
    receipts = [ok(api.delete(f"facts/{allergy['id']}")), ok(api.delete(f"users/{ERASED_USER}"))]
    api.wait_until_idle()
    return receipts


def answers(api):
    threads, saved = api.items("threads"), api.get_memory("home")
    keys = sorted(thread["thread"] for thread in threads)
    return {
        "agents": api.items("../../agents"),
        "settings": ok(api.get("settings")),
        "threads": threads,
        "turns": {key: api.turns(key) for key in keys},
        "contexts": {key: api.context(key) for key in keys},
        "working_memory": {
            "bytes": saved.content.hex(),
            **{name: saved.headers[name] for name in ("Content-Type", "ETag", "X-Tokens")},
        },
        "facts": sorted(api.items("facts", status="all"), key=lambda fact: fact["text"]),
        "core": [ok(api.get("core")), ok(api.get("core?user=mei"))],
        "digests": sorted(api.items("digests"), key=lambda digest: digest["text"]),
    }
