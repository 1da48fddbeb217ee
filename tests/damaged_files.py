"""Real samples of each message format, damaged at random."""

import io
import json
import re
from pathlib import Path

from hypothesis import strategies as st

from agents_memory import messages
from agents_memory.transfer.reading.detect import detect
from agents_memory.transfer.reading.files import File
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
