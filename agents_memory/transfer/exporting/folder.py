from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import connection, transaction

from agents_memory.common.database.hosted import NO_TIME_LIMIT
from agents_memory.common.problems import Invalid


@contextmanager
def exporting_to(folder: Path) -> Iterator[Path]:
    """Gives a place for one moment's data, which appears in the folder whole or not at all."""
    try:
        # Files left from an earlier export could hold what has been erased since.
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise Invalid(f"{folder} is not an empty folder. Choose a new one.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".") as draft, transaction.atomic():
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                cursor.execute(NO_TIME_LIMIT)
            yield Path(draft)
            for path in sorted(Path(draft).iterdir()):
                path.rename(folder / path.name)
    except OSError as error:
        raise Invalid(f"Cannot write {folder}: {error.strerror}.") from None
