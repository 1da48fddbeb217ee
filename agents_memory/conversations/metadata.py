"""Filters turns, and what was made from them, by their metadata."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.models import Statement, Turn
from agents_memory.models.conversations import HAS_METADATA

FIELD = "metadata"
MOST_PAIRS = 10
_HOW = 'must be pairs such as channel=web, or a JSON object such as {"channel": "web"}.'
# Pairs are parted by commas or spaces, though a value may hold either.
_BETWEEN_PAIRS = re.compile(r"(?<![,\s])[,\s]++(?=[^\s,=]++\s*+=)")


@dataclass(frozen=True)
class MetadataFilter:
    # As it was given, to be shown again.
    text: str
    # Of each list, a turn's metadata must contain one object.
    alternatives: list[list[dict[str, Any]]]

    @classmethod
    def containing(cls, value: Any) -> Self | None:
        """From a JSON object. None if it is empty."""
        wanted = limits.clean_metadata(value, FIELD)
        return cls(json.dumps(wanted, ensure_ascii=False), [[wanted]]) if wanted else None

    @classmethod
    def typed(cls, text: str) -> Self | None:
        """From pairs, or from the text of a JSON object. None if it is empty."""
        text = limits.clean_text(text, FIELD, limits.QUERY_BYTES).strip()
        if text.startswith("{"):
            try:
                return cls.containing(json.loads(text))
            except (ValueError, RecursionError):
                raise Invalid(_HOW, field=FIELD) from None
        pairs = _BETWEEN_PAIRS.split(text) if text else []
        if len(pairs) > MOST_PAIRS:
            raise Invalid(f"may have {MOST_PAIRS} pairs at most.", field=FIELD)
        return cls(text, list(map(_readings, pairs))) if pairs else None

    @property
    def threads(self) -> Q:
        """Those that have such a turn."""
        return Q(Exists(self._turns.filter(thread=OuterRef("pk"))))

    @property
    def passages(self) -> Q:
        """Those of such turns, and of the facts that came from one."""
        return Q(Exists(self._turns.filter(pk=OuterRef("turn")))) | self.facts("fact")

    def facts(self, field: str = "pk") -> Q:
        stated = Statement.objects.affirming().filter(fact=OuterRef(field), turn__in=self._turns)
        return Q(Exists(stated))

    @property
    def _turns(self) -> QuerySet[Turn]:
        turns = Turn.objects.filter(HAS_METADATA)
        for objects in self.alternatives:
            turns = turns.filter(
                Q(*(Q(metadata__contains=each) for each in objects), _connector=Q.OR)
            )
        return turns


def _readings(pair: str) -> list[dict[str, Any]]:
    """`tier=2` may mean a number or a string, a list that has it, and `a.b` a key within a key."""
    key, _, text = (part.strip() for part in pair.partition("="))
    if not (key and text):
        raise Invalid(_HOW, field=FIELD)
    values: list[Any] = [text]
    with suppress(ValueError, RecursionError):
        values.append(json.loads(text))
    found = []
    for value in (*values, *([each] for each in values)):
        nested = value
        for name in reversed(key.split(".")):
            nested = {name: nested}
        with suppress(Invalid):  # `size=NaN` can only be a string
            found += [limits.clean_metadata(each, FIELD) for each in ({key: value}, nested)]
    if not found:
        raise Invalid(_HOW, field=FIELD)
    return found
