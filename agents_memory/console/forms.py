"""The base of the console's forms, and their fields. Each form stands beside its view.

Forms only read input. Whether a name, a role or a setting is allowed is for its subject to say, so
that the API and the commands refuse the same things in the same words.

No field is required, and a filter that cannot be read is ignored while the others still apply.
Templates write their own inputs, with `form["name"].value()`: rendering widgets is much slower.
"""

from collections.abc import Collection, Mapping
from datetime import date, datetime, time
from typing import Any, Self

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.db.models import Q
from django.utils import timezone
from django.utils.functional import cached_property

from agents_memory.common.limits import storable
from agents_memory.common.problems import Invalid, Problem
from agents_memory.conversations.metadata import MetadataFilter

# The calendar's very ends overflow when they are shown in another time zone.
EARLIEST_YEAR = 1000
LATEST_YEAR = 9000


class ConsoleBoundField(forms.BoundField):
    def value(self) -> Any:
        """What was typed, to be shown again. It is empty, not None, if nothing was."""
        value = super().value()
        if value is None:
            return ""
        if isinstance(value, str):
            return storable(value)
        return value


class ConsoleForm(forms.Form):
    bound_field_class = ConsoleBoundField

    @cached_property
    def cleaned(self) -> dict[str, Any]:
        """`cleaned_data`. An error is raised as Invalid, like the refusals of the subjects."""
        if self.is_valid():
            return self.cleaned_data
        name, messages = next(iter(self.errors.items()))
        raise Invalid(str(messages[0]), field=None if name == NON_FIELD_ERRORS else name)

    def was_sent(self, name: str) -> bool:
        """Even with an empty value."""
        return name in self.data


class SharedField(forms.Field):
    """No form changes it, so each is spared the copy that Django would make."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class OptionalField(SharedField):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)


class VerbatimField(OptionalField):
    """Text in which nothing may be replaced, such as a password."""

    def to_python(self, value: str | None) -> str:
        return value or ""


class TextField(SharedField, forms.CharField):
    """NUL and lone surrogates become U+FFFD, where Django's own field would refuse NUL."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def to_python(self, value: str | None) -> str | None:
        return super().to_python(storable(value or ""))


class TextListField(OptionalField):
    """The values of all the inputs that share one name."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> list[str]:
        return [storable(text) for text in value or []]


class NumberField(OptionalField):
    """A count, a position or an id. It is 0 if it is missing or is not plain digits."""

    def __init__(self, *, max_digits: int = 9) -> None:
        super().__init__()
        self.max_digits = max_digits

    def to_python(self, value: str | None) -> int:
        if value and value.isdecimal() and len(value) <= self.max_digits:
            return int(value)
        return 0


class DayField(OptionalField):
    """None if it is missing or is not an ISO date."""

    def to_python(self, value: str | None) -> date | None:
        try:
            day = date.fromisoformat(value or "")
        except ValueError:
            return None
        return day if EARLIEST_YEAR <= day.year <= LATEST_YEAR else None


class OneOfField(OptionalField):
    """One of these values. Any other stands for the default."""

    def __init__(self, values: Collection[str], *, default: str | None = None) -> None:
        super().__init__()
        self.values = values
        self.default = default

    def to_python(self, value: str | None) -> str | None:
        return value if value in self.values else self.default


class FlagField(OptionalField):
    """True for any value that is not empty, as in `?more=1`."""

    def to_python(self, value: str | None) -> bool:
        return bool(value)


class PresenceWidget(forms.Widget):
    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> bool:
        return name in data


class PresenceField(OptionalField):
    """Whether a button was pressed or a box was ticked. A button may send an empty value."""

    widget = PresenceWidget


class NewPasswordForm(ConsoleForm):
    password = VerbatimField()
    password_again = VerbatimField()

    def confirmed_password(self) -> str:
        """A script does not mistype, and need not send it twice."""
        password: str = self.cleaned["password"]
        if self.was_sent("password_again") and self.cleaned["password_again"] != password:
            raise Invalid("The two passwords differ.")
        return password


class MetadataForm(ConsoleForm):
    """A metadata filter that cannot be read is not ignored, which would show too much."""

    metadata = TextField()

    @cached_property
    def metadata_filter(self) -> MetadataFilter | None:
        return None if self.metadata_error else MetadataFilter.typed(self.cleaned["metadata"])

    @cached_property
    def metadata_error(self) -> str | None:
        try:
            MetadataFilter.typed(self.cleaned["metadata"])
        except Problem as problem:
            return str(problem)
        return None


def split_at_commas(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def start_of(day: date | None) -> datetime | None:
    """In the reader's time zone."""
    if day is None:
        return None
    return datetime.combine(day, time.min, timezone.get_current_timezone())


def end_of(day: date | None) -> datetime | None:
    """In the reader's time zone."""
    if day is None:
        return None
    return datetime.combine(day, time.max, timezone.get_current_timezone())


def between(field: str, since: date | None, until: date | None) -> Q:
    """Both days count, by the reader's clock. Either may be missing."""
    bounds = {f"{field}__gte": start_of(since), f"{field}__lte": end_of(until)}
    return Q(**{lookup: moment for lookup, moment in bounds.items() if moment})
