from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    part: str
    seen: str
    remedy: str = ""

    @property
    def is_failure(self) -> bool:
        return self.verdict == "FAIL"

    def __str__(self) -> str:
        remedy = f"\n{'':26}{self.remedy}" if self.remedy else ""
        return f"{self.verdict:6}{self.part:19} {self.seen}{remedy}"


def ok(part: str, seen: str) -> Finding:
    return Finding("ok", part, seen)


def note(part: str, seen: str, remedy: str = "") -> Finding:
    return Finding("note", part, seen, remedy)


def failed(part: str, seen: str, remedy: str) -> Finding:
    return Finding("FAIL", part, seen, remedy)
