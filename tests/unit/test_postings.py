"""An index that has been changed equals one that is built anew."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from agents_memory.search.postings import Postings

POSITIONS = st.lists(st.sampled_from(["1", "2B", "30"]), min_size=1, max_size=3)
ROWS = st.lists(st.dictionaries(st.text("abB,я", min_size=1, max_size=2), POSITIONS), max_size=5)


def parse(rows):
    text = " ".join(f"'{term}':{','.join(at)}" for row in rows for term, at in row.items())
    return Postings.parse(text, np.array([len(row) for row in rows], dtype=int))


def contents(postings):
    columns = (postings.rows, postings.counts, postings.is_capitalised)
    return [
        (term, list(zip(*(each[postings.of(term)].tolist() for each in columns), strict=True)))
        for term in postings.terms
    ]


@given(ROWS, ROWS, st.lists(st.booleans(), min_size=5))
def test_rows_are_removed_and_added(first, added, choices):
    stays = np.array(choices[: len(first)], dtype=bool)
    rows = [row for row, is_kept in zip(first, stays, strict=True) if is_kept] + added
    changed = parse(first).keeping(stays).followed_by(parse(added), first_row=int(stays.sum()))
    assert contents(changed) == [
        (
            term,
            [(n, len(row[term]), "2B" in row[term]) for n, row in enumerate(rows) if term in row],
        )
        for term in sorted({term for row in rows for term in row})
    ]
