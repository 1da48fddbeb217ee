from dataclasses import dataclass
from typing import Protocol


@dataclass
class TurnText:
    role: str
    # With its secrets masked.
    text: str

    @property
    def speaker(self) -> str:
        return "User" if self.role == "user" else "Assistant"


class Summariser(Protocol):
    # How many characters of turns it takes at once.
    most_characters: int

    def summarise(self, earlier: str, turns: list[TurnText], tokens: int) -> str:
        """One summary, of at most `tokens`, of an earlier one and the turns after it."""

    def densify(self, summary: str, earlier: str, turns: list[TurnText], attempt: int) -> str:
        """The summary with more of what it lacks, in no more room. `attempt` counts from 1."""
