from datetime import UTC, date, datetime

import pytest

from agents_memory.facts.distillers.local.dates import pin_dates
from agents_memory.search.periods import named_periods

THURSDAY, SUNDAY = date(2026, 3, 12), date(2026, 3, 15)


@pytest.mark.parametrize(
    ("query", "today", "first", "days"),
    [
        ("what did I say three days ago?", THURSDAY, "2026-03-09", 1),
        ("the day before yesterday", THURSDAY, "2026-03-10", 1),
        ("last Wednesday", THURSDAY, "2026-03-11", 1),
        ("what did I order on Tuesday?", THURSDAY, "2026-03-10", 1),
        ("LAST THURSDAY", THURSDAY, "2026-03-05", 1),
        ("last weekend", THURSDAY, "2026-03-07", 2),
        ("last weekend", SUNDAY, "2026-03-07", 2),
        ("this weekend", SUNDAY, "2026-03-14", 2),
        ("2 weeks ago", THURSDAY, "2026-02-23", 7),
        ("last month's bill", THURSDAY, "2026-02-01", 28),
        ("last year", THURSDAY, "2025-01-01", 365),
    ],
)
def test_a_query_names_days(query, today, first, days):
    ((start, end),) = named_periods(query, today)
    assert (start.isoformat(), (end - start).days) == (first, days)


def test_a_day_to_come_names_no_conversation():
    assert named_periods("what shall I cook tomorrow, or next week?", THURSDAY) == []


@pytest.mark.parametrize(
    ("text", "pinned", "last_day"),
    [
        ("I fell this Monday", "I fell this Monday (2026-03-09)", None),
        ("I fly this Monday", "I fly this Monday (2026-03-16)", None),
        ("I'm away until Friday", "I'm away until Friday (2026-03-13)", 13),
        ("I built it in two days", "I built it in two days", None),
        ("I write for USA Today", "I write for USA Today", None),
    ],
)
def test_a_facts_dates_are_spelt_out(text, pinned, last_day):
    expiry = last_day and datetime(2026, 3, last_day + 1, tzinfo=UTC)
    assert pin_dates(text, datetime(2026, 3, 12, 9, tzinfo=UTC)) == (pinned, expiry)
