"""Conversations that are not in English."""

import pytest

from agents_memory.search.embedders import MULTILINGUAL_MODEL
from tests.browsing import signed_in_client
from tests.support import chat

GERMAN = ["Ich wohne seit drei Jahren in Kiel.", "Kannst du mir bitte bei der Steuer helfen?"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("дача", "В субботу мы поедем на дачу"),
        ("Haus", "Wir haben uns gestern zwei Häuser angesehen"),
        ("cheval", "Nous avons deux chevaux à la ferme"),
        ("¿dónde compraste eso?", "Ayer compramos una mesa para la cocina"),
        ("σκύλος", "Πήγα βόλτα με τον σκύλο"),
    ],
)
def test_words_are_found_by_their_stems(api, settings, undistilled, typed, said):
    settings.MEMORY_EMBEDDING_MODEL = "off"
    api.append("t", chat(said, "The weather is fine."))
    assert api.found(typed) == [said]


def test_the_console_names_the_setting_for_a_language_that_is_not_read(
    api, site, operator, url, settings
):
    browser = signed_in_client(site, operator().username)
    api.append("english", chat("ok thx", "Noted.", "Where is my parcel, please?"), user="ann")
    assert "does not read" not in browser.get(url("facts/")).text
    for key, text in enumerate(GERMAN):
        api.append(str(key), chat(text), user="mei")
    for page in (browser.get(url("facts/")).text, browser.get(url("settings/")).text):
        assert "are in German" in page
        assert f"MEMORY_EMBEDDING_MODEL={MULTILINGUAL_MODEL}" in page
    assert "does not read" not in browser.get(url("facts/?person=ann")).text
    settings.MEMORY_EMBEDDING_MODEL = MULTILINGUAL_MODEL
    assert "does not read" not in browser.get(url("facts/")).text


def test_a_language_is_noticed_when_it_comes_late_in_a_conversation(api, site, operator, url):
    api.append("t", chat(*["ok", "Noted."] * 20), user="mei")
    for text in GERMAN:
        api.append("t", chat(text, "Noted."))
    assert "are in German" in signed_in_client(site, operator().username).get(url("facts/")).text
