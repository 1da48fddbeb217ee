"""The core memory editor: its meter, its versions, and what each changed."""

from itertools import zip_longest
from typing import Any

from agents_memory.common.preconditions import Preconditions, etag
from agents_memory.common.problems import Invalid, Problem, Stale
from agents_memory.console.diffs import section_diffs
from agents_memory.console.forms import (
    ConsoleForm,
    FlagField,
    NumberField,
    PresenceField,
    TextField,
    TextListField,
)
from agents_memory.console.pages import Visit
from agents_memory.core_memory.blocks import Block, write_core
from agents_memory.models import Bucket
from agents_memory.tenancy.access import one
from agents_memory.tenancy.agents import agent_or_new

SHOWN_VERSIONS = 20
# Names and texts, as the editor shows them. Until they are saved, two may share a name.
SectionRows = list[tuple[str, str]]


class CoreQueryForm(ConsoleForm):
    all = FlagField()  # every version, and not only the latest
    saved = FlagField()
    lacks_room = NumberField()  # the tokens of a fact that could not be pinned


class CoreMemoryForm(ConsoleForm):
    name = TextListField()
    text = TextListField()
    version = NumberField()  # the one that the editor was opened on
    restore = TextField(strip=False)  # a version to go back to
    measure = PresenceField()  # only count the tokens

    def rows(self) -> SectionRows:
        """A section with no text is left out, which is how one is removed."""
        typed = zip(self.cleaned["name"], self.cleaned["text"], strict=False)
        return [(name.strip(), text.replace("\r\n", "\n")) for name, text in typed if text.strip()]

    def sections(self) -> dict[str, str]:
        rows = self.rows()
        sections = dict(rows)
        if "" in sections or len(sections) < len(rows):
            raise Invalid("Give each section a name of its own.")
        return sections


def core_panel(visit: Visit, bucket: Bucket | None) -> dict[str, Any]:
    block = _read_block(visit, bucket)
    return _editor(visit, block, list(block.sections.items()))


def submit_core(visit: Visit, bucket: Bucket | None) -> dict[str, Any] | None:
    """The editor to show again, with what was typed. None if it has been saved."""
    visit.require_admin()
    form = CoreMemoryForm(visit.request.POST)
    block = _read_block(visit, bucket)
    rows = list(block.sections.items()) if form.was_sent("restore") else form.rows()
    if form.cleaned["measure"]:
        return _editor(visit, block, rows)
    try:
        _save(visit, block, form)
    except Stale:
        current = _read_block(visit, bucket)
        return _editor(visit, current, rows) | _conflict(current, form.cleaned["version"])
    except Problem as problem:
        error = str(problem).removeprefix("sections: ")
        # The editor keeps its version, or the next save would replace a later one unseen.
        outcome = {"error": error, "opened_version": form.cleaned["version"]}
        return _editor(visit, _read_block(visit, bucket), rows) | outcome
    return None


def _read_block(visit: Visit, bucket: Bucket | None) -> Block:
    return Block(agent_or_new(visit.access, visit.agent), bucket)


def _save(visit: Visit, block: Block, form: CoreMemoryForm) -> None:
    if form.was_sent("restore"):
        sections = one(block.versions, "version", version=form.cleaned["restore"]).sections
    else:
        sections = form.sections()
    write_core(
        visit.access,
        block,
        sections,
        preconditions=Preconditions(match=[etag(form.cleaned["version"])]),
        editor=visit.request.user.username,
    )


def _conflict(current: Block, opened_version: int) -> dict[str, Any]:
    """What somebody else has changed since the editor was opened."""
    opened = current.versions.filter(version=opened_version).first()
    return {
        "conflict": current.latest,
        "their_diffs": section_diffs(opened.sections if opened else {}, current.sections),
    }


def _editor(visit: Visit, block: Block, rows: SectionRows) -> dict[str, Any]:
    query = CoreQueryForm(visit.request.GET).cleaned
    if query["all"]:
        versions = list(block.versions)
        shown = versions
    else:
        # One more than are shown, for the last of them to be compared with.
        versions = list(block.versions[: SHOWN_VERSIONS + 1])
        shown = versions[:SHOWN_VERSIONS]
    history = [
        (version, section_diffs(earlier.sections if earlier else {}, version.sections))
        for version, earlier in zip_longest(shown, versions[1:])
    ]
    return {
        "core": block,
        "conflict": None,
        "error": None,
        "opened_version": block.version,
        "sections": rows,
        "tokens": block.tokens_with(dict(rows)),
        "history": history,
        "has_more": len(versions) > len(shown),
        "lacks_room": query["lacks_room"],
        "was_saved": query["saved"],
    }
