"""Keeps the index of tool calls and results equal to the versions of working memory that are kept.

It is a table apart from the passages, so nothing that ranks or recalls those can return it.
"""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from agents_memory.common.limits import storable
from agents_memory.common.redaction import Redacted, redacted
from agents_memory.common.secrets import PARTS_REMEMBERED, SecretFinder, with_repeats
from agents_memory.common.spans import masked
from agents_memory.conversations.secrets import known_secrets
from agents_memory.conversations.tool_parts import MOST_MESSAGES, ToolPart, tool_parts
from agents_memory.conversations.versions import list_versions, read_versions
from agents_memory.messages import Message, decode_payload
from agents_memory.models import Thread, ToolText
from agents_memory.search.words import index_terms

# In characters: the start of one call or result, the end of one version, and one go's work.
MOST_OF_A_PART, MOST_OF_A_VERSION, MOST_AT_ONCE = 200_000, 2_000_000, 200_000
STRETCH, OVERLAP = 4000, 200
LONGEST_NAME = 200
_ESCAPES = re.compile(r"(?:\\(?:u[0-9a-fA-F]{4}|[nrt\\/\"]))+")


@dataclass
class ToolChanges:
    """What the versions that are not yet indexed change. Finding it takes no lock."""

    thread: Thread
    latest_version: int = 0
    # By fingerprint, as `ToolText.last_version`.
    last_versions: dict[int, int | None] = field(default_factory=dict)
    new: list[ToolText] = field(default_factory=list)
    room: int = MOST_AT_ONCE
    is_complete: bool = True

    @classmethod
    def of(cls, thread: Thread) -> "ToolChanges":
        changes = cls(thread)
        if thread.tools_indexed_to < thread.checkpoint_count:
            changes._read()
        return changes

    def _read(self) -> None:
        indexed_to = self.thread.tools_indexed_to
        stored = dict(self.thread.tool_texts.values_list("fingerprint", "last_version"))
        for memory in read_versions(self.thread):
            last_version = memory.version if self.latest_version else None
            self.latest_version = self.latest_version or memory.version
            if decoded := decode_payload(bytes(memory.payload)):
                self._read_version(decoded.messages, last_version, stored)
            if memory.version <= indexed_to + 1:
                break
        pruned = {each: indexed_to for each, version in stored.items() if version is None}
        self.last_versions = {
            each: version
            for each, version in (pruned | self.last_versions).items()
            if stored.get(each, version) != version
        }

    def _read_version(
        self, messages: Sequence[Message], last_version: int | None, stored: Container[int]
    ) -> None:
        new = []
        for tool in _latest(list(tool_parts(messages))):
            if tool.fingerprint in self.last_versions:
                continue
            self.last_versions[tool.fingerprint] = last_version
            if tool.fingerprint in stored:
                continue
            if self.room <= 0:
                self.is_complete = False
                continue
            self.room -= min(len(tool.part.text), MOST_OF_A_PART) + OVERLAP
            new.append(tool)
        if new:
            for tool, text in zip(new, _masked(self.thread, messages, new), strict=True):
                self.new += _rows(self.thread, tool, text, last_version)

    def store(self) -> None:
        """In a transaction."""
        if not self.latest_version:
            return
        thread = Thread.objects.visible().filter(pk=self.thread.pk)
        is_there = bool(thread.select_for_update(no_key=True).values_list("pk"))
        kept = [each.version for each in list_versions(self.thread)] if is_there else []
        if self.latest_version not in kept:  # it was erased, cleared or replaced meanwhile
            return
        texts, by_version = self.thread.tool_texts, defaultdict(list)
        ToolText.objects.bulk_create(self.new, ignore_conflicts=True)
        for each, version in self.last_versions.items():
            by_version[version].append(each)
        for version, fingerprints in by_version.items():
            texts.filter(fingerprint__in=fingerprints).update(last_version=version)
        texts.filter(last_version__lt=min(kept)).delete()
        if self.is_complete:
            thread.update(tools_indexed_to=self.latest_version)


def _latest(tools: list[ToolPart]) -> Iterator[ToolPart]:
    """Latest first."""
    size = 0
    for tool in reversed(tools):
        if size < MOST_OF_A_VERSION:
            yield tool
        size += min(len(tool.part.text), MOST_OF_A_PART) + OVERLAP


def _masked(thread: Thread, messages: Sequence[Message], tools: list[ToolPart]) -> Iterator[str]:
    """Each is read with the parts before it, as the console reads it."""
    texts: dict[int, str] = {}
    first_parts = {}
    for index in range(len(messages))[-MOST_MESSAGES:]:
        first_parts[index] = len(texts)
        for part in messages[index].parts:
            texts[len(texts)] = getattr(part, "text", "")[: MOST_OF_A_PART + OVERLAP]
    finder, known = SecretFinder(texts, remembered=PARTS_REMEMBERED), known_secrets(thread)
    never_stored = set(thread.agent.redact) - {Redacted.SECRET}
    for tool in tools:
        number = first_parts[tool.message] + tool.position
        secrets = with_repeats(texts[number], finder.secrets_in(number), known)
        text = masked(texts[number][:MOST_OF_A_PART], secrets)
        yield redacted(storable(unescaped(text)), never_stored)


def unescaped(text: str) -> str:
    """Or the word after a line break in JSON would begin with its "n"."""
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def _rows(
    thread: Thread, tool: ToolPart, text: str, last_version: int | None
) -> Iterator[ToolText]:
    name = storable(tool.part.name[:LONGEST_NAME])
    for start in range(0, max(len(text) - OVERLAP, 1), STRETCH - OVERLAP):
        stretch = text[start : start + STRETCH]
        terms, _ = index_terms(f"{name} {stretch}")
        yield ToolText(
            integration_id=thread.integration_id,
            agent_id=thread.agent_id,
            thread_id=thread.pk,
            fingerprint=tool.fingerprint,
            start=start,
            last_version=last_version,
            kind=tool.part.kind,
            name=name,
            text=stretch,
            terms=terms,
        )
