import json

import pytest
from django.core.management import CommandError

from tests.db.site import run_command
from tests.db.transfer.samples import lines, transcripts
from tests.support import chat, ok

MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Is the café open?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "hours"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "9-17"},
    {"role": "assistant", "content": "Until five – it’s busy."},
]
SAID = ["Is the café open?", "Until five – it’s busy."]
RECORDS = [{"id": key, "user": "mei", "messages": MESSAGES} for key in ("a", "b")]


def test_the_command_shows_progress_and_says_what_it_stored(integration, api, tmp_path, capsys):
    path = tmp_path / "my chats.jsonl"
    path.write_text(lines(RECORDS))
    printed = run_command("import", path, "--integration", integration, "--agent", "helper")
    assert "100%" in capsys.readouterr().err
    assert printed.splitlines() == [
        "Read 2 conversations, 10 messages (chat messages).",
        "Stored 2 new conversations, 4 turns, 2 working-memory checkpoints.",
        "Skipped 6 system, tool or empty messages (not turns).",
        "Some conversations give no time, so they are dated by the import.",
    ]
    assert api.get_memory("a").json() == MESSAGES
    assert ok(api.get("threads/a"))["user"] == "mei"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"conversations": RECORDS}, indent=2),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
        ("\n" + lines(RECORDS)).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lines(RECORDS).encode("utf-16"),
        lines(RECORDS).encode("cp1252"),
        lines(RECORDS)
        .replace('"role": "user"', '"Role": "USER"')
        .replace('"id": "a"', '"ID": "a"'),
    ],
    ids=[
        "array",
        "indented",
        "wrapped",
        "jq",
        "one-a-line",
        "bom-crlf",
        "utf-16",
        "cp1252",
        "case",
    ],
)
def test_other_ways_to_save_the_file_give_the_same_result(load, api, content):
    load(content)
    assert transcripts(api) == {"a": SAID, "b": SAID}


@pytest.mark.parametrize(
    "content", [json.dumps(MESSAGES), json.dumps({"messages": MESSAGES}), lines(MESSAGES)]
)
def test_a_conversation_with_no_id_is_recognised_again(load, api, content):
    load(content, "--user=ann")
    load(content, "--user=ann")
    assert list(transcripts(api).values()) == [SAID]
    assert len(api.items("threads", user="ann")) == 1


def test_importing_again_adds_nothing_and_a_grown_file_adds_the_rest(load, api):
    load(lines(RECORDS))
    before = api.items("threads"), api.get_memory("a").headers["ETag"]
    assert "Stored nothing" in load(lines(RECORDS))
    assert (api.items("threads"), api.get_memory("a").headers["ETag"]) == before

    grown = [*MESSAGES, {"role": "user", "content": SAID[0]}]
    load(lines([{"id": "a", "messages": grown}]))
    load(lines(RECORDS))
    assert transcripts(api)["a"] == [*SAID, SAID[0]]
    assert api.get_memory("a").json() == grown


def test_it_never_replaces_an_agents_checkpoint_or_repeats_its_turns(load, api):
    api.append("a", chat(SAID[0]))
    ok(api.put_memory("a", content=b"the agent's own"))
    assert "its own checkpoint" in load(lines(RECORDS))
    assert api.get_memory("a").content == b"the agent's own"
    assert transcripts(api)["a"] == SAID


def test_it_skips_an_erased_thread(load, api):
    load(lines(RECORDS))
    ok(api.delete("threads/a"))
    assert "1 conversation erased earlier" in load(lines(RECORDS))
    assert list(transcripts(api)) == ["b"]


def test_times_in_the_file_are_kept(load, api):
    messages = [MESSAGES[1], {**MESSAGES[4], "timestamp": 1772357400}]
    load(json.dumps({"id": 7, "created_at": "2026-03-01T09:29:00Z", "messages": messages}))
    assert [turn["at"] for turn in api.turns("7")] == [
        "2026-03-01T09:29:00Z",
        "2026-03-01T09:30:00Z",
    ]


def test_a_dry_run_stores_nothing(load, api):
    assert "Would store 2 new conversations, 4 turns" in load(lines(RECORDS), "--dry-run")
    assert api.items("../../agents") == []


def test_bad_records_are_named_and_the_rest_go_in(load, api):
    clash = {"id": "a", "messages": chat("Something else")}
    wizard = {"id": "c", "messages": [*MESSAGES, {"role": "wizard", "content": "x"}]}
    with pytest.raises(CommandError) as refusal:
        load('{"id": "cut off\n' + lines([RECORDS[0], {"id": "empty"}, clash, wizard, RECORDS[1]]))
    _, *reasons = str(refusal.value).splitlines()
    expected = [
        "line 1: not valid JSON",
        "line 3: no messages",
        "line 4: a thread with",
        "line 5: messages[5].role",
    ]
    assert [
        reason.strip()[: len(start)] for reason, start in zip(reasons, expected, strict=True)
    ] == expected
    assert transcripts(api) == {"a": SAID, "b": SAID}


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        ("", "empty"),
        ("[]", "no messages"),
        ('["ModelRequest(parts=[])"]', "no messages in a known format"),
        ("name,price\ntea,3\n", "no header row that names a role"),
        (json.dumps(RECORDS[0], indent=1)[:-30], "not valid JSON at line"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00", "zip is damaged"),
    ],
    ids=range(6),
)
def test_a_file_in_no_known_format_is_refused(load, api, content, mention):
    with pytest.raises(CommandError, match=mention):
        load(content)
    assert api.items("threads") == []


def test_a_damaged_record_in_a_list_costs_no_other(load, api):
    listed = json.dumps([RECORDS[0], {"id": "X"}, RECORDS[1], RECORDS[1]], indent=1)
    with pytest.raises(CommandError, match=r"(?s)record 2: not valid JSON at line \d.*cut off"):
        load(listed.replace('"X"', "X")[:-30])
    assert transcripts(api) == {"a": SAID, "b": SAID}


def test_a_compaction_summary_is_not_a_turn(load, api):
    said = ["Summary of earlier conversation: Mei lives in Oslo.", "Thanks"]
    load(json.dumps({"id": "a", "v": 1, "messages": [{"Role": "user", "Text": t} for t in said]}))
    assert transcripts(api) == {"a": ["Thanks"]}


def row(role, content, **fields):
    return {"role": role, "content": content, **fields}


@pytest.mark.parametrize("write", [lines, json.dumps, lambda rows: json.dumps({"messages": rows})])
@pytest.mark.parametrize("key", ["conversation_id", "threadId", "session_id"])
def test_single_messages_are_grouped_by_their_conversation(load, api, write, key):
    rows = [
        row("system", "Be brief."),
        row("user", "a1", id="m1", user_id="mei", **{key: "a"}),
        row("user", "b1", id="m2", user_id=7, **{key: 2}),
        row("assistant", "b2"),
        row("assistant", "a2", user_id="bot", **{key: "a"}),
    ]
    load(write(rows))
    load(write(rows))
    assert transcripts(api) == {"a": ["a1", "a2"], "2": ["b1", "b2"]}
    assert {t["thread"]: t["user"] for t in api.items("threads")} == {"a": "mei", "2": "7"}


def test_messages_with_no_conversation_are_grouped_by_person(load, api):
    rows = [
        row("user", "m1", user_id="mei"),
        row("user", "a1", user_id="ann"),
        row("assistant", "a2"),
        row("assistant", "m2", user_id="mei"),
    ]
    load(lines(rows))
    said = transcripts(api)
    assert {t["user"]: said[t["thread"]] for t in api.items("threads")} == {
        "mei": ["m1", "m2"],
        "ann": ["a1", "a2"],
    }


def test_a_conversation_of_several_people_is_refused(load, api):
    rows = [row("user", "hi", user_id=user, thread_id=key) for key, user in ("am", "an", "bm")]
    with pytest.raises(CommandError, match="conversation 'a': its messages name several people"):
        load(lines(rows))
    assert list(transcripts(api)) == ["b"]


LATE = [row("user", "hi"), row("assistant", "hello", timestamp="noon")]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (json.dumps({"id": "a", "messages": LATE}), "messages[1].timestamp: must be"),
        (lines(LATE), "line 2: timestamp: must be"),
        (json.dumps({"createdAt": "noon", "messages": MESSAGES}), "line 1: createdAt: must be"),
        (json.dumps([LATE[0], 3]), "messages[1]: must be an object"),
    ],
)
def test_a_bad_field_is_named_as_the_file_has_it(load, content, named):
    with pytest.raises(CommandError) as refusal:
        load(content)
    assert named in str(refusal.value)
