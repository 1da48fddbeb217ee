"""The title that a conversation gets from the person's first turn."""

import re

from django.db.models.functions import Left

from agents_memory.conversations.secrets import masked_turns
from agents_memory.models import Thread, Turn

OPENING_CHARACTERS = 120
READ_CHARACTERS = 4 * OPENING_CHARACTERS
# It would make every line of the list start alike.
_GREETING = re.compile(r"^(hi|hello|hey)( there)?[!,.] ", re.IGNORECASE)


def opening_from(thread: Thread, texts: dict[int, str]) -> str:
    """From the last of these turns, by seq. The others only help to find its secrets."""
    places = {(thread.pk, seq): text for seq, text in texts.items()}
    last = thread.pk, max(texts)
    places[last] = places[last][:READ_CHARACTERS]
    opening = _GREETING.sub("", " ".join(masked_turns(places)[last].split()))
    return opening[:OPENING_CHARACTERS] + "…" if len(opening) > OPENING_CHARACTERS else opening


def replace_opening(thread: Thread) -> None:
    """With one from the person's first turn that is not withheld. The thread must be locked."""
    said = thread.turns.filter(role=Turn.Role.USER, forgotten=None).order_by("seq")
    first = dict(said.values_list("seq", Left("text", READ_CHARACTERS))[:1])
    thread.opening = opening_from(thread, first) if first else ""
    thread.save(update_fields=["opening"])
