"""A session of Gemini CLI: one document, or a log of changes to one, a change on each line."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.formats import Entry, JsonFormat, LogFormat
from agents_memory.transfer.reading.records import Conversation, LeftOut, ReadingState, Record

NAME = "Gemini CLI session"
_NOTICES = blocks.notice_pattern(
    "session_context|hook_context|state_snapshot",
    [
        r"/[a-z][\w:-]*(?:\s|\Z)",  # a command, and not a path
        "This is the Gemini CLI. We are setting up the context",
        r"System: Please continue\.",
        "I ran the following shell command:",
        "Here is (?:the user's editor context|a summary of changes in the user's editor context)",
    ],
)
# What follows it is the files that the person named with @.
_FILES_HEADING = "--- Content from referenced files ---"
# The CLI answers its own notices in the model's name.
_CANNED_REPLIES = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")


class _Session:
    def __init__(self) -> None:
        self.about: Json = {}
        # By their ids. Compression shortens the context, and leaves the transcript.
        self.transcript: dict[str, Json] = {}
        self.context: dict[str, Json] = {}

    def apply(self, change: Fields) -> None:
        if target := change.text("$rewindTo"):
            for listed in (self.transcript, self.context):
                while target in listed:
                    listed.popitem()
        elif "$patch" in change:
            self._patch(change.child("$patch"))
        elif "type" in change:  # a message is written again whenever it changes
            key = change.text("id") or f"#{len(self.transcript)}"
            self.transcript[key] = self.context[key] = change.raw
        else:
            self._set(change.child("$set") if "$set" in change else change)

    def _set(self, values: Fields) -> None:
        for name in ("session_id", "start_time", "summary", "kind"):
            self.about[name] = values.get(name) or self.about.get(name)
        if "messages" not in values:
            return
        known = {_gist(Fields(message)) for message in self.transcript.values()}
        self.context = {}
        for index, message in enumerate(values.children("messages")):
            if isinstance(message.raw, dict):
                key = message.text("id") or f"#{index}"
                self.context[key] = message.raw
                if _gist(message) not in known:
                    self.transcript.setdefault(key, message.raw)

    def _patch(self, patch: Fields) -> None:
        """It brings the log into line with the context, so what was said stays as it was."""
        for update in (patch, *patch.children("updates")):
            if (key := update.text("id")) in self.context:
                self.context[key] = self.context[key] | update.raw
        for removed in patch.children("remove_ids"):
            self.context.pop(str(removed.raw), None)


def _gist(message: Fields) -> tuple[str, str]:
    return message.text("type"), blocks.words_in(_blocks(message.get("content")))


def _replay(place: str, changes: Iterable[Fields]) -> Record:
    session = _Session()
    for change in changes:
        session.apply(change)
    about = session.about
    if about.get("kind") == "subagent":
        return LeftOut(place, "What sub-agents were told and answered was left out.")
    envelope = {
        "id": about.get("session_id"),
        "title": about.get("summary"),
        "created_at": about.get("start_time"),
    }
    messages, context = _messages(session.transcript), _messages(session.context)
    return Conversation(place, messages, envelope, has_ids=True, context=context)


def _messages(records: dict[str, Json]) -> list[Json]:
    messages: list[Json] = []
    answered: set[str] = set()
    for record in map(Fields, records.values()):
        fields = {"id": record.get("id"), "at": record.get("timestamp")}
        content = _blocks(record.get("content"))
        kind = record.text("type").strip().lower()
        if kind == "user":
            # A result may stand both with its call and in a message of its own.
            content = [each for each in content if each.get("tool_use_id") not in answered]
            messages += _from_person(record, content, fields)
        elif kind == "gemini" and blocks.words_in(content) not in _CANNED_REPLIES:
            thoughts = [each.text("description") for each in record.children("thoughts")]
            content = [*map(blocks.thinking, thoughts), *content]
            for call in record.children("tool_calls"):
                content.append(blocks.tool_call(call.get("id"), call.get("name"), call.get("args")))
                if "result" in call:
                    answered.add(call.text("id"))
                    content += (
                        each for each in _blocks(call.get("result")) if "tool_use_id" in each
                    )
            messages.append({**fields, "role": "assistant", "content": content})
        elif kind not in ("gemini", "info", "warning", "error"):  # so that the report counts it
            messages.append({"role": "system", "content": content})
    return messages


def _from_person(record: Fields, content: list[Json], fields: Json) -> list[Json]:
    if any("tool_use_id" in block for block in content):  # any text beside a result is the tool's
        return [{"role": "system", "content": content}]
    typed = _blocks(record.get("display_content")) or list(
        takewhile(lambda block: _FILES_HEADING not in blocks.words_in([block]), content)
    )
    if content and not typed:  # the first versions joined the parts
        typed = [blocks.text(blocks.words_in(content).partition(_FILES_HEADING)[0].strip())]
    added = [block for block in content if block not in typed]
    messages = blocks.from_person(typed, _NOTICES, **fields)
    return [*messages, {"role": "system", "content": added}] if added else messages


def _blocks(content: object) -> list[Json]:
    found = []
    for part in map(Fields, content if isinstance(content, list) else [content]):
        if words := part.raw if isinstance(part.raw, str) else part.text("text"):
            found.append(blocks.thinking(words) if part.get("thought") else blocks.text(words))
        elif "function_response" in part:
            result = part.child("function_response")
            found.append(blocks.tool_result(result.text("id"), result.get("response")))
        elif "inline_data" in part or "file_data" in part:
            found.append({"type": "file"})
    return found


def _is_header(item: Fields) -> bool:
    return "session_id" in item and "project_hash" in item


def _is_change(entry: Fields) -> bool:
    return entry.text("type") == "gemini" or (_is_header(entry) and "messages" not in entry)


def _read_log(place: str, entries: Iterator[Entry], _: ReadingState) -> Iterator[Record]:
    yield _replay(place, (entry for _place, entry in entries))


FORMAT = JsonFormat(NAME, "project_hash", _is_header, lambda place, item: _replay(place, [item]))
LOG = LogFormat(NAME, _is_change, _read_log)
