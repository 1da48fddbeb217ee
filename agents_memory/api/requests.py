"""What a request passes before its route runs: the key, the scope and the size of its body."""

import json
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.http import HttpRequest, HttpResponse
from ninja.parser import Parser
from ninja.security import HttpBearer

from agents_memory.api.errors import View
from agents_memory.common import limits
from agents_memory.common.preconditions import Preconditions
from agents_memory.common.problems import Invalid, Problem, TooLarge, Unauthenticated
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.credentials import access_by_key

PARAMETERS = {
    "cursor",
    "limit",
    "user",
    "project",
    "bucket",
    "status",
    "copies",
    "speaker",
    "as_of",
    "reason",
    "days",
    "private",
    "thread",
    "version",
    "alias",
    "metadata",
}
CHUNK_BYTES = limits.MIB
MOST_DRAINED_BYTES = 128 * limits.MIB


class ApiRequest(HttpRequest):
    auth: Access


class Key(HttpBearer):
    def __init__(
        self, *scopes: str, body_limit: int = limits.JSON_BODY_BYTES, reads_thread: bool = False
    ) -> None:
        super().__init__()
        self.scopes = scopes
        self.body_limit = body_limit
        self.reads_thread = reads_thread

    def __call__(self, request: HttpRequest) -> Access:
        access: Access | None = super().__call__(request)
        if access is None:
            raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
        request.auth = access  # type: ignore[attr-defined]  # so that a refusal is timed too
        access.require(*self.scopes)
        _check_path(request.META.get("memory_console.path_bytes", b""))
        # A misspelt `user` would otherwise widen a list to everyone, in silence.
        if unknown := next((name for name in request.GET if name not in PARAMETERS), None):
            raise Invalid("is not a parameter of this API.", field=unknown)
        request._body = _read_body(request, self.body_limit)
        return access

    def authenticate(self, request: HttpRequest, token: str) -> Access:
        named = request.resolver_match.kwargs if request.resolver_match else {}
        thread = named["thread"] if self.reads_thread else ""
        return access_by_key(token.strip(), agent=named.get("agent", ""), thread=thread)


def release_bodies(get_response: View) -> View:
    """Middleware. A request refers to itself, so it may outlive hundreds of later ones."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        request._body = b""
        request._stream = request.META["wsgi.input"] = BytesIO()  # these keep their buffers
        return response

    return middleware


def _check_path(path: bytes) -> None:
    try:
        path.decode()
    except UnicodeDecodeError:
        raise Invalid("must be percent-encoded UTF-8.", field="path") from None


def _read_body(request: HttpRequest, limit: int) -> bytes:
    """Django reads a chunked body as empty, which would be stored and acknowledged."""
    declared = request.headers.get("Content-Length", "")
    chunked = "Transfer-Encoding" in request.headers
    stream: Any = request.META["wsgi.input"] if chunked else request
    body = _read_whole(stream, limit)
    # Granian reports a chunked body that broke off as one that ended. Only JSON can show it.
    is_json = (
        request.content_type == "application/json" and "Content-Encoding" not in request.headers
    )
    cut_off = chunked and is_json and not _is_json(body)
    if cut_off or (declared.isdecimal() and len(body) != int(declared)):
        raise Invalid("ended before it was complete, or is not the JSON it claims.", field="body")
    return body


def _read_whole(stream: IO[bytes], limit: int) -> bytes:
    """A long body waits in a nameless file meanwhile, so that slow clients take no memory."""
    size = 0
    with SpooledTemporaryFile(CHUNK_BYTES) as file:
        # Past the limit it reads on for a while: a client that is still sending cannot hear us.
        while size <= MOST_DRAINED_BYTES and (chunk := _read_chunk(stream)):
            size += len(chunk)
            if size <= limit:
                file.write(chunk)
        if size > limit:
            raise TooLarge(f"is over the limit of {limits.describe_size(limit)}.", field="body")
        file.seek(0)
        return file.read()


def _read_chunk(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(CHUNK_BYTES)
    except OSError:
        raise Problem("ended before it was complete.", field="body") from None


def _is_json(body: bytes) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True


def preconditions_of(request: ApiRequest) -> Preconditions:
    def tags(name: str) -> list[str] | None:
        if name not in request.headers:
            return None
        # Proxies weaken ETags, and shells strip their quotes.
        bare = (
            tag.strip().removeprefix("W/").strip('"') for tag in request.headers[name].split(",")
        )
        return [tag if tag == "*" else f'"{tag}"' for tag in bare]

    return Preconditions(match=tags("If-Match"), none_match=tags("If-None-Match"))


class StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        try:
            body = json.loads(request.body, parse_constant=_refuse_constant)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise Invalid(f"is not valid JSON at {place}: {error.msg}.", field="body") from None
        except UnicodeDecodeError:
            raise Invalid("is not UTF-8.", field="body") from None
        except RecursionError:
            depth = limits.METADATA_DEPTH
            raise Invalid(
                f"is nested too deeply; metadata may have {depth} levels.", field="body"
            ) from None
        except ValueError:
            raise Invalid("has a number with too many digits.", field="body") from None
        if not isinstance(body, dict):
            raise Invalid("must be a JSON object.", field="body")
        return body


def _refuse_constant(name: str) -> None:
    raise Invalid(f"has {name}, which is not valid JSON.", field="body")


READ, WRITE, ERASE = Key("read"), Key("write"), Key("erase")
APPEND = Key("write", reads_thread=True)
