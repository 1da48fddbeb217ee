from dataclasses import dataclass

from agents_memory.common.problems import Stale


def etag(version: int) -> str:
    return f'"{version}"'


@dataclass
class Preconditions:
    """The ETags of If-Match and If-None-Match. None: the header was not sent."""

    match: list[str] | None = None
    none_match: list[str] | None = None

    def __bool__(self) -> bool:
        return self.match is not None or self.none_match is not None

    def check(self, noun: str, version: int) -> None:
        """Version 0 is of a thing that does not exist."""
        tags = {"*", etag(version)} if version else {etag(0)}
        state = f"is at version {version}" if version else "does not exist"
        if self.match is not None and not tags.intersection(self.match):
            raise Stale(f"the {noun} {state}.", field="If-Match")
        if version and tags.intersection(self.none_match or ()):
            raise Stale(f"the {noun} exists, and {state}.", field="If-None-Match")
