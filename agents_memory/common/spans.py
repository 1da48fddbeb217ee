"""Stretches of a text, and how they are masked."""

from collections.abc import Iterable, Sequence

Span = tuple[int, int]
SECRET_MASK = "[secret]"


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    found: list[Span] = []
    for start, stop in sorted(spans):
        if found and start <= found[-1][1]:
            start, earlier_stop = found.pop()
            stop = max(stop, earlier_stop)
        found.append((start, stop))
    return found


def masked(text: str, spans: Iterable[Sequence[int]], mask: str = SECRET_MASK) -> str:
    """The spans must be in order. Those past the text's end are ignored."""
    pieces, done = [], 0
    for start, stop in spans:
        if start < len(text):
            pieces += [text[done:start], mask]
            done = stop
    return "".join([*pieces, text[done:]])


def counted_from(start: int, spans: Iterable[Sequence[int]]) -> list[Span]:
    return [(max(a - start, 0), b - start) for a, b in spans if b > start]


def masked_stretch(text: str, spans: Iterable[Sequence[int]] | None, start: int, stop: int) -> str:
    return masked(text[start:stop], counted_from(start, spans or ()))
