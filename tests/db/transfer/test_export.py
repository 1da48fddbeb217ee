import json

import pytest
from django.core.management import CommandError

from tests.db.site import run_command
from tests.db.transfer.samples import transcripts
from tests.support import chat, ok


@pytest.fixture
def export(integration, tmp_path):
    def run(name, *flags, of=integration):
        run_command("export", tmp_path / name, "--integration", of, *flags)
        return tmp_path / name

    return run


@pytest.fixture
def memory(api):
    """Something of every kind, under two scopes."""
    api.configure(strategy="neuralyzer", threshold_interactions=2, keep_interactions=1)
    api.say("old", "I live in Leeds. I am allergic to peanuts.", at="2026-01-05T10:00:00Z")
    api.say("new", "I moved to Bristol.", at="2026-02-05T10:00:00Z", project="move")
    long = [f"Invoice {n} comes to {n}0 euros.\u2028" for n in range(1, 9)]
    turns = [
        turn | {"id": n} for n, turn in enumerate(chat(*long, speaker="Ann", metadata={"k": 1}))
    ]
    api.append("a/long", turns, user="ann", title="Bills")
    api.append("nobody", chat("My name is Kim.", unanswered=True))
    for _ in range(2):
        ok(api.put_memory("old", content=b"\xff\x00", headers={"X-Tokens": "12"}))
    for plan in ("free", "pro"):
        api.remember(plan, name="plan", user="mei")
        ok(api.put("core?user=mei", json={"sections": {"profile": f"On {plan}", "a": "b"}}))
    ok(api.put("core", json={"sections": {"persona": "Kind"}}))
    by_text = {fact["text"]: fact["id"] for fact in api.items("facts", user="mei")}
    ok(api.put(f"facts/{by_text['pro']}/pin"))
    ok(api.delete(f"facts/{next(id for text, id in by_text.items() if 'peanuts' in text)}"))
    api.configure(scope="agent")
    api.say("shared", "I work at Acme.", user="ann")
    ok(api.post("../other/threads/old/turns", json={"user": "mei", "turns": chat("Hi", "Yo")}), 201)
    api.wait_until_idle()


def state(api):
    def without_ids(items):
        own = ("id", "bucket", "superseded_by", "fact_id")
        plain = (
            {k: without_ids(v) if k == "sources" else v for k, v in item.items() if k not in own}
            for item in items
        )
        return sorted(plain, key=str)

    threads, saved = api.items("threads"), api.get_memory("old")
    return {
        "agents": api.items("../../agents"),
        "settings": ok(api.get("settings")),
        "threads": threads,
        "turns": [api.turns(each["thread"]) for each in threads],
        "context": api.context("a/long"),
        "memory": (saved.content, saved.headers["ETag"], saved.headers["X-Tokens"]),
        **{name: without_ids(api.items(name)) for name in ("buckets", "digests")},
        "facts": without_ids(api.items("facts", status="all")),
        "core": api.recall("plan")["core"],
        "recalled": [api.recall(query)["prompt"] for query in ("peanuts", "Where do I live?")],
    }


def test_an_archive_imports_to_the_same_state(api, client_for, integration, memory, export, load):
    archive, copy = export("archive"), client_for(integration=f"{integration}-2")
    preview = load(archive, "--dry-run", into=f"{integration}-2")
    assert copy.items("../../agents") == []
    assert load(archive, into=f"{integration}-2") == preview.replace("Would store", "Stored")
    copy.wait_until_idle()
    assert state(copy) == state(api)
    assert "peanuts" not in copy.recall("peanuts")["prompt"]
    assert "Stored nothing" in load(archive, into=f"{integration}-2")

    # An old archive brings back nothing that was removed since.
    ok(api.delete("users/ann"))
    moved = next(fact for fact in api.items("facts") if "Bristol" in fact["text"])
    ok(api.delete(f"facts/{moved['id']}"))
    facts = api.facts(status="all")
    assert "Stored nothing" in load(archive)
    assert api.facts(status="all") == facts

    theirs = export("mei", "--user=mei", of=f"{integration}-2")
    assert "Invoice" not in "".join(path.read_text() for path in theirs.iterdir())
    assert json.loads((theirs / "manifest.json").read_text())["lines"]["threads.jsonl"] == 3


def test_a_damaged_or_later_archive_says_so(api, integration, export, load):
    api.configure(long_term=False)
    for key in "abc":
        api.append(key, chat("Hi"))
    archive = export("archive")
    with pytest.raises(CommandError, match="not an empty folder"):
        export("archive")
    first, second, _ = (archive / "threads.jsonl").read_text().splitlines(keepends=True)
    (archive / "threads.jsonl").write_text(first.replace('"user"', '"wizard"') + second)
    with pytest.raises(CommandError, match=r"(?s)line 1: turns\.0\.role.*the manifest lists 3"):
        load(archive, into=f"{integration}-2")
    manifest = archive / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"version": 2', '"version": 3'))
    with pytest.raises(CommandError, match="later version"):
        load(archive)
    assert list(transcripts(api)) == ["c", "b", "a"]


def test_a_workspace_is_one_bucket_as_markdown(api, client_for, integration, export, load):
    api.say("t", "I live in Leeds.", at="2026-01-05T10:00:00Z")
    api.say("u", "I live in Oslo.", user="ann")
    ok(api.put("core", json={"sections": {"persona": "Kind"}}))
    ok(api.put("core?user=mei", json={"sections": {"profile": "Mei", "decisions": "Tea"}}))
    api.wait_until_idle()
    with pytest.raises(CommandError, match="--user"):
        export("none", "--format=workspace")
    folder = export("mei", "--format=workspace", "--user=mei")

    def files(folder):
        return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*.md")}

    assert files(folder) == {
        "system.md": "## persona\n\nKind\n",
        "user.md": "Mei\n",
        "memory/core.md": "## decisions\n\nTea\n\n## Facts\n\n- I live in Leeds.\n",
        "memory/daily/2026-01-05.md": "- User: I live in Leeds.\n",
    }
    load(folder, "--user=mei", into=f"{integration}-2")
    again = export("again", "--format=workspace", "--user=mei", of=f"{integration}-2")
    assert files(again) == files(folder)
