import pytest

from agents_memory.doctor.database import judge_pgvector


@pytest.mark.parametrize(
    ("version", "verdict"),
    [
        (None, "FAIL"),
        ((0, 7, 4), "FAIL"),
        ((0, 8, 3), "note"),
        ((0, 8, 4), "ok"),
        ((0, 10, 0), "ok"),
    ],
)
def test_an_old_pgvector_fails_only_if_it_cannot_work(version, verdict):
    assert judge_pgvector(version).verdict == verdict
