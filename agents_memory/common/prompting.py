"""Stored text made safe to stand between tags in a prompt."""

from html import escape


def as_line(text: str) -> str:
    return escape(" ".join(text.split()), quote=False)


def as_data(text: str, line_break: str = "\n") -> str:
    return line_break.join(escape(text, quote=False).splitlines())
