"""An agent with more passages than are scanned: sampled, and searched through its indexes."""

from benchmarks.scale.__main__ import Site


def test_a_large_agent_is_searched_nearly_as_an_exact_scan_would(new_install):
    site = Site(new_install.migrated(), 22_000)
    assert site.share_of_exact(questions=12) >= 0.85
    with new_install.database() as database:
        assert database.execute("SELECT FROM pg_indexes WHERE indexdef ~ 'hnsw'").rowcount == 1
        rare = "SELECT substring(text FROM 'ref\\d+') FROM agent_turns WHERE text ~ 'ref\\d{6}'"
        ((code,),) = database.execute(
            f"{rare} AND thread_id = (SELECT id FROM agent_threads WHERE key = 'long') LIMIT 1"
        ).fetchall()

    def hits(query, **filters):
        return site.run.call("POST", "search", json={"query": query, **filters})["hits"]

    assert code in hits(f"what was said about {code}")[0]["text"]
    # A filter that few pass must not shorten the results.
    facts = hits("where do I live now?", kinds=["fact"], limit=20)
    assert [hit["kind"] for hit in facts] == ["fact"] * 20
    # A rare word counts for its conversation, though nearly every candidate has it.
    (best,) = hits("what about the dehumidifier?", without=["meaning"], explain=True, limit=1)
    assert best["signals"]["thread"] > 0.5
    assert hits("xqzvt plorb") == []
