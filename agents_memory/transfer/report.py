"""What an import read, stored and skipped, and the words for it."""

from dataclasses import dataclass, field

from agents_memory.common.limits import counted

PROBLEMS_KEPT = 100
# For each count, its noun and what follows it.
READ = {
    "conversations": ("conversation", ""),
    "messages": ("message", ""),
    "memories": ("fact", ""),
    "documents": ("document", ""),
}
STORED = {
    "threads": ("new conversation", ""),
    "turns": ("turn", ""),
    "checkpoints": ("working-memory checkpoint", ""),
    "facts": ("fact", ""),
    "core": ("core-memory version", ""),
    "digests": ("daily digest", ""),
    "aliases": ("link", " between ids"),
    "checks": ("recall check", ""),
}
SKIPPED = {
    "other_messages": ("system, tool or empty message", " (not turns)"),
    "known_turns": ("turn", " already stored"),
    "known_facts": ("fact", " already stored"),
    "known_documents": ("document", " already stored"),
    "erased": ("conversation", " erased earlier"),
    "erased_facts": ("fact", " forgotten or erased earlier"),
    "erased_documents": ("document", " erased earlier"),
    "undone_aliases": ("link", " between ids that was undone since"),
    "agents_checkpoints": ("message list", " where the agent has its own checkpoint"),
    "large_checkpoints": ("message list", " too large for working memory"),
}


@dataclass
class Report:
    formats: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    # The first few of `refused`, each with its place.
    problems: list[str] = field(default_factory=list)
    refused: int = 0
    # Only the start of the files was read.
    is_partial: bool = False
    # It met a question that only an option can answer.
    is_stopped: bool = False

    def count(self, **numbers: int) -> None:
        for kind, number in numbers.items():
            self.counts[kind] = self.counts.get(kind, 0) + number

    def refuse(self, place: str, problem: object) -> None:
        self.refused += 1
        if len(self.problems) < PROBLEMS_KEPT:
            self.problems.append(f"{place}: {problem}" if place else str(problem))

    @property
    def read(self) -> list[str]:
        return self._phrases(READ)

    @property
    def stored(self) -> list[str]:
        return self._phrases(STORED)

    @property
    def skipped(self) -> list[str]:
        return self._phrases(SKIPPED)

    def _phrases(self, words: dict[str, tuple[str, str]]) -> list[str]:
        return [
            counted(self.counts[kind], noun) + rest
            for kind, (noun, rest) in words.items()
            if self.counts.get(kind)
        ]
