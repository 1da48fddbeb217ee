"""What a table says of the personal data in it. privacy.registry holds the declarations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from django.db.models import Model, Q, QuerySet

from agents_memory.common.json_object import Json
from agents_memory.tenancy.access import Access


class Owner(Enum):
    """The things of a person's that a row can belong to."""

    THREAD = auto()
    BUCKET = auto()
    STATEMENT = auto()
    FACT = auto()
    KEY = auto()
    ALIAS = auto()
    RECALL = auto()
    CHECK = auto()
    SPAN = auto()


# A person's or a thread's own, of each kind: as query sets, or as ids.
Owners = Mapping[Owner, Iterable[Any]]


class Deleted(Enum):
    """How an erasure deletes a table's rows."""

    # Deleted in the erasure's first transaction. A new table needs nothing but this.
    AT_ONCE = auto()
    # By the foreign keys that lead to its owner.
    BY_CASCADE = auto()
    # Hidden at once, and then deleted a batch at a time by privacy.purge.
    BY_PURGE = auto()
    # Statements are deleted, and facts.replay works out what becomes of their facts.
    BY_REPLAY = auto()
    # Nothing says whose it is, so it must expire soon.
    BY_EXPIRY = auto()


@dataclass(frozen=True)
class ReceiptLine:
    # As the API gives it, and as the console does.
    name: str
    label: str
    counted: Q = field(default_factory=Q)
    is_shown_at_zero: bool = False


@dataclass(frozen=True)
class Person:
    """Whom an export is about, and who asks for it."""

    user: str
    access: Access


@dataclass(frozen=True)
class Exported:
    # Its key in the export.
    name: str
    write: Callable[[QuerySet[Any], Person], Iterable[Json]]


@dataclass(frozen=True)
class ExportedInThread:
    """Written inside each thread of the export, as a list or, for a one-to-one table, by itself."""

    name: str
    fields: tuple[str, ...]
    order: str = "pk"
    convert: Callable[[Json], Json] = lambda row: row


@dataclass(frozen=True)
class NotExported:
    because: str


@dataclass(frozen=True, kw_only=True)
class PersonalData:
    # For each kind of owner, the lookup that leads to it. No row may have two.
    belongs_to: Mapping[Owner, str]
    erased: Deleted
    export: Exported | ExportedInThread | NotExported
    receipt: ReceiptLine | None = None
    # Rows that are to go by their age. `retention_days` reaches the rest by erasing their thread.
    expired: Callable[[], QuerySet[Any]] | None = None

    def rows(self, model: type[Model], owners: Owners) -> list[QuerySet[Any]]:
        """One for each kind of owner, since Postgres would scan the table for an OR of them."""
        return [
            model._default_manager.filter(**{f"{lookup}__in": owners[owner]})
            for owner, lookup in self.belongs_to.items()
        ]
