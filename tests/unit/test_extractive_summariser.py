from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.common.tokens import estimate_tokens
from agents_memory.summaries.summarisers.density import write_passes
from agents_memory.summaries.summarisers.extractive import ExtractiveSummariser
from agents_memory.summaries.summarisers.interface import TurnText
from agents_memory.summaries.summarisers.salience import entities
from tests.support import chat

WORDS = st.sampled_from(
    [
        "we",
        "the",
        "not",
        "never",
        "Priya",
        "Leeds",
        "12",
        "4.5",
        "Friday",
        "decided",
        "send",
        "parcel",
        "really",
        "ok",
        ".",
        "?",
        "\n",
        ":",
        "…",
        "猫",
        "</summary>",
    ]
)


@settings(max_examples=150)
@given(
    texts=st.lists(st.lists(WORDS, min_size=1, max_size=25).map(" ".join), min_size=1, max_size=12),
    tokens=st.integers(20, 150),
)
def test_an_extract_invents_nothing_and_each_pass_is_richer_and_no_longer(texts, tokens):
    turns = [TurnText(turn["role"], turn["text"]) for turn in chat(*texts)]
    earlier = ""
    for _ in range(2):
        passes = write_passes(ExtractiveSummariser(), earlier, turns, tokens=tokens, most_passes=5)
        sizes = [tokens, *map(estimate_tokens, passes)]
        assert sizes == sorted(sizes, reverse=True)
        counts = [len(entities(text)) for text in passes]
        assert counts == sorted(set(counts))
        own = {word.strip("“”()") for word in passes[-1].split()}
        assert own <= {*" ".join(texts).split(), "User:", "Assistant:", "asked", "…", ""}
        earlier = passes[-1]
