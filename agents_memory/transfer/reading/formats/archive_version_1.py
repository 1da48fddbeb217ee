"""Gives the statements of a version 1 archive the links that they were written without.

Its facts.jsonl shows which statement began each fact, and when and by what each was closed.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, BaseModel, ValidationError

from agents_memory.transfer.archive_format import LinkPart, StatementLine

# Links reach this far back, so that erasing a conversation between two others leaves them linked.
MOST_LINKS = 20
# The first of the three vectors of a version 1 statement, in half precision.
VECTOR_BYTES = 768
LEAST_CLOSENESS_IF_TENTATIVE = 0.7


class _FactLine(BaseModel):
    id: str
    agent: str
    user: str | None
    text: str
    valid_from: AwareDatetime
    valid_to: AwareDatetime | None
    superseded_by: str | None


@dataclass(eq=False)
class _OpenFact:
    line: _FactLine
    # Those that state it, and those of the facts that it replaced.
    statements: list[StatementLine]
    replaced: list[StatementLine] = field(default_factory=list)


class Linker:
    def __init__(self, fact_lines: Iterable[str]) -> None:
        self._facts: dict[tuple[str, str | None, str, datetime], _FactLine] = {}
        for text in fact_lines:
            with suppress(ValidationError):  # its statement is then compared anew
                fact = _FactLine.model_validate_json(text)
                self._facts[fact.agent, fact.user, fact.text, fact.valid_from] = fact
        self._open: dict[object, list[_OpenFact]] = defaultdict(list)

    def links_of(self, line: StatementLine) -> list[LinkPart] | None:
        """Call it with each statement in order. None if the facts do not tell."""
        if line.origin == "agent":
            return []
        opened = self._open[_bucket_of(line), line.chain]
        opened[:] = [each for each in opened if (each.line.valid_to or line.at) >= line.at]
        fact = self._facts.pop((line.agent, line.user, line.text, line.at), None)
        closed = [
            each
            for each in opened
            if each.line.valid_to == line.at
            and each.line.superseded_by == (fact and fact.id)
            and (fact or line.retracts)
        ]
        opened[:] = [each for each in opened if each not in closed]
        replaced = [said for each in closed for said in (*each.replaced, *each.statements)]
        if fact:
            opened.append(_OpenFact(fact, [line], replaced[-MOST_LINKS:]))
        if fact or closed:
            return _links("replaces", replaced)
        if same := _repeated_by(line, opened):
            links = _links("repeats", same.statements) + _links("replaces", same.replaced)
            same.statements = [*same.statements[-MOST_LINKS:], line]
            return links
        return [] if line.traits and line.traits.tentative else None


def _bucket_of(line: StatementLine) -> tuple[str | None, ...]:
    owners = {
        "person": (line.agent, line.user),
        "person-all-agents": (line.user,),
        "project": (line.project,),
        "agent": (line.agent,),
        "thread": (line.agent, line.thread),
    }
    return (line.scope, *owners.get(line.scope, ()))


def _repeated_by(line: StatementLine, opened: list[_OpenFact]) -> _OpenFact | None:
    def closeness(fact: _OpenFact) -> float:
        other = fact.statements[0]
        if other.text.casefold() == line.text.casefold():
            return 2
        ours, theirs = ((each.vector or b"")[:VECTOR_BYTES] for each in (line, other))
        if not len(ours) == len(theirs) == VECTOR_BYTES:  # an LLM's have none
            return float(line.relation == other.relation) * (1 + (line.value == other.value)) / 2
        return float(np.frombuffer(ours, np.float16) @ np.frombuffer(theirs, np.float16))

    nearest = max(opened, key=closeness, default=None)
    least = LEAST_CLOSENESS_IF_TENTATIVE if line.traits and line.traits.tentative else 0.01
    return nearest if nearest and closeness(nearest) >= least else None


def _links(kind: Literal["repeats", "replaces"], earlier: list[StatementLine]) -> list[LinkPart]:
    return [LinkPart(kind=kind, chain=each.chain, at=each.at, text=each.text) for each in earlier]
