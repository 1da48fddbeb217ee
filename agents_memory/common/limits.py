"""Every limit on input, and the functions that make input fit to store."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

from agents_memory.common.problems import Invalid, TooLarge

KIB, MIB, GIB = 2**10, 2**20, 2**30
NAME_CHARACTERS = 128
IDENTIFIER_BYTES = 256
LABEL_BYTES = 4 * KIB
TEXT_BYTES = MIB
TURNS_PER_REQUEST = 1000
JSON_BODY_BYTES = 16 * MIB
METADATA_BYTES = 64 * KIB
METADATA_DEPTH = 32
WORKING_MEMORY_BYTES = 32 * MIB
QUERY_BYTES = 8 * KIB
PAGE_DEFAULT, PAGE_MOST = 50, 1000
HITS_DEFAULT, HITS_MOST = 10, 100
INSTRUCTION_BYTES = 4096
RECALL_TOKENS = 1500
LONGEST_RETENTION = 36_500
LARGEST_COUNT = 2**31 - 1
CORE_TOKENS = 100_000
# Of one thread. Past the bytes, as they are stored, the oldest go sooner.
WORKING_MEMORY_VERSIONS, EARLIER_VERSIONS_BYTES = 100, 64 * MIB
LONGEST_RECALL_LOG = 3650
ALIASES_OF_PERSON = 100
CHECKS_OF_AGENT = 100
FACTS_AT_ONCE = 100
# One conversation in a file, which is all that an import holds in memory.
IMPORT_RECORD_BYTES = 64 * MIB
UPLOAD_BYTES = 2 * GIB
ARCHIVE_FILES = 500_000
# An archive may unpack to this many times its size, within these bounds.
UNPACKED_RATIO, UNPACKED_FREE_BYTES, UNPACKED_BYTES = 200, 128 * MIB, 32 * GIB

# Servers decode %2F before routing, so a key with such an ending would read as another route.
THREAD_ROUTES = ("/turns", "/working-memory", "/context")
USER_ROUTES = ("/export",)

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_AGENT_NAME = re.compile(rf"[A-Za-z0-9._-]{{1,{NAME_CHARACTERS}}}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_UNIX_TIME = re.compile(r"\d{9,}(\.\d+)?")
# As seconds this would be the year 5138; as milliseconds it is 1973.
_MILLISECONDS_FROM = 10**11


def describe_size(size: int) -> str:
    if size >= GIB:
        return f"{size // GIB} GiB"
    if size >= MIB:
        return f"{size // MIB} MiB"
    return f"{size // KIB} KiB"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def clean_text(value: Any, field: str, limit: int = TEXT_BYTES) -> str:
    if not isinstance(value, str):
        raise Invalid("must be a string.", field=field)
    text = storable(value)
    if (size := len(text.encode())) > limit:
        raise TooLarge(f"is {size:,} bytes; the limit is {describe_size(limit)}.", field=field)
    return text


def clean_label(value: Any, field: str) -> str | None:
    """A title or a speaker's name."""
    return None if value is None else clean_text(value, field, LABEL_BYTES).strip() or None


def clean_identifier(value: Any, field: str, routes: tuple[str, ...] = ()) -> str:
    if type(value) in (int, float):
        value = str(int(value) if value % 1 == 0 else value)
    if not isinstance(value, str):
        raise Invalid("must be a string or a number.", field=field)
    if found := _UNPRINTABLE.search(value):
        raise Invalid(f"must be printable text, but has U+{ord(found[0]):04X}.", field=field)
    if not 1 <= (size := len(value.encode())) <= IDENTIFIER_BYTES:
        raise Invalid(f"must be 1 to {IDENTIFIER_BYTES} bytes long, not {size}.", field=field)
    if value in (".", ".."):
        raise Invalid(f"cannot be '{value}', which a URL reads as a folder.", field=field)
    if ending := next((route for route in routes if value.endswith(route)), None):
        raise Invalid(f"cannot end in '{ending}', which a URL reads as a route.", field=field)
    return value


def optional_identifier(value: Any, field: str, routes: tuple[str, ...] = ()) -> str | None:
    return None if value is None else clean_identifier(value, field, routes)


def clean_thread_key(value: Any) -> str:
    return clean_identifier(value, "thread", THREAD_ROUTES)


def optional_user(value: Any) -> str | None:
    return optional_identifier(value, "user", USER_ROUTES)


def clean_agent_name(value: str) -> str:
    if not _AGENT_NAME.fullmatch(value):
        raise Invalid(
            f"must be 1 to {NAME_CHARACTERS} letters, digits, '.', '_' or '-'.", field="agent"
        )
    return clean_identifier(value, "agent")


def clean_integration_name(value: str) -> str:
    name = clean_identifier(value.strip(), "integration")
    if "/" in name:
        raise Invalid("cannot contain '/'.", field="integration")
    return name


def clean_metadata(value: Any, field: str) -> dict[str, Any]:
    def clean(node: Any, depth: int) -> Any:
        if isinstance(node, dict | list) and depth > METADATA_DEPTH:
            raise Invalid(f"is nested more than {METADATA_DEPTH} levels deep.", field=field)
        if isinstance(node, dict):
            return {storable(key): clean(item, depth + 1) for key, item in node.items()}
        if isinstance(node, list):
            return [clean(item, depth + 1) for item in node]
        if isinstance(node, float) and not math.isfinite(node):
            raise Invalid("holds a number that is not finite.", field=field)
        return storable(node) if isinstance(node, str) else node

    if value is None:
        return {}
    if not isinstance(value, dict):
        raise Invalid("must be a JSON object.", field=field)
    metadata: dict[str, Any] = clean(value, 1)
    clean_text(
        json.dumps(metadata, ensure_ascii=False, separators=(",", ":")), field, METADATA_BYTES
    )
    return metadata


def optional_time(value: Any, field: str, *, end_of_day: bool = False) -> datetime | None:
    """In UTC. A date alone stands for its first moment or, with `end_of_day`, its last."""
    time = time_as_written(value, field, end_of_day=end_of_day)
    return time and time.astimezone(UTC)


def time_as_written(value: Any, field: str, *, end_of_day: bool = False) -> datetime | None:
    """With its own UTC offset."""
    if value is None or isinstance(value, datetime):
        return value
    try:
        if isinstance(value, str) and _UNIX_TIME.fullmatch(value.strip()):
            value = float(value)
        if type(value) in (int, float):
            seconds = value / 1000 if abs(value) >= _MILLISECONDS_FROM else value
            time = datetime.fromtimestamp(seconds, UTC)
        else:
            text = value.strip()
            if end_of_day and _DATE.fullmatch(text):
                text += "T23:59:59.999999"
            time = datetime.fromisoformat(text)
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
        year = time.astimezone(UTC).year
    except (ValueError, OverflowError, OSError, AttributeError):
        raise Invalid(
            "must be an ISO 8601 time, such as 2026-03-01T09:30:00Z, or Unix seconds or "
            "milliseconds.",
            field=field,
        ) from None
    # The calendar's very ends overflow when they are shown in another time zone.
    if not 1000 <= year <= 9000:
        raise Invalid("must lie between the years 1000 and 9000.", field=field)
    return time
