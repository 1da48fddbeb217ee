"""The ways a request is refused, which each door shows in its own form, and a job fails."""


class Problem(Exception):
    status = 400

    def __init__(self, detail: str, *, field: str | None = None) -> None:
        super().__init__(f"{field}: {detail}" if field else detail)
        self.field = field


class Unauthenticated(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class Erased(Problem):
    status = 410


class Stale(Problem):
    status = 412


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class WorkFailed(Exception):
    """Worth another try. Its message is shown to operators, and holds no conversation text."""

    def __init__(self, cause: str, *, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


class ModelUnavailable(Exception):
    """Its message is written for operators."""
