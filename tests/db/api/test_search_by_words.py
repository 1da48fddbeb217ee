"""Search with no embedding model."""

import pytest

from tests.support import chat


@pytest.fixture
def words_only(api, settings):
    settings.MEMORY_EMBEDDING_MODEL = "off"
    api.configure(long_term=False)
    filler = [f"The order number {n} was shipped in a parcel." for n in range(20)]
    samples = [
        "Zoë flew to MÁLAGA",
        "Straße in Łódź",
        "我想退掉这顶帐篷",
        "東京でラーメンを食べた",
        "Привет, Алёна",
    ]
    api.append(
        "t", chat(*filler, *samples, "A zeppelin went by", "Running late", "ops@example.com")
    )
    return api


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("zoe malaga", "Zoë flew to MÁLAGA"),
        ("STRASSE lodz", "Straße in Łódź"),
        ("帐篷", "我想退掉这顶帐篷"),
        ("ラーメン", "東京でラーメンを食べた"),
        ("алена", "Привет, Алёна"),
        ("runs", "Running late"),
        ("zepp", "A zeppelin went by"),
        ("ops@example.com", "ops@example.com"),
        ("shipped zeppelin", "A zeppelin went by"),  # the rare word decides
    ],
)
def test_words_alone_find_a_turn_as_soon_as_it_is_acknowledged(words_only, typed, found):
    results = words_only.search(typed)
    assert (results["mode"], results["hits"][0]["text"]) == ("words", found)


def test_the_end_of_a_one_mebibyte_turn_is_found(words_only):
    words_only.append("big", chat(" ".join(f"w{n:07}" for n in range(116_000)) + " quagga"))
    assert [hit["thread"] for hit in words_only.search("quagga")["hits"]] == ["big"]


def test_in_a_large_scope_filters_shorten_nothing_and_every_habit_holds(words_only):
    for n in range(4):
        noise = chat(*["llama llama"] * 760, at="2026-01-01")
        words_only.append(f"herd{n}", noise, user="herder")
    few = [f"In a much longer sentence, number {n}, a llama turns up only once." for n in range(24)]
    words_only.append("few", chat(*few, at="2020-01-01"), user="herder")
    turns = chat("About Kowalczyk's ORD-1182.", "Which llama do you ride?", "Bertha")
    words_only.append("one", turns, user="herder")
    for scope in ({}, {"user": "herder"}):
        old = words_only.found("llama", until="2020-12-31", role="user", limit=50, **scope)
        assert sorted(old) == sorted(few[::2])
        for typed in ("llama llama ord-1182", "Kowalczik"):
            assert words_only.found(typed, **scope)[0] == turns[0]["text"]
        assert "Bertha" in words_only.found("which llama do I ride", limit=3, **scope)
        assert words_only.found("a llama in January 2020", **scope)[0] in few
