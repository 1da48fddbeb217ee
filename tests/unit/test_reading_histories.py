"""Other tools' files give what was said, once, and nothing that the tool added."""

import csv
import io
import json
import zipfile
from datetime import date, time

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.common.own_words import own_words
from agents_memory.common.problems import Invalid, TooLarge
from agents_memory.messages import decode_document, decode_message
from agents_memory.transfer.reading.detect import detect
from agents_memory.transfer.reading.files import files_in_stream, zstd
from agents_memory.transfer.reading.records import (
    Conversation,
    ReadingState,
    Unreadable,
    WrittenFact,
)
from tests import histories
from tests.damaged_files import junk, nodes
from tests.histories import ASK, HISTORIES, MORE, REPLY, SAID


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return data.getvalue()


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def read(data, reading=None):
    with files_in_stream(lambda: io.BytesIO(data), len(data)) as files:
        return list(detect(files).records(reading or ReadingState()))


def conversation(data, reading=None):
    records = read(data, reading)
    assert [each for each in records if isinstance(each, Unreadable)] == []
    (found,) = [each for each in records if isinstance(each, Conversation)]
    return found


def turns(messages):
    return [(each.role, each.text) for each in map(decode_message, messages) if each.is_turn]


@pytest.mark.parametrize(("name", "values"), HISTORIES, ids=[name for name, _ in HISTORIES])
def test_every_history_gives_the_same_turns(name, values):
    reading = ReadingState()
    found = conversation(lines(values), reading)
    assert turns(found.messages) == SAID
    assert list(reading.formats) == [name]
    assert decode_document(found.context or found.messages)


@settings(max_examples=300, deadline=None)
@given(chance=st.randoms(use_true_random=True))
def test_a_damaged_history_is_read_as_records_or_as_problems(chance):
    values = json.loads(json.dumps(chance.choice(HISTORIES)[1]))
    for _ in range(chance.randint(1, 6)):
        if node := chance.choice(list(nodes(values))):
            keys = list(node) if isinstance(node, dict) else range(len(node))
            node[chance.choice(keys)] = junk(chance)
    assert all(record.place for record in read(lines(values)))


@pytest.mark.parametrize(
    "document",
    [histories.LETTA, histories.GEMINI_HEADER | {"messages": histories.GEMINI_MESSAGES}],
    ids=["letta", "gemini"],
)
def test_a_long_document_is_not_taken_for_a_plain_list(document):
    long = document | {"tools": "x" * 5_000_000}
    assert turns(conversation(lines([long])).messages) == SAID
    assert turns(conversation(lines([json.dumps(long)])).messages) == SAID


@pytest.mark.parametrize("name", ["CLAUDE_CODE", "CODEX", "GEMINI"])
def test_compaction_shortens_working_memory_and_not_the_transcript(name):
    context = json.dumps(conversation(lines(getattr(histories, name))).context)
    assert "They row." in context
    assert ASK not in context


def test_a_torn_line_costs_a_session_nothing_else():
    found, torn = read(lines(histories.CLAUDE_CODE) + b'{"parentUuid": "17", "ty')
    assert (turns(found.messages), found.envelope["title"]) == (SAID, "Rowing")
    assert "not valid JSON" in torn.problem


def test_claude_code_keeps_what_was_typed_meanwhile_and_a_forks_copy_goes_to_its_origin():
    origin = {"sessionId": "c0", "messageUuid": "old"}
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": MORE}
    first, fork = read(
        lines(
            [
                histories.claude_code("1", None, "user", ASK, forkedFrom=origin),
                histories.claude_code("2", "1", "attachment", None, attachment=queued),
            ]
        )
    )
    assert (first.envelope["id"], first.messages[0]["id"]) == ("c0", "old")
    assert (fork.envelope["id"], turns(fork.messages)) == ("c1", [("user", MORE)])


@pytest.mark.parametrize(
    "values",
    [
        [histories.codex("session_meta", source={"subagent": "review"}), *histories.CODEX],
        [histories.GEMINI_HEADER | {"kind": "subagent"}, *histories.GEMINI_MESSAGES],
    ],
    ids=["codex", "gemini"],
)
def test_a_sub_agents_session_is_left_out_and_the_report_says_so(values):
    reading = ReadingState()
    assert read(lines(values), reading) == []
    assert "sub-agents" in "".join(reading.remarks)


def strands(role, words, **more):
    return {"message": {"role": role, "content": [{"text": words}]}, **more}


STRANDS = "session_s/agents/agent_default/messages/message_"
CLAUDE_ZIP = zipped({"conversations.json": [histories.CLAUDE]})
MANIFEST = {"data_files": [{"export_url": "https://example.com/1"}]}
ARCHIVES = {
    "claude-code": {
        f"app/{'a' * 36}.jsonl": lines(histories.CLAUDE_CODE),
        "app/memory/MEMORY.md": b"Notes",
        "app/sessions-index.json": {"entries": []},
    },
    "codex": {
        "sessions/rollout-2026-03-01T09-00-00-x1.jsonl.zst": zstd.compress(lines(histories.CODEX)),
        "history.jsonl": {"session_id": "x1", "text": ASK},
    },
    "strands": {
        f"{STRANDS}10.json": strands(
            "user", "Rude", redact_message=strands("user", MORE)["message"]
        ),
        f"{STRANDS}8.json": strands("user", ASK),
        f"{STRANDS}9.json": strands("assistant", REPLY),
    },
    "langfuse": {
        f"trace-{trace['id']}.json": {"trace": trace | {"projectId": "p"}, "observations": []}
        for trace in histories.LANGFUSE
    },
    "privacy-portal": {
        "User Profile/Profile.csv": b"name\nMei",
        "User Online Activity/Conversations_1-0001.zip": CLAUDE_ZIP,
        "User Online Activity/Files_1-0001.zip": b"never opened",
    },
    "claude-batches": {"manifest-1.json": MANIFEST, "batch-0000.zip": CLAUDE_ZIP},
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_tools_folder_gives_its_conversation(name):
    assert turns(conversation(zipped(ARCHIVES[name])).messages) == SAID


def test_claudes_manifest_says_what_to_import():
    (refusal,) = read(lines([MANIFEST]))
    assert "Download the zips" in refusal.problem


def test_a_zip_in_a_zip_has_the_limits_of_the_outer_one(monkeypatch):
    monkeypatch.setattr("agents_memory.common.limits.UNPACKED_FREE_BYTES", 2**16)
    with pytest.raises(TooLarge):
        read(zipped({"a.zip": zipped({"a.json": b" " * 2**20})}))
    with pytest.raises(Invalid, match=r"conversations-000\.zip: This zip is damaged"):
        read(zipped({"conversations-000.zip": CLAUDE_ZIP[:-30]}))


@pytest.mark.parametrize("content", ["I am a landlord.", "```\nI am a landlord.\n```\nI sail."])
def test_an_attached_document_is_kept_but_is_not_the_persons_own_words(content):
    attachments = [
        {"file_name": "lease.pdf", "extracted_content": content},
        {"file_name": "book.txt", "extracted_content": "x" * 2**20},
    ]
    message = {"sender": "human", "text": ASK, "attachments": attachments}
    found = conversation(lines([{"chat_messages": [message]}]))
    ((_, said),) = turns(found.messages)
    assert "I am a landlord." in said
    assert own_words(said).strip() == ASK
    assert "xxx" not in said
    assert "xxx" in found.messages[1]["content"]


TABLES = {
    "n8n": [row | {"message": json.dumps(row["message"])} for row in histories.N8N],
    "langfuse": histories.LANGFUSE,
    "librechat": [
        histories.librechat("u1", "0", ASK),
        histories.librechat("a1", "u1", "Abandoned"),
        histories.librechat("a2", "u1", REPLY),
        histories.librechat("u2", "a2", MORE),
    ],
}


@pytest.mark.parametrize("name", TABLES)
def test_a_tools_table_is_not_taken_for_a_chat_log(name):
    assert turns(conversation(table(TABLES[name])).messages) == SAID


MEMORY = {"id": "1", "memory": "Rows", "user_id": "mei", "replaced_by": None}
OPEN = {"id": "1", "content": "Rows", "user_id": "a-database-key", "state": "active"}
BACKUP = {"user": {"user_id": "mei"}, "memories": [OPEN, OPEN | {"state": "deleted"}]}
MEMORIES = {
    "pages": lines([[{"count": 1, "results": [MEMORY]}, {"count": 1, "results": []}]]),
    "wrapped-page": lines([{"count": 1, "results": {"results": [MEMORY]}}]),
    "records": lines([{"version": 1, "records": [MEMORY | {"role": "user"}]}]),
    "payload": lines([{"id": 1, "payload": {"data": "Rows", "hash": "h", "user_id": "mei"}}]),
    "csv": table([MEMORY]),
    "openmemory-page": lines([{"items": [OPEN | {"user_id": "mei"}], "total": 1}]),
    "openmemory": lines([BACKUP]),
    "openmemory-zip": zipped({"memories.json": BACKUP, "memories.jsonl.gz": OPEN}),
}


@pytest.mark.parametrize("name", MEMORIES)
def test_every_export_of_mem0_gives_the_same_fact(name):
    (fact,) = read(MEMORIES[name])
    assert fact == WrittenFact(fact.place, "Rows", "mei", None, source_id="mem0 1")


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Log")
    for row in (["Chats"], [], ["Chat", "Date", "Time", "Role", "Text"], *rows):
        sheet.append(row)
    for (cell,) in sheet["A4:A9"]:
        cell.number_format = "00000"
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"log.xlsx": data})])
def test_a_workbooks_cells_are_read_as_they_are_shown(pack):
    day, reading = date(2026, 3, 1), ReadingState()
    said = ["One_x000D_\nTwo", 42.0, "=) yes", None]
    data = workbook(*([123, day, time(9, 30), "user", words] for words in said))
    found = conversation(pack(data), reading)
    assert found.envelope["id"] == "00123"
    assert [each["text"] for each in found.messages] == ["One\nTwo", "42", "=) yes", ""]
    assert found.messages[0]["timestamp"] == "2026-03-01 09:30:00"
    assert "Sheets that were not read: 'Sheet'." in reading.remarks


def with_sheet_changed(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def test_a_formula_is_read_as_its_result():
    data = workbook([1, None, None, "user", "Hi"], [1, None, None, "user", "=6*7"])
    data = with_sheet_changed(data, b"<f>6*7</f><v", b"<f>6*7</f><v>42</v><x")
    assert turns(conversation(data).messages) == [("user", "Hi"), ("user", "42")]


def test_what_is_wrong_with_a_workbook_is_named():
    data = workbook([1234567890123456789, None, None, "user", "Hi"])
    (rounded,) = read(data)
    assert (rounded.place, "has rounded the id" in rounded.problem) == ("sheet 'Log', row 4", True)
    (damaged,) = read(with_sheet_changed(data, b"</sheetData>", b""))
    assert "the workbook is damaged" in damaged.problem
