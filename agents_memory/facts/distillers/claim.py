"""The interface that both distillers share."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol


@dataclass
class Exchange:
    """A person's turn, with what the assistant said just before it.

    The reply is left out: it adds nothing that the person said, and small models copy from it.
    """

    said: str
    # In the agent's time zone.
    at: datetime
    asked: str = ""


@dataclass
class Traits:
    """What decides, later and with no model, how two claims relate. Lists hold stems."""

    # Anyone other than the speaker whom it is about.
    others: list[str] = field(default_factory=list)
    # A relation that holds one value at a time, such as `home`.
    slot: str | None = None
    subject: list[str] = field(default_factory=list)
    verb: str = ""
    topic: list[str] = field(default_factory=list)
    # Each compound noun as "modifier head": two budgets differ by these.
    compounds: list[str] = field(default_factory=list)
    value: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    # Values by kind, such as {"money": "75k"}.
    measures: dict[str, str] = field(default_factory=dict)
    # The other words of its sentence.
    context: list[str] = field(default_factory=list)
    # What it says is no longer so.
    former: list[str] = field(default_factory=list)
    # It gives the value of its subject, as "the budget is" does.
    assigns: bool = False
    # Its subject is an id, as in "my account number is".
    gives_id: bool = False
    # Its subject has one value at a time, as a favourite colour does.
    one_valued: bool = False
    signals_change: bool = False
    # A country, which may hold the town that is already known.
    is_broad: bool = False
    adds: bool = False
    is_event: bool = False
    negated: bool = False
    # Not worth a fact of its own: it counts only if it changes one.
    tentative: bool = False


@dataclass
class Claim:
    text: str
    # Words that are really in the person's turn.
    quote: str
    # "I" is the speaker, and "my sister" is theirs.
    subject: str
    relation: str
    value: str
    entities: list[str]
    traits: Traits
    # Whether it is about the speaker alone, their group ("we"), or nobody in particular.
    concerns: str = "speaker"
    retracts: bool = False
    expires_at: datetime | None = None
    vector: bytes | None = None


class Distiller(Protocol):
    def distil(self, exchange: Exchange) -> list[Claim]: ...
