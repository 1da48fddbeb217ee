import pytest

from tests.support import assert_problem, chat, ok

WEB = {"channel": "web", "tier": 2, "tags": ["vip", "new"], "device": {"os": "iOS 17"}}


@pytest.fixture(autouse=True)
def said(api):
    api.append("web", chat("I keep bees in the garden.", "Lovely.", metadata=WEB), user="mei")
    api.append("app", chat("I'm allergic to wasps.", metadata={"channel": "app"}), user="mei")
    api.remember("Sells honey from the bees.", user="mei")
    api.wait_until_idle()


def test_search_finds_such_turns_and_the_facts_that_came_from_them(api):
    hits = api.search("bees wasps", metadata={"channel": "app"})["hits"]
    assert sorted((hit["kind"], hit["text"]) for hit in hits) == [
        ("fact", "I'm allergic to wasps."),
        ("turn", "I'm allergic to wasps."),
    ]
    assert api.found("bees", metadata={"channel": "web", "tier": 3}) == []
    assert api.found("bees", metadata={}) == api.found("bees")


@pytest.mark.parametrize("query", ["bees", "dinner", ""])
def test_recall_gives_nothing_else_whatever_the_query(api, query):
    prompt = api.recall(query, metadata={"device": {"os": "iOS 17"}})["prompt"]
    assert [word in prompt for word in ("garden", "allergic", "honey")] == [True, False, False]


@pytest.mark.parametrize(
    ("typed", "threads"),
    [
        ("channel=web", ["web"]),
        ('{"channel": "app"}', ["app"]),
        (" tier = 2, tags=vip ", ["web"]),
        ("device.os=iOS 17 channel=web", ["web"]),
        ("channel=web tier=NaN", []),
        ("", ["app", "web"]),
    ],
)
def test_the_list_takes_pairs_or_json(api, typed, threads):
    assert [each["thread"] for each in api.items("threads", metadata=typed)] == threads


def test_a_filter_that_cannot_be_read_is_refused(api):
    for typed in ("web", "channel=", "{channel: web}"):
        assert_problem(api.get("threads", params={"metadata": typed}), 422, "channel=web")
    assert_problem(api.post("search", json={"query": "a", "metadata": "web"}), 422, "JSON object")
    assert ok(api.post("recall", json={"metadata": None}))["hits"] == []
