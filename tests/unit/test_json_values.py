import io
import json
from random import Random

import pytest

from agents_memory.transfer.reading import json_values
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner, StreamedList

RECORDS = [{"id": n, "messages": [{"text": 'a "b" \\ 😀 [{', "n": -1.5}]} for n in range(4)]
# What opens the file, parts its records and closes it, and their indent.
LAYOUTS = {
    "lines": ("", "\n", "\n", None),
    "jq": ("", "\n", "\n", 2),
    "list": ("[\n", ",\n", "\n]", None),
    "one-line": ("[", ", ", "]", None),
}


def scan(text):
    found = []
    for _, value in JsonScanner(io.StringIO(text), ["messages"]).values():
        listed = value.items if isinstance(value, StreamedList) else value
        found += listed if isinstance(value, StreamedList | list) else [value]
    return found


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damage_never_costs_another_record_in_silence(layout, monkeypatch):
    opening, between, closing, indent = LAYOUTS[layout]
    random = Random(1)
    for _ in range(200):
        monkeypatch.setattr(json_values, "CHUNK_CHARACTERS", random.choice([1, 7, 4096]))
        texts = [json.dumps(record, indent=indent) for record in RECORDS]
        hit = random.randrange(len(texts))
        at = random.randrange(2, len(texts[hit]))
        rest = random.choice(["", texts[hit][at + 1 :], random.choice('"{[x') + texts[hit][at:]])
        texts[hit] = texts[hit][:at] + rest
        found = scan(opening + between.join(texts) + closing)
        lost = [each["id"] for each in RECORDS if each not in found and each["id"] != hit]
        problems = " ".join(each.problem for each in found if isinstance(each, BadJson))
        assert not lost or (layout == "one-line" and min(lost) > hit)
        assert not lost or "went on at" in problems or "Nothing after it" in problems
