"""Where the reader is inside a conversation."""

from dataclasses import dataclass

from agents_memory.console.forms import ConsoleForm, FlagField, NumberField, TextField
from agents_memory.console.marks import Marks


class PositionForm(ConsoleForm):
    turn = NumberField()  # the seq of the turn in focus
    offset = NumberField()  # where to start in that turn or tool, for a search hit deep inside it
    tool = TextField()  # the call or result in focus. Any value shows those of a large memory.
    mark = TextField()  # the words that a search found in either. See console.marks.
    nth = NumberField()
    start = NumberField()  # a turn, message or row on the page to show
    find = TextField(strip=False)  # a trouble to go to
    raw = FlagField()  # working memory as it is stored
    plain = FlagField()  # replies as they were written, with no Markdown
    version = NumberField()  # of working memory. 0 is the present one.
    reveal = FlagField()  # secrets are shown
    why = NumberField()  # the seq of a reply to explain
    whose = TextField(strip=False)  # "agent" for its working memory, "ours" for the strategy's

    @property
    def marks(self) -> Marks:
        return Marks(frozenset(filter(None, self.cleaned["mark"].split("-"))), self.cleaned["nth"])


@dataclass
class NumberedPage:
    """One page of turns, messages or rows, which are numbered from 1."""

    first: int
    last: int
    total: int

    @classmethod
    def around(cls, number: int, total: int, size: int) -> "NumberedPage":
        """The page that has this number, or the nearest to it."""
        nearest = max(min(number, total), 1)
        pages_before = (nearest - 1) // size
        first = pages_before * size + 1
        return cls(first, min(first + size - 1, total), total)

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)
