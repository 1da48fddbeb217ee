"""What an open transcript shows at its end. Its poll sends this, and gets only what differs."""

from dataclasses import dataclass
from typing import Any

from agents_memory.console.forms import NumberField, TextField
from agents_memory.console.position import PositionForm
from agents_memory.console.tool_runs import ToolRun

# A checkpoint may bring the tool calls of turns that are on the page already, up to so many back.
WATCHED_TURNS = 20


@dataclass
class TranscriptEnd:
    last_seq: int
    # How many calls and results follow each of its turns, up to the last. 0 is before the first.
    run_sizes: dict[int, int]
    checkpoint_count: int
    shows_every_tool: bool

    @property
    def query(self) -> dict[str, Any]:
        """As `NewsForm` reads it."""
        sizes = [size for _, size in sorted(self.run_sizes.items())][-WATCHED_TURNS:]
        return {
            "after": self.last_seq,
            "runs": "-".join(map(str, sizes)),
            "runs_of": self.checkpoint_count,
            "tool": "all" if self.shows_every_tool else None,
        }


class NewsForm(PositionForm):
    after = NumberField()  # the last turn that the page knows of
    # How many checkpoints it knows of. The transcript sends the next two instead.
    checkpoint = NumberField()
    runs = TextField()
    runs_of = NumberField()

    @property
    def run_sizes(self) -> dict[int, int]:
        sizes = self.cleaned["runs"].split("-")[-WATCHED_TURNS:] if self.cleaned["runs"] else []
        backwards = zip(range(self.cleaned["after"], -1, -1), reversed(sizes), strict=False)
        return {seq: NumberField().to_python(size) for seq, size in backwards}


def sizes_of(runs: dict[int, ToolRun], seqs: range) -> dict[int, int]:
    return {seq: len(runs[seq].tools) if seq in runs else 0 for seq in seqs}
