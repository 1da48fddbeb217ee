import logging

logger = logging.getLogger("memory_console_client")


class MemoryConsoleError(Exception):
    def __init__(self, detail: str, status: int | None = None, field: str | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.field = field

    @property
    def cause(self) -> str:
        """For logs. It leaves out the server's own words, which may quote the request."""
        if self.status is None:
            return str(self)
        return f"HTTP {self.status}" + (f" on {self.field}" if self.field else "")


class Unavailable(MemoryConsoleError):
    """The service is down, slow or failing. Trying again may work."""


class Refused(MemoryConsoleError):
    """The request is wrong or not allowed. Trying again will not help."""
