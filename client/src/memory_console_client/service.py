"""Speaks HTTP to the server, and turns every failure into one of our two errors."""

import asyncio
import json
import re
from base64 import b64encode
from collections import deque
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import asynccontextmanager
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from typing import Any
from urllib.parse import quote

import httpx

from memory_console_client.background import background
from memory_console_client.errors import MemoryConsoleError, Refused, Unavailable

JSON = "application/json"
_RETRIABLE = (408, 425, 429)
_ROUTES = {"thread": ("/turns", "/working-memory", "/context"), "user": ("/export",)}


class Service:
    def __init__(self, url: str, key: str, agent: str) -> None:
        if not re.fullmatch(r"https?://[^/\s]+\S*", url):
            raise ValueError("The url must be an address such as https://memory.example.com.")
        if not re.fullmatch(r"[!-~]+", key):
            raise ValueError("Pass key= or set MEMORY_KEY. `memory-console createkey` makes one.")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,128}", agent) or agent in (".", ".."):
            raise ValueError("An agent's name is 1 to 128 letters, digits, '.', '_' or '-'.")
        self._root = f"{url.rstrip('/')}/api/v1"
        self._key = key
        self._agent = agent

    async def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, Any] | None = None,
    ) -> httpx.Response:
        """A path is under the agent's, unless it starts with a slash."""
        url = self._root + (path if path.startswith("/") else f"/agents/{self._agent}/{path}")
        sent = {"Authorization": f"Bearer {self._key}", "Content-Type": JSON, **(headers or {})}
        try:
            response = await background().http.request(
                method,
                url,
                content=body,
                params=given(params or {}),
                headers={name: str(value) for name, value in given(sent).items()},
            )
        except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError) as error:
            raise Refused(f"the request cannot be sent ({type(error).__name__})") from None
        except (httpx.HTTPError, OSError) as error:
            raise Unavailable(f"the server cannot be reached ({type(error).__name__})") from error
        if not response.is_success:
            raise _error_in(response)
        return response


def _error_in(response: httpx.Response) -> MemoryConsoleError:
    status = response.status_code
    kind = Unavailable if status >= 500 or status in _RETRIABLE else Refused
    try:
        problem = response.json()
        return kind(f"HTTP {status}: {problem['detail']}", status, problem.get("field"))
    except (ValueError, LookupError, TypeError):
        return kind(f"HTTP {status}: {response.reason_phrase}", status)


@asynccontextmanager
async def within(seconds: float) -> AsyncIterator[None]:
    """Bounds an exchange with the server, and the reading of its answer."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Unavailable(f"no answer within {seconds:g} s") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Unavailable(f"the answer cannot be read ({type(error).__name__})") from error


def segment(field: str, value: str) -> str:
    """The server decodes %2F before routing, so some values would name another route."""
    text = str(value)
    if text in ("", ".", "..") or text.endswith(_ROUTES[field]):
        raise Refused(f"this {field} is empty, or a URL would read it as another route")
    return quote(text, safe="", errors="replace")


def thread_path(thread: str, route: str = "") -> str:
    return f"threads/{segment('thread', thread)}{route}"


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def encode(document: Any) -> bytes:
    try:
        # A lone surrogate comes out as its JSON escape.
        text = json.dumps(document, ensure_ascii=False, default=plain)
        return text.encode(errors="backslashreplace")
    except (ValueError, TypeError, RecursionError) as error:
        raise Refused(f"it cannot be written as JSON ({type(error).__name__})") from error


def plain(value: Any) -> Any:
    """For what JSON lacks. The providers' message classes are Pydantic models or dataclasses."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if not field.name.startswith("_"))
        return {name: getattr(value, name, None) for name in names}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | deque):
        return list(value)
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, Enum):
        return value.value
    return value.isoformat() if isinstance(value, date) else str(value)
