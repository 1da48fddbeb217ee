"""An agent with more passages than are scanned: sampled, and searched through its indexes."""

import pytest

from agents_memory.common.sql import rows
from agents_memory.search import candidates, snapshots, statistics, vector_index
from agents_memory.search.embedders import DEFAULT_MODEL
from benchmarks.scale.__main__ import QUESTIONS
from benchmarks.scale.generate import AGENT, SMALL_AGENT, DataSet, fill
from tests.support import ok

TURNS, MOST_SCANNED = 6000, 2000


@pytest.fixture
def large_agent(api, database_url, monkeypatch):
    for module in (candidates, statistics, vector_index):
        monkeypatch.setattr(module, "MOST_SCANNED", MOST_SCANNED)
    monkeypatch.setattr(snapshots, "MOST_KEPT", MOST_SCANNED)
    monkeypatch.setattr(statistics, "SAMPLED_TEXTS", MOST_SCANNED)
    for agent in (AGENT, SMALL_AGENT):
        api.configure(agent)
    fill(database_url, DataSet(TURNS), share_of_sentences=1 / 4)
    vector_index.build_indexes(DEFAULT_MODEL)
    assert len(rows("SELECT 1 FROM pg_indexes WHERE indexdef ~ 'hnsw'")) == 1
    yield
    vector_index.drop_indexes()


@pytest.mark.usefixtures("large_agent")
def test_a_large_agent_is_searched_nearly_as_an_exact_scan_would(api):
    def hits(query, **filters):
        return ok(api.post(f"../{AGENT}/search", json={"query": query, **filters}))["hits"]

    def top_ten(**filters):
        found = ((query, hit) for query in QUESTIONS[-8:] for hit in hits(query, **filters))
        return {(query, hit["thread"], hit["seq"], hit["fact_id"]) for query, hit in found}

    exact = top_ten(exact=True)
    assert len(exact & top_ten()) >= 0.85 * len(exact) > 0

    rare = r"SELECT substring(text FROM 'ref\d+') FROM agent_turns WHERE text ~ 'ref\d{6}'"
    ((code,),) = rows(
        f"{rare} AND thread_id = (SELECT id FROM agent_threads WHERE key = 'long') LIMIT 1"
    )
    assert code in hits(f"what was said about {code}")[0]["text"]
    # A filter that few pass must not shorten the results.
    facts = hits("where do I live now?", kinds=["fact"], limit=20)
    assert [hit["kind"] for hit in facts] == ["fact"] * 20
    # A rare word counts for its conversation, though nearly every candidate has it.
    counted = "SELECT word FROM ts_stat('SELECT terms FROM search_passages')"
    ((word,),) = rows(f"{counted} WHERE word ~ '^[a-z]{{9}}$' AND ndoc = 8 ORDER BY 1 LIMIT 1")
    (best,) = hits(f"what about the {word}?", without=["meaning"], explain=True, limit=1)
    assert best["signals"]["thread"] > 0.5
    assert hits("xqzvt plorb") == []
