"""Who shares facts with whom, under each scope."""

import re
import uuid

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import assert_problem, chat, ok

SCOPES = ["person", "person-all-agents", "project", "agent", "integration"]
AGENTS, PEOPLE, PROJECTS = ["a", "A"], ["u1", "u10", "U1", "u%"], ["p1", "p_"]


def test_settings_have_defaults_and_refuse_what_they_do_not_know(api, client_for):
    defaults = {"scope": "person", "long_term": True, "distillation": "graph", "time_zone": "UTC"}
    defaults |= {"core_memory": True, "core_max_tokens": 600, "strategy": "none", "max_loops": 5}
    defaults |= {"max_tokens": 40_000, "max_interactions": 30, "keep_interactions": 4}
    defaults |= {"threshold_interactions": 20, "threshold_tokens": 20_000}
    defaults |= dict.fromkeys(["metadata_filter", "collection", "retention_days"])
    defaults |= dict.fromkeys(["what_to_keep", "never_keep"])
    defaults |= {"recall_log_days": 30, "working_memory_versions": 20}
    defaults |= {"redact": [], "excluded_topics": []}
    defaults["profile_fields"] = ["name", "location", "occupation", "preferences"]
    assert ok(api.get("settings")) == defaults
    for bad in [
        {"scope": "world"},
        {"time_zone": "Mars/Base"},
        {"long_term": "no"},
        {"scope": None},
        {"strategy": "total"},
        {"threshold_tokens": -2},
        {"metadata_filter": "web"},
        {"scpoe": "agent"},
    ]:
        assert_problem(api.patch("settings", json=bad), 422, *bad)
    assert api.items("../../agents") == []
    api.configure(scope="agent")
    assert api.configure(time_zone="Asia/Tokyo") == defaults | {
        "scope": "agent",
        "time_zone": "Asia/Tokyo",
    }
    for limited in (client_for(["read", "write"]), client_for(user="mei")):
        assert_problem(limited.patch("settings", json={"scope": "integration"}), 403)


def test_in_a_shared_bucket_people_keep_their_own_facts_and_share_the_rest(api, client_for):
    api.configure(scope="agent")
    api.say("m", "I live in Leeds. The budget is 50k.", user="mei")
    api.say("a", "I live in Oslo. The budget is 75k.", user="ann")
    facts = api.items("facts", user="mei")
    assert {(fact["subject"], fact["value"]) for fact in facts} == {
        ("mei", "Leeds"),
        ("ann", "Oslo"),
        ("budget", "75k"),
    }

    mei = client_for(user="mei")
    seen = {fact["value"]: fact for fact in mei.items("facts")}
    assert [len(seen[value]["sources"]) for value in ("Leeds", "Oslo", "75k")] == [1, 0, 0]
    assert mei.found("Oslo", kinds=["turn"]) in ([], ["I live in Leeds. The budget is 50k."])
    assert_problem(mei.delete(f"facts/{seen['Oslo']['id']}"), 404)
    ok(mei.delete(f"facts/{seen['Leeds']['id']}"))


def test_a_turn_is_distilled_into_the_bucket_that_it_was_written_to(api):
    api.append("t", chat("I live in Leeds."), user="mei")  # waits for its reply
    api.configure(scope="integration")
    api.say("t", "I work at Northwind.", asked="Go on.")
    scopes = {bucket["bucket"]: bucket["scope"] for bucket in api.items("buckets")}
    assert {fact["value"]: scopes[fact["bucket"]] for fact in api.items("facts")} == {
        "Leeds": "person",
        "Northwind": "integration",
    }


def bucket_of(scope, agent, user, project, thread):
    """The rule, as the design states it."""
    if scope == "integration":
        return (scope,)
    if scope == "agent":
        return (scope, agent)
    if scope == "project" and project:
        return (scope, project)
    if scope == "person-all-agents" and user:
        return (scope, user)
    return ("person", agent, user) if user else ("thread", agent, thread)


STEPS = st.lists(
    st.tuples(
        st.sampled_from(AGENTS),
        st.sampled_from([None, None, *SCOPES]),
        st.sampled_from([None, *PEOPLE]),
        st.sampled_from([None, *PROJECTS]),
    ),
    min_size=3,
    max_size=7,
)


@settings(max_examples=6)
@given(steps=STEPS)
def test_nobody_is_answered_with_anothers_memory(client_for, steps):
    integration = uuid.uuid4().hex
    api = client_for(integration=integration)
    scopes, written = dict.fromkeys(AGENTS, "person"), {}
    for n, (agent, scope, user, project) in enumerate(steps):
        scopes[agent] = scope or scopes[agent]
        api.configure(agent, scope=scopes[agent])
        body = {"user": user, "project": project, "turns": chat(f"I live in Town{n}x.", "Noted.")}
        ok(api.post(f"../{agent}/threads/t{n}/turns", json=body), 201)
        written[f"Town{n}x"] = (
            bucket_of(scopes[agent], agent, user, project, n),
            agent,
            user,
            project,
        )
    api.wait_for_facts()

    for user in {user for _, _, user, _ in steps if user}:
        for pin in (None, PROJECTS[0]):
            reader = client_for(integration=integration, user=user, project=pin)
            for agent in {agent for agent, *_ in steps}:
                current = bucket_of(scopes[agent], agent, user, pin, None)
                is_shared = current[0] == "project" or (current[0] != "person" and not pin)
                own = {
                    town
                    for town, (bucket, by, who, project) in written.items()
                    if (by, who) == (agent, user)
                    and (project == pin if pin else bucket[0] != "project")
                }
                shared = {
                    town
                    for town, (bucket, *_) in written.items()
                    if is_shared and bucket == current
                }
                facts = reader.items(f"../{agent}/facts", status="all")
                assert {fact["value"] for fact in facts} == own | shared
                for fact in facts:
                    assert fact["user"] == user or fact["sources"] == []
                    if fact["superseded_by"]:
                        later = (f for f in facts if f["id"] == fact["superseded_by"])
                        assert all(f["user"] == fact["user"] for f in later)
                hits = ok(reader.post(f"../{agent}/search", json={"query": "live", "limit": 100}))[
                    "hits"
                ]
                assert {hit["user"] for hit in hits} <= {user}

                # Recall reads the present scope's bucket and the private one, with any key.
                for client in (reader, api):
                    asked = {"query": "live", "user": user, "project": pin}
                    hits = ok(client.post(f"../{agent}/recall", json=asked))["hits"]
                    for hit in (hit for hit in hits if "Town" in hit["text"]):
                        bucket, by, who, _ = written[re.search(r"Town\dx", hit["text"])[0]]
                        if hit["kind"] != "turn":
                            assert bucket in (current, ("person", agent, user))
                        else:
                            assert (by, who) == (agent, user)

                in_bucket = api.items(
                    f"../{agent}/facts",
                    status="all",
                    user=user,
                    **({"project": pin} if pin else {}),
                )
                assert {f["value"] for f in in_bucket} == {
                    town for town, (b, *_) in written.items() if b == current
                }


def test_a_key_pinned_to_an_agent_reads_but_cannot_remove_what_another_agent_shared(
    api, client_for
):
    for agent in ("helper", "other"):
        api.configure(agent, scope="integration")
    fact = api.remember("The office is in Leeds.", thread="t")
    other = client_for(agent="other")
    assert [(f["id"], f["sources"]) for f in other.items("../other/facts")] == [(fact["id"], [])]
    assert_problem(other.delete(f"../other/facts/{fact['id']}"), 404)
