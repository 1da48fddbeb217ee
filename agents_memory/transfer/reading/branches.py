"""A conversation in which messages were edited or regenerated is exported as a tree."""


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
