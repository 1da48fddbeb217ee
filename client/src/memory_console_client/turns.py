"""From messages to the requests that append them, so that one bad message costs no other."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any
from uuid import uuid4

from memory_console_client.errors import Refused
from memory_console_client.service import Service, encode, given, plain

TURNS_PER_REQUEST = 1000
# Half of the server's limit, which leaves room for the turn that crosses it.
BYTES_PER_REQUEST = 8 * 2**20
# The server takes these for no id, and would then store a retried turn twice.
PLACEHOLDER_IDS = ("", "__fake_id__")
# Not 410: what was sent along with an erased turn must not come back either.
_REFUSALS_OF_A_TURN = (409, 413, 422)


class TurnsRefused(Refused):
    """Some turns were refused and any others saved. The status and field are the first's."""

    def __init__(self, first: Refused, refused: int, total: int) -> None:
        self._tally = f"{refused:,} of {total:,} refused"
        self._tally += ", the rest saved" if refused < total else ""
        self._first = first
        super().__init__(f"{first} ({self._tally})", first.status, first.field)

    @property
    def cause(self) -> str:
        return f"{self._first.cause} ({self._tally})"


class Batch:
    """The server stores a request whole or not at all, so a refused one is sent again in halves."""

    def __init__(
        self, service: Service, path: str, envelope: Mapping[str, Any], first_index: int
    ) -> None:
        self.size = 0
        self.count = 0
        self._service = service
        self._path = path
        self._ending = encode({"turns": [], **envelope}).removeprefix(b'{"turns": [')
        self._first_index = first_index
        # By place in the caller's list. What is saved or refused stays so if a try breaks off.
        self._requests: list[list[tuple[int, bytes]]] = [[]]
        self._refusals: dict[int, Refused] = {}

    def add(self, message: object) -> None:
        index = self._first_index + self.count
        self.count += 1
        try:
            turn = encode(_stamped(message))
        except Refused as error:
            self._refusals[index] = Refused(f"turns[{index}]: {error}", field=f"turns[{index}]")
        else:
            self._requests[0].append((index, turn))
            self.size += len(turn)

    async def send(self) -> None:
        while self._requests:
            turns = self._requests[0]
            halves = []
            if turns and (error := await self._refusal_of(turns)):
                if len(turns) > 1:
                    halves = [turns[: len(turns) // 2], turns[len(turns) // 2 :]]
                else:
                    self._refusals[turns[0][0]] = _placed(error, turns[0][0])
            self._requests[:1] = halves
        if self._refusals:
            first = self._refusals[min(self._refusals)]
            raise TurnsRefused(first, len(self._refusals), self.count)

    async def _refusal_of(self, turns: list[tuple[int, bytes]]) -> Refused | None:
        """Raises any that would meet every turn alike, such as for another person's thread."""
        body = b'{"turns": [' + b",".join(turn for _, turn in turns) + self._ending
        try:
            await self._service.request("POST", self._path, body)
        except Refused as error:
            is_about_a_turn = (error.field or "").startswith(("turns[", "body"))
            if is_about_a_turn and error.status in _REFUSALS_OF_A_TURN:
                return error
            raise
        return None


def batches(
    service: Service, path: str, envelope: Mapping[str, Any], messages: Iterable[object]
) -> Iterator[Batch]:
    if isinstance(messages, str | bytes | Mapping):
        raise Refused("turns must be a list of messages, each with a role and content")
    batch = Batch(service, path, envelope, 0)
    for count, message in enumerate(messages, 1):
        batch.add(message)
        if batch.count == TURNS_PER_REQUEST or batch.size > BYTES_PER_REQUEST:
            yield batch
            batch = Batch(service, path, envelope, count)
    if batch.count:
        yield batch


def turn_of(role: str, key: str | None, text: str) -> dict[str, str]:
    """For adapters. A message that was edited keeps its key, and must become another turn."""
    digest = sha256(json.dumps([key, role, text]).encode()).hexdigest()
    return {"id": digest[:32], "role": role, "text": text}


def _stamped(message: object) -> dict[str, Any]:
    turn = plain(message)
    if not isinstance(turn, dict):
        raise Refused("it is not a message with a role and content")
    if turn.get("type") == "constructor":  # LangChain's `dumpd`, whose `id` is a class's path
        turn = turn.get("kwargs", {})
    stated = given(turn)
    if str(stated.get("id")).strip() in PLACEHOLDER_IDS:
        del stated["id"]
    if not str(stated.get("at")).strip():
        del stated["at"]
    return {**turn, "id": uuid4().hex, "at": datetime.now(UTC), **stated}


def _placed(error: Refused, index: int) -> Refused:
    """The refusal of a turn that was sent alone, naming its place in the caller's list."""
    field = f"turns[{index}]" + (error.field or "").removeprefix("body").removeprefix("turns[0]")
    return Refused(str(error).replace(error.field or "", field, 1), error.status, field)
