"""Real values for every route of the OpenAPI document, so that a request gets past the 404s."""

from tests.support import chat, ok


def real_values(api):
    """Stores a little of everything. Returns values by the name of a parameter or field."""
    api.append("t", chat("I live in Leeds.", "Noted."), user="mei", project="p")
    ok(api.put_memory("t", json=chat("I live in Leeds.")))
    fact = api.remember("Likes tea.", user="mei", thread="t", seq=1)
    # So that each of the erasures in turn still finds the person.
    ok(api.put("core?user=mei", json={"sections": {"profile": "Mei"}}))
    ok(api.post("../other/facts", json={"text": "Likes jam.", "user": "mei"}), 201)
    ok(api.link("ann", "visitor"), 201)
    return {
        **{"alias": "visitor", "version": 1},
        **{"agent": "helper", "thread": "t", "user": "mei", "project": "p", "seq": 1},
        **{"id": fact["id"], "bucket": fact["bucket"], "quote": "Leeds"},
    }


def operations(api):
    """Each as its method and its path, with what removes things last."""
    paths = ok(api.get("../../openapi.json"))["paths"]
    found = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    return sorted(found, key=lambda each: (each[0] == "DELETE", -each[1].count("/"), each[1]))
