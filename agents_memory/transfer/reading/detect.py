"""Tells the format of a file, a folder or a zip, and which of its files matter."""

from collections.abc import Iterator
from dataclasses import dataclass

from agents_memory.common.problems import Invalid
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import (
    FileFormat,
    archive,
    langfuse,
    logs,
    octo,
    openmemory,
    strands,
    traces,
    workspace,
)
from agents_memory.transfer.reading.records import LeftOut, ReadingState, Record

# The first that selects any file reads the import, so the most general comes last.
FORMATS = [
    archive.FORMAT,
    octo.FORMAT,
    strands.FORMAT,
    openmemory.FOLDER,
    langfuse.FOLDER,
    logs.CHATGPT_OR_CLAUDE_FOLDER,
    logs.CODING_AGENT_FOLDER,
    workspace.FORMAT,
    traces.FORMAT,
    logs.FORMAT,
]


@dataclass
class DetectedFiles:
    files: list[File]
    format: FileFormat
    left_out: int

    def records(self, reading: ReadingState) -> Iterator[Record]:
        if self.left_out:
            reading.remark(f"Files that hold no memory were left out: {self.left_out:,}.")
        for record in self.format.read(self.files, reading):
            if isinstance(record, LeftOut):
                reading.remark(record.remark)
            else:
                yield record


def detect(files: list[File]) -> DetectedFiles:
    names = {file.name for file in files}
    if "[Content_Types].xml" in names or "META-INF/manifest.xml" in names:
        raise Invalid(
            "This is a spreadsheet or a document. Save it as CSV or xlsx, and import that."
        )
    if "manifest.json" in names and any(name.endswith(".copy") for name in names):
        raise Invalid("This is a backup. The `restore` command reads it.")
    for file_format in FORMATS:
        if selected := file_format.select(files):
            return DetectedFiles(selected, file_format, left_out=len(files) - len(selected))
    raise Invalid(
        "Nothing here can be imported. Expected JSON, JSON Lines, CSV, TSV or xlsx files, "
        "an Octo or Strands folder, a CowAgent workspace or an archive."
    )
