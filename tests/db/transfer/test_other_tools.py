import base64
import gzip
import json

import pytest
from django.core.management import CommandError

from tests.db.transfer.samples import lines, reasons, transcripts
from tests.histories import CODEX, LETTA
from tests.support import ok, tables_holding


def node(parent, role, text, second, recipient="all", kind="text"):
    message = {
        "author": {"role": role},
        "create_time": 1772357400 + second,
        "recipient": recipient,
        "content": {"content_type": kind, "parts": [text]},
    }
    return {"parent": parent, "message": message}


TREE = {
    "root": {"parent": None, "message": None},
    "q": node("root", "user", "Will it rain?", 0),
    "dropped": node("q", "assistant", "No idea.", 1),
    "thought": node("q", "assistant", "I should look.", 2, kind="thoughts"),
    "call": node("thought", "assistant", "search('rain')", 3, recipient="web"),
    "result": node("call", "tool", "80%", 4),
    "a": node("result", "assistant", "Probably. \ue200cite\ue202turn0search1\ue201", 5),
}


def chatgpt(leaf, key="c"):
    return json.dumps([{"id": key, "title": "Rain", "mapping": TREE, "current_node": leaf}])


def test_a_chatgpt_zip_gives_the_branch_in_view(load, api):
    export = {
        "conversations-000.json": chatgpt("a"),
        "conversations-001.json": chatgpt(None, "d"),
        "user.json": "{}",
        "chat.html": "<html>",
    }
    assert "(ChatGPT export)" in load(export, "--user=mei", zipped=True)
    assert transcripts(api) == {key: ["Will it rain?", "Probably."] for key in "cd"}
    assert [turn["at"][11:] for turn in api.turns("c")] == ["09:30:00Z", "09:30:05Z"]
    assert ok(api.get("threads/c"))["title"] == "Rain"
    assert "search('rain')" in api.get_memory("c").text
    assert "Stored nothing" in load(export, "--user=mei", zipped=True)


def test_an_answer_regenerated_since_the_last_export_is_added(load, api):
    load(chatgpt("dropped"))
    load(chatgpt("a"))
    assert "Stored nothing" in load(chatgpt("dropped"))
    assert transcripts(api) == {"c": ["Will it rain?", "No idea.", "Probably."]}


def claude(key, account):
    said = [
        ("1", "0", "human", {"text": "Hello", "attachments": [{"file_name": "a.pdf"}]}),
        ("2", "1", "assistant", {"text": "Abandoned"}),
        ("3", "1", "assistant", {"content": [{"text": "<antThinking>Hm</antThinking> Hi"}]}),
    ]
    messages = [
        {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, **rest}
        | {"created_at": f"2025-05-0{uuid}T10:00:00.000000Z"}
        for uuid, parent, sender, rest in said
    ]
    return {"uuid": key, "name": "", "account": {"uuid": account}, "chat_messages": messages}


def test_a_claude_export_never_makes_two_accounts_one_person(load, api):
    export = {"data/conversations.json": json.dumps([claude("a", "x"), claude("b", "y")])}
    with pytest.raises(CommandError, match="record 2: it is another account's"):
        load(export, "--user=mei", "--dry-run")
    load(export)
    assert transcripts(api) == {key: ["Hello", "Hi"] for key in "ab"}
    assert {t["user"] for t in api.items("threads")} == {"x", "y"}
    assert api.turns("a")[1]["at"] == "2025-05-03T10:00:00Z"


def sharegpt(*conversations):
    senders = ("human", "function_call", "observation", "gpt", "human")
    return json.dumps(
        [
            {
                "conversations": [
                    {"from": s, "value": v} for s, v in zip(senders, each, strict=False)
                ]
            }
            for each in conversations
        ]
    )


def test_conversations_without_ids_are_recognised_when_they_grow(load, api):
    short = ["Time?", '{"name": "clock", "arguments": {}}', "9", "Nine."]
    other = ["Time?", "{}", "nine", "Nine."]
    load(gzip.compress(sharegpt(short, other).encode()))
    assert "Stored 1 turn" in load(sharegpt([*short, "Thanks"], other))
    assert "Stored nothing" in load(sharegpt(short, other))
    assert sorted(transcripts(api).values()) == [["Time?", "Nine."], ["Time?", "Nine.", "Thanks"]]


@pytest.mark.parametrize(
    "document",
    [
        {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "createdAt": "2026-03-01"},
        {"channel_values": {"messages": [{"type": "human", "content": "Hi", "at": "2026-03-01"}]}},
        [{"role": "user", "createdAt": "2026-03-01", "parts": [{"type": "text", "text": "Hi"}]}],
        [
            {
                "kind": "request",
                "parts": [{"part_kind": "user-prompt", "content": "Hi", "timestamp": "2026-03-01"}],
            }
        ],
    ],
    ids=["gemini", "langgraph", "vercel", "pydantic-ai"],
)
def test_a_frameworks_messages_keep_their_times(load, api, document):
    load(json.dumps(document))
    (turn,) = api.turns(api.items("threads")[0]["thread"])
    assert (turn["text"], turn["at"]) == ("Hi", "2026-03-01T00:00:00Z")


def mem0(*memories):
    listed = [{"id": n, "user_id": "mei", "memory": text, **at} for n, text, at in memories]
    return json.dumps({"results": listed})


def test_mem0s_memories_are_facts_with_a_history(load, api):
    january = {"created_at": "2025-01-10T06:30:00-08:00"}
    first = mem0((1, "Lives in Leeds", january), (2, "Keeps bees", january))
    load(first)
    load(mem0((1, "Lives in Bristol", january | {"updated_at": "2025-06-01"})))
    assert "Stored nothing" in load(first)
    facts = api.items("facts", user="mei", status="all")
    assert sorted((f["text"], f["status"], f["valid_from"]) for f in facts) == [
        ("Keeps bees", "current", "2025-01-10T14:30:00Z"),
        ("Lives in Bristol", "current", "2025-06-01T00:00:00Z"),
        ("Lives in Leeds", "superseded", "2025-01-10T14:30:00Z"),
    ]
    ok(api.delete(f"facts/{facts[0]['id']}"))
    assert "1 fact forgotten" in load(first)
    assert api.facts(status="all") == ["Keeps bees"]


def test_mem0s_dead_memories_do_not_come_back(load, api):
    made = {"created_at": "2025-01-10T00:00:00Z"}
    load(mem0((1, "Lives in Leeds", made)))
    later = mem0(
        (1, "Lives in Leeds", made | {"replaced_by": 2, "updated_at": "2025-06-01T00:00:00Z"}),
        (2, "Lives in Bristol", {"created_at": "2025-06-01T00:00:00Z"}),
        (3, "Is on a trial", made | {"expiration_date": "31/01/2025"}),
        (4, "Has a permit", made | {"expiration_date": "2099-01-31"}),
        (5, "Likes tea", made | {"lifecycle_state": "merged"}),
    )
    load(later)
    assert "Stored nothing" in load(later)
    load(mem0((1, "Lives in Leeds", made)))
    facts = api.items("facts", user="mei", status="all")
    assert sorted((f["text"], f["status"], (f["valid_to"] or "")[:16]) for f in facts) == [
        ("Has a permit", "current", "2099-01-31T23:59"),
        ("Is on a trial", "ended", "2025-01-31T23:59"),
        ("Likes tea", "ended", "2025-01-10T00:00"),
        ("Lives in Bristol", "current", ""),
        ("Lives in Leeds", "ended", "2025-06-01T00:00"),
    ]


def test_lettas_blocks_are_core_memory_and_its_context_is_working_memory(load, api):
    assert "Name them with --user" in load(json.dumps(LETTA))
    (thread,) = transcripts(api)
    assert "I row." not in api.get_memory(thread).text
    assert "Since May." in api.get_memory(thread).text
    assert ok(api.get("core"))["sections"] == {"persona": "I am Oar."}
    load(json.dumps(LETTA), "--user=mei")
    assert ok(api.get("core?user=mei"))["sections"] == {"human": "Rows."}


def test_a_session_that_was_rewound_since_adds_only_its_new_turns(load, api):
    load(lines(CODEX[:-3]))
    load(lines(CODEX))
    assert transcripts(api) == {"x1": ["I row.", "Since when?", "Oops", "Since May."]}


PAYLOAD = b'{"v": 1, "tokens": 9, "messages": [{"Role": "user", "Text": "Hello"}]}'
OCTO = {
    "threads/mei%2F1/thread.json": json.dumps({"userId": "mei@x", "title": "First"}),
    "threads/mei%2F1/turns.jsonl": lines(
        [
            {
                "seq": 1,
                "role": "user",
                "text": "Hello",
                "attrs": {"unanswered": True},
                "createdAt": "2025-02-01T08:00:00.123456789Z",
            }
        ]
    ),
    "threads/mei%2F1/working.json": json.dumps(
        {
            "version": 7,
            "iteration": 3,
            "payload": base64.b64encode(PAYLOAD).decode(),
            "updatedAt": "2025-02-01T08:00:01Z",
        }
    ),
    "threads/mei%2F1/.tmp-41": "{",
    "users/mei%40x.json": json.dumps(
        {"items": {"city": {"value": "Leeds", "updatedAt": "2025-02-02"}}}
    ),
}


def test_an_octo_folder_comes_in_whole(load, api):
    folder = {f"agent-memory/bot/{name}": text for name, text in OCTO.items()}
    load(folder)
    assert "Stored nothing" in load(folder, zipped=True)
    (turn,) = api.turns("mei/1")
    assert (turn["text"], turn["unanswered"], turn["at"][:19]) == (
        "Hello",
        True,
        "2025-02-01T08:00:00",
    )
    memory = api.get_memory("mei/1")
    assert (memory.content, memory.headers["ETag"], memory.headers["X-Iteration"]) == (
        PAYLOAD,
        '"7"',
        "3",
    )
    assert [
        (f["name"], f["text"]) for f in api.items("facts", user="mei@x", as_of="2025-02-03")
    ] == [("city", "Leeds")]


def test_several_agents_keep_their_names_and_a_torn_line_is_reported(load, api):
    folder = {f"{agent}/{name}": text for agent in ("one", "two") for name, text in OCTO.items()}
    folder["two/threads/mei%2F1/turns.jsonl"] += '{"seq": 2, "ro'
    with pytest.raises(CommandError) as refusal:
        load(folder)
    assert [each[:46] for each in reasons(refusal)] == [
        "two/threads/mei%2F1/turns.jsonl, line 2: not v"
    ]
    assert {a["agent"]: a["thread_count"] for a in api.items("../../agents")} == {
        "one": 1,
        "two": 1,
    }


@pytest.mark.parametrize(
    "names",
    [
        ("system.md", "user.md", "memory/core.md", "memory/daily/2025-04-01.md"),
        ("cow/AGENT.md", "cow/USER.md", "cow/MEMORY.md", "cow/memory/2025-04-01.md"),
    ],
)
def test_a_workspace_is_core_memory_and_daily_notes(load, api, integration, names):
    note = f"- Planted beans\n- Keeps {integration} bees"
    texts = ["Be kind.", "Mei, a gardener.", "Prefers tea. " * 400, note]
    folder = dict(zip(names, texts, strict=True))
    assert "core_max_tokens is raised" in load(folder, "--user=mei")
    assert "Stored nothing" in load(folder, "--user=mei")
    assert list(ok(api.get("core"))["sections"].values()) == ["Be kind."]
    assert ok(api.get("core?user=mei"))["sections"] == {
        "profile": texts[1],
        "memory": texts[2].strip(),
    }

    api.say("t", "Tomatoes arrive on Friday, in 12 boxes.", at="2025-04-01T10:00:00Z")
    ok(api.delete("threads/t"))
    assert [(d["date"], d["text"]) for d in api.items("digests")] == [("2025-04-01", note)]
    ok(api.delete(f"facts/{api.remember(f'Keeps {integration} bees', user='mei')['id']}"))
    load(folder, "--user=mei")
    assert tables_holding(f"{integration} bees") == set()
    assert api.found("beans") == ["- Planted beans"]


def test_a_persons_files_need_a_person(load):
    with pytest.raises(CommandError, match=r"user\.md: it names no person.*--user"):
        load({"user.md": "Mei"})


@pytest.mark.parametrize(
    ("files", "mention"),
    [
        ({"../out.json": "[]"}, "leads out of it"),
        ({"a.json": b" " * 129 * 2**20}, "unpacks to more than 128 MiB"),
        ({"[Content_Types].xml": ""}, "Save it as CSV"),
        ({"photo.png": ""}, "Nothing here can be imported"),
    ],
    ids=["escapes", "swells", "spreadsheet", "pictures"],
)
def test_a_zip_that_is_unfit_is_refused(load, files, mention):
    with pytest.raises(CommandError, match=mention):
        load(files, zipped=True)


@pytest.mark.parametrize("shape", ["[{}]", '{{"title": "All", "data": [{}], "count": 1}}'])
def test_a_list_on_one_line_is_read_a_record_at_a_time(load, save, shape):
    messages = [{"role": "user", "content": "Hi"}, {"role": "tool", "content": "x" * 500_000}]
    path = save(
        shape.format(",".join(json.dumps({"id": n, "messages": messages}) for n in range(60)))
    )
    assert "Would store 60 new conversations" in load(path, "--dry-run")
