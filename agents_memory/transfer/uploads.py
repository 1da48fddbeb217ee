"""A file uploaded in the console. It waits in Postgres, so that any worker can import it."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import IO, Any

from django.db import transaction
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Invalid, Problem, TooLarge
from agents_memory.jobs.batch import Batch
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Upload, UploadPiece
from agents_memory.tenancy.access import Access
from agents_memory.transfer.importer import Options, import_files
from agents_memory.transfer.reading.detect import DetectedFiles, detect
from agents_memory.transfer.reading.files import files_in_stream
from agents_memory.transfer.report import Report

PIECE_BYTES = limits.MIB
PROGRESS_SECONDS = 0.5
State = Upload.State


@transaction.atomic
def keep_upload(access: Access, file: IO[bytes], *, name: str, size: int) -> Upload:
    if size > limits.UPLOAD_BYTES:
        limit = limits.describe_size(limits.UPLOAD_BYTES)
        raise TooLarge(f"An upload may be {limit} at most. The `import` command takes any size.")
    upload = Upload.objects.create(
        integration=access.integration,
        actor=access.actor,
        name=limits.storable(name),
        size=size,
        at=timezone.now(),
    )
    for number, data in enumerate(iter(partial(file.read, PIECE_BYTES), b"")):
        upload.pieces.create(number=number, data=data)
    with open_upload(upload):  # a file that cannot be opened is not kept
        return upload


@contextmanager
def open_upload(upload: Upload) -> Iterator[DetectedFiles]:
    def opener() -> IO[bytes]:
        return io.BufferedReader(_UploadReader(upload), PIECE_BYTES)

    with files_in_stream(opener, upload.size) as files:
        yield detect(files)


def start_import(upload: Upload, options: Options) -> None:
    waiting = Upload.objects.filter(pk=upload.pk, state=State.PREVIEW)
    waiting.update(state=State.IMPORTING, options=asdict(options), queued_at=timezone.now())
    wake_workers(Upload)


class _UploadReader(io.RawIOBase):
    """The pieces as one file, of which one piece is in memory at a time."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._position = 0
        self._piece_number: int | None = None
        self._piece = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._upload.size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._upload.size:
            return 0
        number, offset = divmod(self._position, PIECE_BYTES)
        if self._piece_number != number:
            piece = self._upload.pieces.filter(number=number).first()
            if piece is None:
                raise Invalid("The upload was discarded.")
            self._piece_number = number
            self._piece = bytes(piece.data)
        data = self._piece[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _Stopped(Exception):
    pass


def import_uploads(batch: Batch[Upload]) -> None:
    """After a crash it starts again from the top, which adds only what is missing."""
    for upload in batch.jobs.select_related("integration"):
        with batch.attempting(upload.pk):
            try:
                report = _import(upload, batch)
            except Problem as problem:
                report = Report(problems=[str(problem)], refused=1)
            except _Stopped:
                continue
            end_import(upload, State.DONE, report=asdict(report), share=1, at=timezone.now())


def _import(upload: Upload, batch: Batch[Upload]) -> Report:
    shown_at = 0.0

    def show_progress(share: float, report: Report) -> None:
        nonlocal shown_at
        if time.monotonic() < shown_at + PROGRESS_SECONDS:
            return
        shown_at = time.monotonic()
        still_wanted = Upload.objects.filter(pk=upload.pk, state=State.IMPORTING)
        if not still_wanted.update(share=share, report=asdict(report)):
            raise _Stopped
        batch.renew_lease(upload.pk)

    access = Access(upload.integration, actor=upload.actor)
    with open_upload(upload) as files:
        return import_files(access, files, Options(**upload.options), progress=show_progress)


@transaction.atomic
def end_import(upload: Upload, state: str, **results: Any) -> None:
    """What has gone in stays."""
    Upload.objects.filter(pk=upload.pk, state=State.IMPORTING).update(state=state, **results)
    UploadPiece.objects.filter(upload=upload).delete()
