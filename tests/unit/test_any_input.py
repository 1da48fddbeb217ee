"""No decoder, and no file reader, breaks on input of any shape."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory import messages
from agents_memory.messages.fields import Fields
from agents_memory.messages.formats import FORMATS
from agents_memory.transfer.reading.records import ReadingState
from tests.damaged_files import WORDS, damaged, files, nodes, source


@settings(max_examples=200)
@given(chance=st.randoms(use_true_random=True))
def test_every_decoder_gives_text_or_nothing_for_any_part_of_any_format(chance):
    document = damaged(chance, WORDS)
    decoded = messages.decode_payload(json.dumps(document).encode())
    found = [decode(Fields(node)) for node in nodes(document) for decode in FORMATS.values()]
    for message in filter(None, found + (decoded.messages if decoded else [])):
        assert isinstance(message.text, str)
        for part in message.parts:
            assert all(isinstance(value, str | bool) for value in vars(part).values())


def records(data):
    return list(source(data).records(ReadingState()))


@settings(max_examples=200)
@given(data=files() | st.binary())
def test_any_bytes_are_read_as_records_or_as_problems(data):
    messages.decode_payload(data)
    assert all(record.place for record in records(data))
