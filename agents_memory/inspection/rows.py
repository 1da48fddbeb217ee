"""What can become of a turn, and the rows of an alignment that say so."""

from dataclasses import dataclass, field
from enum import StrEnum


class TurnStatus(StrEnum):
    KEPT = "kept"
    SHORTENED = "shortened"
    SUMMARISED = "summarised"
    PROBABLY_SUMMARISED = "probably summarised"
    GONE = "gone"
    NEWER = "newer than the checkpoint"

    @property
    def slug(self) -> str:
        return self.replace(" ", "-")


PRESENT = (TurnStatus.KEPT, TurnStatus.SHORTENED)
LOST = (TurnStatus.SUMMARISED, TurnStatus.PROBABLY_SUMMARISED, TurnStatus.GONE)


@dataclass
class Row:
    """Turns of one status, beside the messages that stand for them. Either side may be empty."""

    status: TurnStatus | None
    seqs: range
    # Indexes into working memory's messages.
    messages: list[int] = field(default_factory=list)
    # The message that quotes or summarises these turns. It may stand in another row.
    within: int | None = None

    @classmethod
    def of_kept_turn(cls, seq: int, index: int) -> "Row":
        return cls(TurnStatus.KEPT, range(seq, seq + 1), [index])

    @classmethod
    def of_lone_message(cls, index: int) -> "Row":
        return cls(None, range(0), [index])
