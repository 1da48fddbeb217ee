"""Working space on disk, for what would otherwise make memory grow with a file."""

import json
import sqlite3


def scratch_database(schema: str) -> sqlite3.Connection:
    """SQLite gives an unnamed database a file that no other process sees, and that goes with it."""
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return database


class DiskSet:
    def __init__(self) -> None:
        self._database = scratch_database("CREATE TABLE members (key PRIMARY KEY) WITHOUT ROWID")

    def add(self, *key: object) -> None:
        self._database.execute("INSERT OR IGNORE INTO members VALUES (?)", [json.dumps(key)])

    def has(self, *key: object) -> bool:
        found = self._database.execute("SELECT 1 FROM members WHERE key = ?", [json.dumps(key)])
        return found.fetchone() is not None

    def close(self) -> None:
        self._database.close()
