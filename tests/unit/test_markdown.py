"""A reply's formatting is drawn, and everything else in it reads as it was written."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from agents_memory.console.markdown import markdown
from agents_memory.console.text import SHOWN_CHARACTERS, Screened


def shown(text):
    return BeautifulSoup(markdown(Screened(text)), "html.parser")


@pytest.mark.parametrize(
    "text",
    [
        "That is $150*2 for the seats and $30*2 for the bags.",
        "(a+b)*(c+d)*2, and 2**8 or 2**16",
        "3个*2元，4个*3元",
        "5€*2 and 7€*3",
        "SELECT count(*), sum(*)",
        'Match "*.py" or "*.js", in src/**/*.py',
        "Edit __init__.py and _private_, then __main__.py",
        r"Open C:\temp\_new\*.txt or \\server\share",
        "Write &amp; or &lt; for <b>",
        "[1]: https://example.org/source",
        "Card ****1234 or ****5678",
        "See [this](javascript:alert(1)) and a[0](x)",
    ],
)
def test_text_that_only_looks_like_markdown_reads_as_written(text):
    page = shown(text)
    assert page.get_text().strip() == text
    assert [tag.name for tag in page.find_all()] == ["p"]


@pytest.mark.parametrize(
    ("text", "tag", "inside"),
    [
        ("It is **$150*2** in all.", "strong", "$150*2"),
        ("**Total:** 300", "strong", "Total:"),
        ("这是**重点**内容", "strong", "重点"),
        ("A *very* long way", "em", "very"),
        ("Run `a*b*c`.", "code", "a*b*c"),
        ("See [the [new] page](https://example.org/a_(b)).", "a", "the [new] page"),
        ("|a|b|\n|-|-|\n|1|2|", "td", "1"),
        ("- a\n  - b\n- c", "li li", "b"),
    ],
)
def test_plain_formatting_is_drawn(text, tag, inside):
    assert shown(text).select_one(tag).get_text() == inside


def test_a_list_keeps_its_numbers():
    assert [item["value"] for item in shown("3. a\n4. b\n7. c").select("li")] == ["3", "4", "7"]


@pytest.mark.parametrize("piece", ["[", "![", "[a](", "> ", "- ", " "])
def test_a_long_run_of_one_mark_loses_nothing(piece):
    text = f"{piece * SHOWN_CHARACTERS}"[: SHOWN_CHARACTERS - 3] + "end"
    assert shown(text).get_text().strip() == text.strip()


@given(st.lists(st.sampled_from([*"*_`[]()<>&!#|-~\\ \n", "word", "<script>", "    "])))
def test_no_mixture_of_marks_loses_a_word_or_adds_a_script(pieces):
    page = shown("".join(pieces))
    assert not page.select("script")
    # A fence's language and a table's surplus cells are not drawn.
    if {"`", "~", "|"}.isdisjoint(pieces):
        assert page.get_text().count("word") == pieces.count("word")
