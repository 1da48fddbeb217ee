"""The core memory editor: its meter, its versions, and what each changed."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from django.http import QueryDict

from agents_memory.common import limits
from agents_memory.common.preconditions import Preconditions, etag
from agents_memory.common.problems import Invalid, Problem, Stale
from agents_memory.console.pages import Visit
from agents_memory.core_memory.blocks import Block, write_core
from agents_memory.models import Bucket, CoreVersion
from agents_memory.tenancy.access import one
from agents_memory.tenancy.agents import agent_or_new

SHOWN_VERSIONS = 20
Pairs = list[tuple[str, str]]


@dataclass
class Change:
    name: str
    # Stretches of text, each "same", "removed" or "added".
    pieces: list[tuple[str, str]]


def core_view(visit: Visit, bucket: Bucket | None) -> dict[str, Any]:
    block, form = Block(agent_or_new(visit.access, visit.agent), bucket), visit.request.POST
    pairs, outcome = list(block.sections.items()), {}
    if visit.request.method == "POST":
        visit.require(visit.may_configure, "admin")
        pairs = _typed(form) if "restore" not in form else pairs
        if "measure" not in form:
            outcome = _save(visit, block, pairs)
            block = Block(block.agent, bucket)
    versions: list[CoreVersion | None] = list(
        block.versions[: None if visit.text("all") else SHOWN_VERSIONS + 1]
    )
    has_more = len(versions) > SHOWN_VERSIONS and not visit.text("all")
    history = [
        (version, changes(earlier.sections if earlier else {}, version.sections))
        for version, earlier in pairwise(versions if has_more else [*versions, None])
        if version
    ]
    return {
        "core": block,
        "pairs": pairs,
        "tokens": block.tokens_with(dict(pairs)),
        "history": history,
        "has_more": has_more,
        **outcome,
    }


def _typed(form: QueryDict) -> Pairs:
    typed = zip(form.getlist("name"), form.getlist("text"), strict=False)
    pairs = [(name.strip(), text.replace("\r\n", "\n")) for name, text in typed]
    return [(limits.storable(name), limits.storable(text)) for name, text in pairs if text.strip()]


def _save(visit: Visit, block: Block, pairs: Pairs) -> dict[str, Any]:
    form = visit.request.POST
    seen = int(version) if re.fullmatch(r"\d{1,9}", version := form.get("version", "")) else 0
    try:
        sections = dict(pairs)
        if "restore" in form:
            sections = one(block.versions, "version", version=form["restore"]).sections
        elif "" in sections or len(sections) < len(pairs):
            raise Invalid("Give each section a name of its own.")
        write_core(
            visit.access,
            block,
            sections,
            preconditions=Preconditions(match=[etag(seen)]),
            editor=visit.request.user.username,
        )
    except Stale:
        now, then = Block(block.agent, block.bucket), block.versions.filter(version=seen).first()
        return {
            "conflict": now.latest,
            "theirs": changes(then.sections if then else {}, now.sections),
        }
    except Problem as problem:
        return {"error": str(problem).removeprefix("sections: ")}
    return {"saved_url": f"{visit.request.path}?view=core&saved=1"}


def changes(old: dict[str, str], new: dict[str, str]) -> list[Change]:
    found = []
    for name in {**new, **old}:
        if (before := old.get(name, "")) != (after := new.get(name, "")):
            a, b = re.findall(r"\s+|\S+", before), re.findall(r"\s+|\S+", after)
            pieces = []
            for step, i, j, k, m in SequenceMatcher(str.isspace, a, b).get_opcodes():
                if step == "equal":
                    pieces.append(("same", "".join(a[i:j])))
                else:
                    pieces += [("removed", "".join(a[i:j])), ("added", "".join(b[k:m]))]
            found.append(Change(name, [piece for piece in pieces if piece[1]]))
    return found
