"""Masks secrets on the console's pages, unless somebody with the support role reveals them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat

from django.utils.functional import cached_property

from agents_memory.common.secrets import PARTS_REMEMBERED, SecretFinder, with_repeats
from agents_memory.common.spans import Span, masked, merged
from agents_memory.console.clean_texts import secrets_in
from agents_memory.console.text import SCANNED_CHARACTERS, Screened
from agents_memory.conversations.secrets import known_secrets
from agents_memory.messages import Message
from agents_memory.messages.message import Attachment, Part, Text
from agents_memory.models import Thread

# What JSON adds to each, in any format.
LEAST_MESSAGE_CHARACTERS, LEAST_PART_CHARACTERS = 10, 3


@dataclass
class SecretScreen:
    """One page's."""

    is_revealed: bool = False
    has_secrets: bool = False
    # The conversation that is open.
    thread: Thread | None = None

    @cached_property
    def known(self) -> list[str]:
        """Working memory may keep a secret long after the turn that showed it to be one."""
        return known_secrets(self.thread) if self.thread else []

    def show(self, text: str, secrets: list[Span] | None = None) -> Screened:
        """`secrets` are the text's own, if they were found with its context."""
        secrets = secrets_in(text) if secrets is None else secrets
        self.has_secrets |= bool(secrets)
        return Screened(text if self.is_revealed else masked(text, secrets))


class ScreenedMessages:
    """Working memory's messages, each screened when it is asked for."""

    def __init__(self, screen: SecretScreen, messages: Sequence[Message]) -> None:
        self._screen, self._messages = screen, messages
        # The parts that have been read. Those that follow each other have numbers that do.
        self._texts: dict[int, str] = {}
        self._first_parts: dict[int, int] = {}
        self._next_index = 0
        self._finder = SecretFinder(self._texts, remembered=PARTS_REMEMBERED, find=secrets_in)

    def message(
        self, index: int, *, most_parts: int | None = None, is_whole: bool = False
    ) -> Message:
        """Unless `is_whole`, each part is cut a little beyond what a page shows."""
        message = self._messages[index]
        positions = range(len(message.parts))[:most_parts]
        length = None if is_whole else SCANNED_CHARACTERS
        parts = [self.part(index, position, length=length) for position in positions]
        return replace(message, parts=[*parts, *message.parts[len(parts) :]])

    def part(self, index: int, position: int, *, length: int | None = SCANNED_CHARACTERS) -> Part:
        """Cut at `length`, which is no less than the default."""
        part, number = self._messages[index].parts[position], self._first_part(index) + position
        if isinstance(part, Attachment):
            return part
        text, secrets = self._texts[number], self._finder.secrets_in(number)
        if len(longer := part.text[:length]) > len(text):
            text, secrets = longer, merged([*secrets, *secrets_in(longer)])
        secrets = with_repeats(text, secrets, self._screen.known)
        return replace(part, text=self._screen.show(text, secrets))

    def raw(self, text: str) -> Screened:
        """The start of the payload, in which a bare answer stands apart from its question."""
        size, numbers = 0, []
        for index, message in enumerate(self._messages):
            size += LEAST_MESSAGE_CHARACTERS
            for number, _ in enumerate(message.parts, self._first_part(index)):
                size += len(self._texts[number]) + LEAST_PART_CHARACTERS
                if size <= len(text) + SCANNED_CHARACTERS:
                    numbers.append(number)
            if size > len(text) + SCANNED_CHARACTERS:
                break
        known = [*self._screen.known, *self._finder.values_in(numbers)]
        return self._screen.show(text, with_repeats(text, secrets_in(text), known))

    def _first_part(self, index: int) -> int:
        """Reads the message's parts, after as many earlier ones as can tell what they are."""
        if index not in self._first_parts:
            if index != self._next_index:
                self._read(self._parts_before(index))
            self._first_parts[index], self._next_index = len(self._texts), index + 1
            self._read(self._messages[index].parts)
        return self._first_parts[index]

    def _parts_before(self, index: int) -> list[Part]:
        """The earliest that is remembered is itself read with the one before it."""
        earlier = (self._messages[each] for each in reversed(range(index)))
        parts = (part for message in earlier for part in reversed(message.parts))
        padded = chain(parts, repeat(Text("")))
        return list(islice(padded, PARTS_REMEMBERED + 1))[::-1]

    def _read(self, parts: list[Part]) -> None:
        for part in parts:
            self._texts[len(self._texts)] = getattr(part, "text", "")[:SCANNED_CHARACTERS]
