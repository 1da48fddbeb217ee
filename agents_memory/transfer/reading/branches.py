"""A conversation in which messages were edited or regenerated is exported as a tree."""

from collections.abc import Callable
from typing import Any


def branch_to(leaf: str, parents: dict[str, str]) -> list[str]:
    """The ids from the root to this one. A loop in the file ends the branch."""
    path: list[str] = []
    seen = set()
    node = leaf
    while node in parents and node not in seen:
        path.append(node)
        seen.add(node)
        node = parents[node]
    return path[::-1]


def latest_leaf(parents: dict[str, str], created: Callable[[str], Any]) -> str:
    """For a file that does not say which branch was in view. Of equals, the last in the file."""
    with_children = set(parents.values())
    leaves = [key for key in parents if key not in with_children]
    return max(reversed(leaves), key=created, default="")
