"""What can become of a turn, and the rows that say so."""

from dataclasses import dataclass, field
from enum import StrEnum


class TurnStatus(StrEnum):
    KEPT = "kept"
    SHORTENED = "shortened"
    SUMMARISED = "summarised"
    PROBABLY_SUMMARISED = "probably summarised"
    GONE = "gone"
    NEWER = "newer than the checkpoint"


@dataclass
class Row:
    """Turns with one fate, beside the messages that stand for them. Either side may be empty."""

    fate: TurnStatus | None
    seqs: range
    messages: list[int] = field(default_factory=list)
    # The message that quotes or summarises these turns. It may stand in another row.
    within: int | None = None
