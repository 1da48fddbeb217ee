"""A start with no way to get the embedding model."""

from tests.browsing import signed_in_client
from tests.support import chat, free_port

PUPPY = "Our puppy chewed the sofa again."


def test_with_the_model_unavailable_it_starts_ranks_by_words_and_says_why(new_install, tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}"
    without_model = new_install.migrated().up(HF_HOME=str(tmp_path / "empty"), HF_ENDPOINT=nowhere)
    assert "could not be downloaded" in without_model.output
    assert "Traceback" not in without_model.output
    api = without_model.client(without_model.new_key("new"))
    api.append("t", chat(PUPPY), user="mei")
    recalled = api.recall("puppy")
    assert (recalled["degraded"], recalled["hits"][0]["text"]) == (True, PUPPY)
    assert (api.search("puppy")["mode"], api.found("puppy")) == ("words", [PUPPY])
    assert api.status()["pending"]["embedding"] == 1
    without_model.new_admin("ann")
    page = (
        signed_in_client(without_model, "ann")
        .get("/memory/new/helper/search/", params={"q": "puppy"})
        .text
    )
    assert "Ranked by words only" in page
    assert "could not be downloaded" in page
