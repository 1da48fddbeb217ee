"""A figure on the evaluation cases means nothing if the distiller was trained on them."""

import re
from pathlib import Path

from agents_memory.common.sentences import sentence_spans
from benchmarks.corpora import read_records
from benchmarks.training.classifying import FOLDERS, read_sentences
from benchmarks.training.examples import SENTENCES, labelled_people

EVALUATION = Path(__file__).parents[2] / "benchmarks/data"
# Anyone may write "Thanks a lot" or "Is that right?".
LEAST_WORDS = 4


def sentences_of(texts):
    found = set()
    for text in texts:
        for start, stop in sentence_spans(text):
            words = re.findall(r"\w+", re.sub("['’]", "", text[start:stop].casefold()))
            if len(words) >= LEAST_WORDS:
                found.add(" ".join(words))
    return found


def training_texts():
    for person in labelled_people():
        for turn in (turn for thread in person.threads for turn in thread):
            if turn.role == "user":
                yield turn.text
                yield from (turn.text[fact.start : fact.stop] for fact in turn.facts)
    for path in SENTENCES.glob("*.txt"):
        yield path.read_text(encoding="utf-8").replace(" | ", "\n")
    for folder in FOLDERS:
        yield from (text for _, text in read_sentences(folder))


def evaluation_texts():
    for path in EVALUATION.glob("*.jsonl"):
        for case in read_records(path):
            if "labels" in case:
                yield case["text"]
            turns = (turn for thread in case.get("threads", []) for turn in thread)
            yield from (turn["text"] for turn in turns if turn["role"] == "user")


def test_no_sentence_of_a_person_is_in_both_training_and_evaluation_text():
    trained, evaluated = sentences_of(training_texts()), sentences_of(evaluation_texts())
    assert min(len(trained), len(evaluated)) > 1000
    assert trained & evaluated == set()


def test_case_and_punctuation_do_not_hide_an_overlap():
    assert sentences_of(["Hi. I'm from Split, Croatia!"]) == sentences_of(["im from split croatia"])
