"""Tells from a tool's result that the tool failed, and did not only find something that had."""

import json
import re
from typing import Any

# Of a longer result, only the first field is read.
LONGEST_PARSED = 20_000
_OPENING = re.compile(
    r"[\s\[<❌⚠\ufe0f]{0,20}+("
    r"[\w.]{0,80}(error|exception)( -?\d+| code)?(\s*[:!\]>]| - |\s*$|\()|"
    r"(mcp|http|api|tool|internal( server)?|unexpected) error( -?\d+)?\s*(:|$)|"
    r"error (executing|invoking|calling|running|while|when|during|occurred|in (tool|call))\b|"
    r"error (?!handling|logging|reporting|tracking|monitoring)\w+ing [^\n:]{1,80}:|"
    r"(tool|function)( \S+)?( (call|execution))? (failed|raised|timed out)\b|failed to \w|"
    r"traceback \(|an (unexpected )?(error|exception) (has )?occurred|"
    r"""\{\s*["'](error["']\s*:\s*(?!\s|null|none|false|0|["']{2}|\[\]|\{\})|"""
    r"""status["']\s*:\s*["']error["']|(success|ok)["']\s*:\s*false))""",
    re.IGNORECASE,
)
_IS_OBJECT = re.compile(r"\s*\{")
_MAY_HAVE_FAILED = re.compile("error|fail|success|ok[\\\\\"']", re.IGNORECASE)
_PYTHON_LITERAL = re.compile(
    r""" "(?:[^"\\]|\\.)*+"?|'((?:[^'\\]|\\.)*+)'?|\b(True|False|None)\b """, re.VERBOSE
)
_WRAPPERS = {"result", "output", "response", "content", "value"}
_EXPLANATIONS = {"status", "message", "reason", "detail", "details", "code", "data"}


def reports_error(text: str) -> bool:
    if _OPENING.match(text):
        return True
    if len(text) > LONGEST_PARSED or not (_IS_OBJECT.match(text) and _MAY_HAVE_FAILED.search(text)):
        return False
    try:
        return _has_failed(_parsed(text))
    except (ValueError, RecursionError):
        return False


def _parsed(text: str) -> Any:
    """JSON, or a dictionary as Python prints it."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(_PYTHON_LITERAL.sub(_as_json, text))


def _as_json(literal: re.Match[str]) -> str:
    if literal[2]:
        return literal[2].lower().replace("none", "null")
    return literal[0] if literal[1] is None else json.dumps(literal[1])


def _has_failed(result: Any) -> bool:
    if isinstance(result, str):
        return reports_error(result)
    if not isinstance(result, dict):
        return False
    fields = {key.lower().replace("_", ""): value for key, value in result.items()}
    if len(fields) == 1 and fields.keys() <= _WRAPPERS:
        return _has_failed(*fields.values())
    if fields.get("success") is False or fields.get("ok") is False or fields.get("iserror") is True:
        return True
    if fields.get("success") is True or fields.get("ok") is True:
        return False
    status = str(fields.get("status")).lower()
    # With other fields, it is the record of a payment or a build that failed.
    if status in ("fail", "failed", "failure"):
        return fields.keys() <= {*_EXPLANATIONS, "error", "errors"}
    error = fields.get("error")
    has_error = bool(error) and (error is True or isinstance(error, str | dict))
    has_only_errors = bool(fields.get("errors")) and isinstance(fields["errors"], list)
    return (
        status == "error" or has_error or (has_only_errors and fields.keys() <= {"errors", "data"})
    )
