"""OTLP over HTTP. Its specification, and not this API's habits, says how to answer."""

import json
import zlib
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Router

from agents_memory.api.errors import View
from agents_memory.api.requests import ApiRequest, Key
from agents_memory.common import limits
from agents_memory.common.json_object import Json
from agents_memory.common.problems import Problem, TooLarge
from agents_memory.messages.fields import Fields
from agents_memory.traces.receiving import receive_spans
from agents_memory.traces.spans import otlp_spans

router = Router(tags=["OpenTelemetry"])
PROTOBUF, JSON = "application/x-protobuf", "application/json"
# A batch has up to 512 spans, and each may hold a whole history.
BODY_BYTES = 64 * limits.MIB
EXPORT = Key("write", body_limit=BODY_BYTES)
# The gRPC code that goes with each HTTP status. Any other is INVALID_ARGUMENT.
_CODES, _INVALID_ARGUMENT = {401: 16, 403: 7, 404: 5, 413: 8, 500: 13, 503: 14}, 3
_ANY = {
    JSON: {"schema": {"type": "object"}},
    PROTOBUF: {"schema": {"type": "string", "format": "binary"}},
}
_DESCRIBED = {
    "requestBody": {"required": True, "content": _ANY},
    "responses": {
        200: {"description": "OK", "content": _ANY},
        "4XX": {"description": "A Status", "content": _ANY},
    },
}


class Unsupported(Problem):
    status = 415


@router.post("/otel/v1/traces", auth=EXPORT, openapi_extra=_DESCRIBED)
def export_traces(request: ApiRequest) -> HttpResponse:
    """Stores the conversations in these spans. Spans that hold none are accepted and dropped."""
    resources = Fields(_document(request)).children("resource_spans")
    rejected = receive_spans(
        request.auth, (span for each in resources for span in otlp_spans(each))
    )
    partly = {"rejectedSpans": str(rejected.total()), "errorMessage": " ".join(list(rejected)[:5])}
    return _answer(
        request,
        {"partialSuccess": partly} if rejected else {},
        _messages().ExportTraceServiceResponse,
    )


@router.post("/otel/v1/metrics", auth=EXPORT, include_in_schema=False)
@router.post("/otel/v1/logs", auth=EXPORT, include_in_schema=False)
def drop_other_signals(request: ApiRequest) -> HttpResponse:
    """An SDK sends these to the same endpoint, and would log an error every few seconds."""
    return _answer(request, {}, _messages().ExportTraceServiceResponse)


def refusals_as_status(get_response: View) -> View:
    """Middleware. An exporter expects a Status message, in the encoding that it sent."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_problem = response.get("Content-Type") == "application/problem+json"
        if not (is_problem and request.path_info.startswith("/api/v1/otel/")):
            return response
        from google.rpc.status_pb2 import Status

        problem = json.loads(response.content)
        status = {
            "code": _CODES.get(response.status_code, _INVALID_ARGUMENT),
            "message": problem["detail"],
        }
        answer = _answer(
            request, status if request.content_type == PROTOBUF else problem | status, Status
        )
        response.content, response["Content-Type"] = answer.content, answer["Content-Type"]
        response.status_code = 400 if response.status_code == 422 else response.status_code
        return response

    return middleware


def _messages() -> Any:
    # Imported here so that only those who send traces pay for protobuf's memory.
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

    return trace_service_pb2


def _document(request: HttpRequest) -> Json:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError

    if request.content_type not in (PROTOBUF, JSON):
        raise Unsupported(f"must be {PROTOBUF} or {JSON}.", field="Content-Type")
    body = _decompressed(request)
    try:
        if request.content_type == PROTOBUF:
            return dict(MessageToDict(_messages().ExportTraceServiceRequest.FromString(body)))
        document = json.loads(body)
    except (DecodeError, ValueError, RecursionError):
        document = None
    if not (
        isinstance(document, dict)
        and isinstance(Fields(document).get("resource_spans") or [], list)
    ):
        raise Problem("is not an ExportTraceServiceRequest in its Content-Type.", field="body")
    return document


def _decompressed(request: HttpRequest) -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding in ("identity", "none"):
        return request.body
    if encoding not in ("gzip", "deflate"):
        raise Unsupported("must be gzip or deflate.", field="Content-Encoding")
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either's header
    try:
        body = stream.decompress(request.body, BODY_BYTES + 1)
    except zlib.error:
        body = b""
    if len(body) > BODY_BYTES:
        raise TooLarge(f"is over the limit of {limits.describe_size(BODY_BYTES)}.", field="body")
    if not stream.eof:
        raise Problem(f"is not whole {encoding} data.", field="body")
    return body


def _answer(request: HttpRequest, document: Json, message: Any) -> HttpResponse:
    if request.content_type != PROTOBUF:
        return HttpResponse(json.dumps(document), content_type=JSON)
    from google.protobuf.json_format import ParseDict

    return HttpResponse(ParseDict(document, message()).SerializeToString(), content_type=PROTOBUF)
