"""A file, a folder or a zip as named streams of text."""

import codecs
import gzip
import io
import json
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from agents_memory.common import limits
from agents_memory.common.problems import Invalid, TooLarge
from agents_memory.messages.fields import Fields

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Opener = Callable[[], IO[bytes]]
HEAD_CHARACTERS = 2**16
_GZIP_START = b"\x1f\x8b"
_ZSTD_START = b"\x28\xb5\x2f\xfd"
# Spaces and byte-order marks, in any encoding.
_BLANK = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"
_WORKBOOK_PART = "xl/workbook.xml"
_CONVERSATIONS = re.compile(r"(.*/)?conversations[^/]*\.(json|zip)", re.IGNORECASE)
_ZIP_STARTS = (b"PK\x03", b"PK\x05")  # the second is an empty zip's
_ENCRYPTED_FLAG = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, gzip.BadGzipFile, zstd.ZstdError)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 nearly always come from a Windows editor.

    chardet and charset-normalizer choose one encoding for the whole file, so one such byte in a
    UTF-8 log spoils all its other accents. They also hold what they judge in memory, and from a
    sample they misread a file whose first accent comes later.
    """
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


class _CountingReader(io.RawIOBase):
    """Tells `count` the size of each read."""

    def __init__(self, file: IO[bytes] | io.BufferedIOBase, count: Callable[[int], None]) -> None:
        self._file = file
        self._count = count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._count(len(data))
        return len(data)


@dataclass
class File:
    # Its path within the folder or zip. Empty for a file on its own.
    name: str
    size: int
    opener: Opener
    # Told of the bytes that are read.
    progress: Callable[[int], None] = field(default=lambda _: None)

    def place(self, within: str = "") -> str:
        if self.name and within:
            return f"{self.name}, {within}"
        return self.name or within or "the file"

    @contextmanager
    def text(self, *, is_counted: bool = True) -> Iterator[io.TextIOWrapper]:
        try:
            with self.opener() as raw:
                count = self.progress if is_counted else _ignore
                stream = io.BufferedReader(_CountingReader(raw, count))
                if unpacked := _unpacking(stream):
                    limit = _UnpackingLimit(self.size)
                    stream = io.BufferedReader(_CountingReader(unpacked, limit.count))
                encoding = json.detect_encoding(stream.peek(4)[:4])
                errors = "windows-1252" if encoding.startswith("utf-8") else "replace"
                yield io.TextIOWrapper(stream, encoding=encoding, errors=errors)
        except _DAMAGE:
            raise Invalid("the compressed data is damaged or cut off.") from None
        except OSError as error:
            raise Invalid(f"cannot be read: {error.strerror or error}.") from None

    def head(self) -> str:
        """To tell its format by. It is empty for a damaged file, which reading then reports."""
        with suppress(Invalid), self.text(is_counted=False) as text:
            return text.read(HEAD_CHARACTERS)
        return ""

    def whole(self) -> str:
        with self.text() as text:
            content = text.read(limits.IMPORT_RECORD_BYTES + 1)
        if len(content) > limits.IMPORT_RECORD_BYTES:
            raise TooLarge(f"is over {limits.describe_size(limits.IMPORT_RECORD_BYTES)}.")
        return content

    def json_object(self) -> Fields:
        try:
            value = json.loads(self.whole())
        except (ValueError, RecursionError) as error:
            raise Invalid(f"not valid JSON: {error}.") from None
        if not isinstance(value, dict):
            raise Invalid("must be a JSON object.")
        return Fields(value)

    @contextmanager
    def zip(self) -> Iterator[zipfile.ZipFile]:
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(self.opener())
                if isinstance(stream, zipfile.ZipExtFile):
                    # Each step back in a zip's member would unpack it again from the start.
                    copy = stack.enter_context(TemporaryFile())
                    shutil.copyfileobj(stream, copy)
                    stream = copy
                archive = zipfile.ZipFile(stream)
            except (*_DAMAGE, NotImplementedError, ValueError, OSError):
                raise Invalid("This zip is damaged or cut off. Download it again.") from None
            yield archive

    @contextmanager
    def workbook(self) -> Iterator[IO[bytes]]:
        """The bytes of an xlsx file, which is a zip and has the limits of one."""
        with self.zip() as archive:
            _members(archive, _UnpackingLimit(self.size))
            if _WORKBOOK_PART not in archive.namelist():
                raise Invalid("it is a zip within a zip. Unpack it, and import the folder.")
            assert archive.fp
            yield archive.fp


def _unpacking(stream: "io.BufferedReader[Any]") -> io.BufferedIOBase | None:
    start = stream.peek(len(_ZSTD_START))
    if start.startswith(_GZIP_START):
        return gzip.GzipFile(fileobj=stream)
    return zstd.ZstdFile(stream) if start.startswith(_ZSTD_START) else None


def _ignore(_: int) -> None:
    pass


class _UnpackingLimit:
    """Counts unpacked bytes, and refuses more than an honest archive of this size holds."""

    def __init__(self, packed_size: int) -> None:
        allowed = max(packed_size * limits.UNPACKED_RATIO, limits.UNPACKED_FREE_BYTES)
        self._most = min(allowed, limits.UNPACKED_BYTES)
        self._unpacked = 0

    def count(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > self._most:
            raise TooLarge(
                f"This archive unpacks to more than {limits.describe_size(self._most)}, the limit "
                "for one of its size. If you trust it, unpack it and import the folder."
            )


def opener_of(path: Path) -> Opener:
    return lambda: path.open("rb")


@contextmanager
def files_in_folder(folder: Path) -> Iterator[list[File]]:
    """Links are not followed, so nothing outside the folder is read."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = filter(_is_visible, folders)
        for path in (Path(parent, name) for name in names if _is_visible(name)):
            if path.is_file() and not path.is_symlink():
                name = path.relative_to(folder).as_posix()
                found.append(File(name, path.stat().st_size, opener_of(path)))
    with ExitStack() as stack:
        yield _with_zips_opened(found, stack, _UnpackingLimit(sum(file.size for file in found)))


@contextmanager
def files_in_stream(opener: Opener, size: int) -> Iterator[list[File]]:
    """The members of a zip, or else the file itself."""
    file = File("", size, opener)
    with opener() as stream:
        start = stream.read(HEAD_CHARACTERS)
    if len(start) < HEAD_CHARACTERS and not start.strip(_BLANK):
        raise Invalid("This file is empty.")
    if not start.startswith(_ZIP_STARTS):
        yield [file]
        return
    with ExitStack() as stack:
        archive = stack.enter_context(file.zip())
        if _WORKBOOK_PART in archive.namelist():
            yield [file]
        else:
            limit = _UnpackingLimit(size)
            yield _with_zips_opened(_members(archive, limit), stack, limit)


def _with_zips_opened(files: list[File], stack: ExitStack, limit: _UnpackingLimit) -> list[File]:
    """The files, with the members of the zips among them. That goes one level deep.

    An account's export keeps its conversations apart. Its other zips are large, and hold uploads.
    """
    conversations = {file.name for file in files if _CONVERSATIONS.fullmatch(file.name)}
    found = []
    for file in files:
        is_wanted = file.name in conversations or not conversations
        if not (is_wanted and file.name.lower().endswith(".zip")):
            found.append(file)
            continue
        try:
            members = _members(stack.enter_context(file.zip()), limit)
        except Invalid as problem:
            if conversations:
                raise Invalid(f"{file.name}: {problem}") from None
            found.append(file)  # it is reported if it comes to be read
        else:
            found += (replace(each, name=f"{file.name}/{each.name}") for each in members)
        if len(found) > limits.ARCHIVE_FILES + len(files):
            raise TooLarge(f"These zips hold more than {limits.ARCHIVE_FILES:,} files.")
    return sorted(found, key=lambda file: file.name)


def _members(archive: zipfile.ZipFile, limit: _UnpackingLimit) -> list[File]:
    entries = archive.infolist()
    if len(entries) > limits.ARCHIVE_FILES:
        raise TooLarge(f"This zip holds more than {limits.ARCHIVE_FILES:,} files.")
    # zipfile reads no more of a member than it declares.
    limit.count(sum(entry.file_size for entry in entries))
    found = []
    for entry in entries:
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise Invalid(f"This zip has a path that leads out of it: {entry.filename[:200]!r}.")
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise Invalid("This zip has a password. Unpack it, and import the folder.")
        if not entry.is_dir() and all(map(_is_visible, path.parts)):
            found.append(File(str(path), entry.file_size, partial(_open_member, archive, entry)))
    return found


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks a block of the others whole, however large it turns out.
        raise Invalid("is packed by an unusual method. Unpack the zip, and import the folder.")
    return archive.open(entry)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
