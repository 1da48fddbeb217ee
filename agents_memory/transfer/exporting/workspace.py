"""One bucket as Markdown, in CowAgent's documented layout."""

from collections import defaultdict
from pathlib import Path

from agents_memory.common.problems import Invalid, NotFound
from agents_memory.core_memory.blocks import Block
from agents_memory.facts.across_buckets import outdated_across_buckets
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
            (draft / name).write_text(f"{text}\n" if text else "", encoding="utf-8")
    record(access, Action.EXPORT, "workspace", agent=owner.name, user=user)
    return list(files)


def _agent(access: Access, name: str | None) -> Agent:
    candidates = access.agents()
    if name:
        candidates = candidates.filter(name=name)
    agents = list(candidates[:2])
    if not agents:
        raise NotFound(f"There is no agent {name!r}." if name else "There are no agents.")
    if len(agents) > 1:
        raise Invalid("A workspace is one bucket. Name its agent with --agent.")
    return agents[0]


def _buckets(access: Access, agent: Agent, user: str | None, project: str | None) -> list[Bucket]:
    """What recall reads: the scope's bucket, and the person's own."""
    ids = access.ids_of(user) if user else []
    found = access.people(agent.name).filter(user__in=ids)
    for each in {user, *ids}:
        found |= Bucket.objects.filter(find_bucket(access, agent, user=each, project=project))
    if buckets := list(found.order_by("pk")):
        return buckets
    if user or project:
        raise NotFound(f"There is no such {'person' if user else 'project'}.")
    raise Invalid("A workspace is one bucket. Name its person with --user, or use --project.")


def _files(agent: Agent, buckets: list[Bucket]) -> dict[str, str]:
    sections = [pair for bucket in buckets for pair in Block(agent, bucket).sections.items()]
    profile = [(name, text) for name, text in sections if name.lower() in PROFILE_SECTIONS]
    core = [(name, text) for name, text in sections if name.lower() not in PROFILE_SECTIONS]
    ids = [each.user for each in buckets if each.user]
    facts = (
        Fact.objects.current()
        .filter(bucket__in=buckets)
        .exclude(pk__in=outdated_across_buckets([each.pk for each in buckets], ids))
    )
    lines = (
        _bullet(fact) for fact in facts.select_related("bucket").order_by("valid_from", "text")
    )
    if listed := "\n".join(lines):
        core.append(("Facts", listed))
    days = defaultdict(list)
    for digest in Digest.objects.filter(bucket__in=buckets).exclude(text="").order_by("day", "pk"):
        days[f"memory/daily/{digest.day}.md"].append(_digest_text(digest))
    return {
        "system.md": _document(list(Block(agent).sections.items()), "system"),
        "user.md": _document(profile, "profile"),
        "memory/core.md": _document(core, "memory"),
        **{name: "\n\n".join(texts) for name, texts in days.items()},
    }


def _digest_text(digest: Digest) -> str:
    if digest.model != "local":
        return digest.text
    return "\n".join(f"- {line}" for line in digest.text.split("\n"))


def _document(sections: list[tuple[str, str]], main_section: str) -> str:
    """The section that an import makes of this file comes first, and needs no heading."""
    main = [text for name, text in sections if name == main_section]
    others = [f"## {name}\n\n{text}" for name, text in sections if name != main_section]
    return "\n\n".join(main + others)


def _bullet(fact: Fact) -> str:
    labels = [fact.user if fact.bucket.is_shared else None, fact.name, fact.text]
    return "- " + ": ".join(filter(None, labels)).replace("\n", "\n  ")
