"""The runs that a transcript and working memory share."""

from difflib import SequenceMatcher

from hypothesis import given
from hypothesis import strategies as st

from agents_memory.inspection.matching import shared_runs

SEQUENCES = st.lists(st.integers(0, 3), max_size=25)


@given(SEQUENCES, SEQUENCES)
def test_it_chooses_as_difflib_does(first, second):
    *blocks, _ = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    assert shared_runs(first, second) == blocks


def test_thousands_of_repeats_are_all_placed():
    transcript = [item for n in range(5000) for item in ("continue", n)]
    runs = shared_runs(transcript, ["continue"] * 5000)
    assert runs == [(2 * n, n, 1) for n in range(5000)]


def test_runs_of_every_length_are_found():
    runs = [[(size, n) for n in range(size)] for size in range(1, 60)]
    first, second = ([item for run in runs for item in (*run, gap)] for gap in "ab")
    assert [run.size for run in shared_runs(first, second)] == list(range(1, 60))
