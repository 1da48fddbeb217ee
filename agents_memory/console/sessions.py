"""Django's sessions in the database, read without the ORM since every page and poll reads one."""

from typing import Any

from django.contrib.sessions.backends import db

from agents_memory.common.limits import storable
from agents_memory.console.sql import session_data


# The name is part of the salt with which stored sessions are signed.
class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        data = session_data(storable(self.session_key or ""))
        # Django's own also drops a key that is not known.
        return super().load() if data is None else self.decode(data)
