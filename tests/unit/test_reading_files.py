"""Files that import today, and that the usual detectors and streaming parsers misread."""

import json

import pytest

from agents_memory.transfer.reading.records import Conversation, ReadingState
from tests.damaged_files import source

HEADER = "role,text\n"
FILLER = f"user,{'Where is my order? ' * 50}\n" * 500


def texts(data):
    records = source(data).records(ReadingState())
    conversations = [record for record in records if isinstance(record, Conversation)]
    return [message["text"] for each in conversations for message in each.messages]


def line(text, **more):
    return json.dumps({"messages": [{"role": "user", "text": text}], **more})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    assert texts(f"{HEADER}{FILLER}user,Grüße\n".encode(encoding))[-1] == "Grüße"


def test_a_row_from_a_windows_editor_spoils_no_other():
    data = f"{HEADER}user,Grüße 你好\n".encode() + "user,It’s £5\n".encode("cp1252")
    assert texts(data) == ["Grüße 你好", "It’s £5"]


@pytest.mark.parametrize(
    "text",
    [
        f"{line('one')}\n{line('torn')[:20]}\n{line('two')}",
        f"[\n{line('one')},\n{{not json}},\n{line('two')}\n]",
        f"{line('one')},\n{line('two')},\n",
        f"{line('one')}\n\ufeff{line('two')}",
        f"[{line('one', score=float('nan'))}, {line('two')}]",
        "[" + line("one", title="half an emoji \ud83d") + ", " + line("two") + "]",
    ],
    ids=["torn-line", "bad-item", "copied-from-a-list", "joined-files", "nan", "lone-surrogate"],
)
def test_the_records_around_a_flaw_are_read(text):
    assert texts(text.encode()) == ["one", "two"]
