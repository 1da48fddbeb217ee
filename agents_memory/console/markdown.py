"""A reply's Markdown as HTML.

Only marks that are plainly formatting count, so that sums, paths and names read as written.
The parser is quadratic on some texts, so it gets a number of steps for each character. A text
that needs more is shown as it is.
"""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from agents_memory.console.text import clip

SPARE_STEPS, STEPS_PER_CHARACTER = 200, 1
# A list takes two levels.
DEEPEST_LEVEL = 20

_LINKED = ("https://", "http://", "mailto:")
_LINK = re.compile(
    r"!?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\((?:[^\[\]()]|\([^()]*+\)|\[[^\[\]()]*+\])*+\)"
)
_LITERAL_STARS = re.compile(
    r"""(?<=[A-Za-z0-9)\]]) \*++ (?=[A-Za-z0-9($])  # $150*2, (a+b)*(c+d)
    | (?<=[\w%€£]) \* (?=[-€£]?\d)                  # 3个*2元, 5€*2
    | (?<=[("'\[]) \*++ (?=[)"'\].])                # count(*), "*.py"
    | (?<=[/\\]) \*+                                # src/**/*.py
    | \*{4,}                                        # a rule, or something hidden
    """,
    re.VERBOSE,
)
# One line that starts with a letter, and has no mark.
_UNMARKED = re.compile(r"[^\W\d_][^\n\r*`~\[<]*+")


class _TooIntricate(Exception):
    pass


def _take_step(state: StateBlock | StateInline, *_: Any) -> bool:
    """The parser tries this rule before any other, wherever it looks."""
    state.env["steps_left"] -= 1
    if state.env["steps_left"] < len(state.tokens) or state.level > DEEPEST_LEVEL:
        raise _TooIntricate
    return False


def _literal_stars(state: StateInline, silent: bool) -> bool:
    stars = _LITERAL_STARS.match(state.src, state.pos, state.posMax)
    if stars:
        state.pending += "" if silent else stars[0]
        state.pos = stars.end()
    return bool(stars)


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Underscores are more often part of a name, as in __init__.py."""
    return state.src[state.pos] == "*" and rules_inline.emphasis.tokenize(state, silent)


def _within_link(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """Left alone, the rule looks for the end of each bracket as far as the end of the text."""

    def bounded(state: StateInline, silent: bool) -> bool:
        link = _LINK.match(state.src, state.pos, state.posMax)
        if not link:
            return False
        end, state.posMax = state.posMax, link.end()
        is_link = rule(state, silent)
        state.posMax = end
        return is_link

    return bounded


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Loading it would tell its host who is reading, and can carry data out in its address."""
    image = tokens[index]
    label = escape(image.content or "image")
    address = escape(str(image.attrGet("src")))
    return f'<span class="chip" title="{address}">Image not loaded: {label}</span>'


def _link(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    address = escape(str(tokens[index].attrGet("href")))
    return (
        f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer nofollow">'
    )


def _list_item(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """With the number that was written, where a browser would count on from the first."""
    number = tokens[index].info
    return f'<li value="{number}">' if number else "<li>"


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        # These would drop a backslash, change "&amp;", and hide a line such as "[1]: source".
        self.disable(["escape", "entity", "reference"])
        everywhere = ["paragraph", "blockquote", "list"]
        self.block.ruler.before("table", "step", _take_step, {"alt": everywhere})
        self.inline.ruler.before("text", "step", _take_step)
        self.inline.ruler.before("emphasis", "literal_stars", _literal_stars)
        self.inline.ruler.at("emphasis", _emphasis)
        self.inline.ruler.at("link", _within_link(rules_inline.link))
        self.inline.ruler.at("image", _within_link(rules_inline.image))

        self.add_render_rule("image", _image)
        self.add_render_rule("link_open", _link)
        self.add_render_rule("list_item_open", _list_item)
        # A reply's headings are not the page's, and the content policy allows no inline alignment.
        for rule, html in {
            "heading_open": '<p class="md-heading">',
            "heading_close": "</p>",
            "th_open": "<th>",
            "td_open": "<td>",
        }.items():
            self.add_render_rule(rule, lambda *_, html=html: html)

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_LINKED)


_parser = _Parser()


def markdown(text: str) -> Markup:
    text = clip(text)
    if _UNMARKED.fullmatch(text):
        return Markup(f"<p>{escape(text)}</p>")
    try:
        steps = SPARE_STEPS + STEPS_PER_CHARACTER * len(text)
        return Markup(_parser.render(text, {"steps_left": steps}))
    except _TooIntricate:
        return Markup(f'<p class="plain">{escape(text)}</p>')
