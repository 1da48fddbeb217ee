"""Calls an OpenAI-compatible endpoint, and names each way in which that fails."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import openai

from agents_memory.common.problems import WorkFailed

LONGEST_PAUSE_SECONDS = 3600
BAD_REQUEST_STATUSES = (400, 413, 422)


class TimedOut(WorkFailed):
    pass


class ErrorAnswer(WorkFailed):
    """The endpoint's own words may quote the conversation, so `detail` is never shown or logged."""

    def __init__(self, cause: str, *, status: int, detail: str, pause: float) -> None:
        super().__init__(cause, pause=pause)
        self.status, self.detail = status, detail

    @property
    def is_bad_request(self) -> bool:
        return self.status in BAD_REQUEST_STATUSES


class Endpoint:
    def __init__(self, name: str, *, settings: str, url: str, key: str, timeout: float) -> None:
        """`name` starts its messages, and `settings` is the middle of its variables' names."""
        # The queue retries, where the attempts are counted and shown.
        self._client = openai.OpenAI(
            base_url=url, api_key=key or "none", timeout=timeout, max_retries=0
        )
        self._name, self._settings = name, f"MEMORY_{settings}"

    def call(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Posts the body, or with none gets the path. What is no JSON object comes back empty."""
        try:
            if body is None:
                content = self._client.get(path, cast_to=bytes)
            else:
                content = self._client.post(path, cast_to=bytes, body=body)
        except openai.APITimeoutError:
            raise TimedOut(f"{self._name} did not answer in time.", pause=1) from None
        except openai.APIConnectionError:
            cause = f"{self._name} could not be reached at {self._settings}_URL."
            raise WorkFailed(cause, pause=1) from None
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("Retry-After", "")
            raise self._failure(error.status_code, error.response.text, retry_after) from None
        try:
            answer = json.loads(content)
        except ValueError:
            return {}
        if not isinstance(answer, dict):
            return {}
        if answer.get("error"):
            raise self.failure_within(answer["error"])
        return answer

    def failure_within(self, error: object) -> ErrorAnswer:
        """OpenRouter sends its 200 before the model starts, and a later error in the body."""
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        return self._failure(status, json.dumps(error))

    def _failure(self, status: int, detail: str, retry_after: str = "") -> ErrorAnswer:
        # OpenRouter's moderation, which is about this text and no outage.
        if status == 403 and "flagged_input" in detail:
            cause = f"{self._name} refused to read this."
            return ErrorAnswer(cause, status=status, detail=detail, pause=0)
        hint = {
            401: f" Check {self._settings}_KEY.",
            402: " Its account has no credit left.",
            404: f" Check {self._settings}_URL and {self._settings}_MODEL.",
        }
        cause = f"{self._name} answered {status}.{hint.get(status, '')}"
        pause = 0 if status in BAD_REQUEST_STATUSES else _seconds(retry_after)
        return ErrorAnswer(cause, status=status, detail=detail, pause=pause)


def _seconds(retry_after: str) -> float:
    seconds = 1.0
    with suppress(ValueError, TypeError):
        if re.fullmatch(r"[\d.]+", retry_after):
            seconds = float(retry_after)
        else:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 1), LONGEST_PAUSE_SECONDS)
