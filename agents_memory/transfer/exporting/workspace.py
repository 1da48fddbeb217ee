"""One bucket as Markdown, in CowAgent's documented layout."""

from collections import defaultdict
from pathlib import Path

from agents_memory.common.problems import Invalid, NotFound
from agents_memory.core_memory.blocks import Block
from agents_memory.facts.history import having_status
from agents_memory.models import Agent, Bucket, Digest, Fact
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import find_bucket
from agents_memory.transfer.exporting.folder import exporting_to

PROFILE_SECTIONS = ("profile", "user", "human")


def export_workspace(
    access: Access, folder: Path, *, agent: str | None, user: str | None, project: str | None
) -> list[str]:
    """Returns the files' names."""
    owner = _agent(access, agent)
    buckets = _buckets(access, owner, access.user(user), access.project(project))
    with exporting_to(folder) as draft:
        files = _files(owner, buckets)
        (draft / "memory/daily").mkdir(parents=True)
        for name, text in files.items():
            (draft / name).write_text(text and f"{text}\n", encoding="utf-8")
    record(access, Action.EXPORT, "workspace", agent=owner.name, user=user)
    return list(files)


def _agent(access: Access, name: str | None) -> Agent:
    agents = list(access.agents().filter(**{"name": name} if name else {})[:2])
    if not agents:
        raise NotFound(f"There is no agent {name!r}." if name else "There are no agents.")
    if len(agents) > 1:
        raise Invalid("A workspace is one bucket. Name its agent with --agent.")
    return agents[0]


def _buckets(access: Access, agent: Agent, user: str | None, project: str | None) -> list[Bucket]:
    """What recall reads: the scope's bucket, and the person's own."""
    wanted = find_bucket(access, agent, user=user, project=project)
    found = Bucket.objects.filter(wanted) | access.people(agent.name).filter(user=user or "")
    if buckets := list(found.order_by("pk")):
        return buckets
    if user or project:
        raise NotFound(f"There is no such {'person' if user else 'project'}.")
    raise Invalid("A workspace is one bucket. Name its person with --user, or use --project.")


def _files(agent: Agent, buckets: list[Bucket]) -> dict[str, str]:
    sections = [pair for bucket in buckets for pair in Block(agent, bucket).sections.items()]
    profile = [pair for pair in sections if pair[0].lower() in PROFILE_SECTIONS]
    core = [pair for pair in sections if pair not in profile]
    facts = having_status(Fact.objects.filter(bucket__in=buckets), "current")
    lines = (
        _bullet(fact) for fact in facts.select_related("bucket").order_by("valid_from", "text")
    )
    if listed := "\n".join(lines):
        core.append(("Facts", listed))
    days = defaultdict(list)
    for digest in Digest.objects.filter(bucket__in=buckets).exclude(text="").order_by("day", "pk"):
        listed = "\n".join(f"- {line}" for line in digest.text.split("\n"))
        days[f"memory/daily/{digest.day}.md"].append(
            listed if digest.model == "local" else digest.text
        )
    return {
        "system.md": _document(list(Block(agent).sections.items()), "system"),
        "user.md": _document(profile, "profile"),
        "memory/core.md": _document(core, "memory"),
        **{name: "\n\n".join(texts) for name, texts in days.items()},
    }


def _document(sections: list[tuple[str, str]], own: str) -> str:
    """The section that an import makes of this file needs no heading."""
    ordered = sorted(sections, key=lambda pair: pair[0] != own)
    return "\n\n".join(text if name == own else f"## {name}\n\n{text}" for name, text in ordered)


def _bullet(fact: Fact) -> str:
    labels = [fact.user if fact.bucket.is_shared else None, fact.name, fact.text]
    return "- " + ": ".join(filter(None, labels)).replace("\n", "\n  ")
