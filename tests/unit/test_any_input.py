"""No decoder, and no import, breaks on input of any shape."""

import io
import json
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory import messages
from agents_memory.access import Access
from agents_memory.messages.fields import Fields
from agents_memory.messages.formats import FORMATS
from agents_memory.tenancy.credentials import ensure_integration
from agents_memory.transfer.importer import Options, import_source
from agents_memory.transfer.reading.detect import detect
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import Reading
from tests.unit.test_messages import SAMPLES

# Every word that a decoder looks for, so that a new format is covered as soon as it is written.
SOURCE = "".join(path.read_text() for path in sorted(Path(messages.__file__).parent.rglob("*.py")))
WORDS = sorted(set(re.findall(r'"([a-z_-]+)"', SOURCE)))
IMPORTED = ["id", "user", "thread", "title", "at", "created", "metadata", "speaker", "messages"]
AWKWARD = [
    None,
    True,
    -1,
    10**30,
    1e308,
    float("nan"),
    "",
    " ",
    "\x00",
    "\ud800",
    "²",
    [],
    {},
    [[]],
]


def junk(chance, depth=2):
    kind = chance.randrange(4 if depth else 2)
    if kind < 2:
        return json.loads(json.dumps(chance.choice(WORDS if kind else AWKWARD)))
    items = [junk(chance, depth - 1) for _ in range(chance.randint(1, 3))]
    return items if kind == 2 else {chance.choice(WORDS): item for item in items}


def nodes(value):
    if isinstance(value, dict | list):
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from nodes(child)


def damaged(chance, keys):
    """A real sample, with a few of its values replaced and a few added."""
    document = json.loads(json.dumps(chance.choice(SAMPLES)[1]))
    for _ in range(chance.randint(1, 4)):
        node = chance.choice(list(nodes(document)))
        if isinstance(node, list):
            node.insert(chance.randint(0, len(node)), junk(chance))
        else:
            node[chance.choice(chance.choice([keys, list(node) or keys]))] = junk(chance)
    return document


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


@st.composite
def files(draw):
    chance = draw(st.randoms(use_true_random=True))
    documents = [damaged(chance, IMPORTED) for _ in range(chance.randint(1, 2))]
    if chance.random() < 0.3:
        documents = messages.message_list(documents[0]) or documents
    indent = chance.choice([None, None, 1])
    text = "\n".join(json.dumps(document, indent=indent) for document in documents)
    data = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-32-be"]))
    if chance.random() < 0.7:
        return data
    start = chance.randrange(len(data))
    return data[:start] + draw(st.binary(max_size=4)) + chance.choice([b"", data[start + 1 :]])


def source(data):
    return detect([File("", len(data), lambda: io.BytesIO(data))])


def records(data):
    return list(source(data).records(Reading()))


@settings(max_examples=200)
@given(data=files() | st.binary())
def test_any_bytes_are_read_as_records_or_as_problems(data):
    messages.decode_payload(data)
    assert all(record.place for record in records(data))


def test_any_record_is_imported_or_refused_with_its_place(install, integration):
    access = Access(ensure_integration(integration))

    @settings(max_examples=60)
    @given(data=files())
    def check(data):
        report = import_source(access, source(data), Options("helper"), is_dry=True)
        assert report.counts or report.problems or report.remarks
        assert not [each for each in report.problems if "the database refused" in each]

    check()
