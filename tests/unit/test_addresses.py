"""The quick way to a page's address gives what Django's does."""

from uuid import uuid4

import pytest
from django.urls import reverse

from agents_memory.console.addresses import address


@pytest.mark.parametrize("integration", ["0", "a b%ü"])
@pytest.mark.parametrize(
    ("name", "ids"),
    [("facts", []), ("facts", [100]), ("pin", [uuid4()]), ("whole-turn", [10, 20]), ("erase", [0])],
)
def test_it_is_what_reverse_gives(integration, name, ids):
    arguments, query = [integration, "agent-0", *ids], {"id": ["a&b", "c d"]}
    assert address(name, *arguments) == reverse(name, args=arguments)
    assert address(name, *arguments, **query) == reverse(name, args=arguments, query=query)
