"""Turns as a page shows them: cut to a readable length, with their badges and facts."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agents_memory.common.spans import Span, counted_from
from agents_memory.common.sql import array
from agents_memory.console import sql
from agents_memory.console.marks import Marks
from agents_memory.console.pages import Visit
from agents_memory.console.position import NumberedPage, PositionForm
from agents_memory.console.sql import ClippedTurn
from agents_memory.console.text import SCANNED_CHARACTERS, Screened
from agents_memory.console.tool_runs import TranscriptTools
from agents_memory.console.transcript_end import NewsForm, TranscriptEnd, sizes_of
from agents_memory.conversations.replies import unanswered_seqs
from agents_memory.conversations.secrets import secrets_in_turns
from agents_memory.inspection.trouble_locations import first_unanswered_seq, first_undistilled_seq
from agents_memory.models import Fact, Thread, Turn
from agents_memory.search.withheld import withheld_turns

TURNS_PER_PAGE = 100
FINDERS = {"no-reply": first_unanswered_seq, "distillation-failed": first_undistilled_seq}


@dataclass
class ShownTurn:
    turn: Turn
    # As much as is shown.
    text: Screened
    metadata: Screened | None
    is_withheld: bool
    starts_late: bool
    marks: Marks | None
    unanswered: bool
    failed_stages: list[str]
    facts: list[Fact]


def transcript_panel(visit: Visit, thread: Thread, position: PositionForm) -> dict[str, Any]:
    finder = FINDERS.get(position.cleaned["find"])
    focus = finder(thread) if finder else position.cleaned["turn"]
    tools = TranscriptTools(visit, thread, position)
    wanted = tools.focus.after_seq if tools.focus else focus or position.cleaned["start"]
    page = NumberedPage.around(wanted, thread.turn_count, TURNS_PER_PAGE)
    turns = shown_turns(visit, thread, page.numbers, position)
    runs = tools.runs(page.numbers)
    sizes = sizes_of(runs, range(0 if page.first == 1 else page.first, page.last + 1))
    return {
        "page": page,
        "first_run": runs.get(0),
        "turns": [(turn, runs.get(seq)) for seq, turn in turns.items()],
        "tools": tools,
        "seen": TranscriptEnd(page.last, sizes, thread.checkpoint_count, tools.reads_all),
        "focus": focus,
        "seq_in_view": tools.focus.after_seq if tools.focus else None,
    }


def transcript_news(visit: Visit, thread: Thread, form: NewsForm) -> dict[str, Any]:
    """The new turns, and the runs of tool calls that are new or have changed."""
    after, known = form.cleaned["after"], form.run_sizes
    new = range(after + 1, min(after + TURNS_PER_PAGE, thread.turn_count) + 1)
    seqs = range(min(known, default=new.start), max(new.stop, new.start))
    tools = TranscriptTools(visit, thread, form)
    runs = tools.runs(seqs)
    sizes = sizes_of(runs, seqs)
    if tools.is_cut:  # those that are shown stay, though they are no longer read
        sizes |= {seq: size for seq, size in known.items() if not sizes[seq]}
    changed = [seq for seq in sorted(known) if sizes[seq] != known[seq]]
    turns = shown_turns(visit, thread, new, form)
    return {
        "last_seen": after,
        "stale_runs": [seq for seq in changed if known[seq]],
        "fresh_runs": {seq: runs[seq] for seq in changed if seq in runs},
        "turns": [(turn, runs.get(seq)) for seq, turn in turns.items()],
        "seen": TranscriptEnd(seqs.stop - 1, sizes, thread.checkpoint_count, tools.reads_all),
        "is_plain": form.cleaned["plain"],
    }


def shown_turns(
    visit: Visit, thread: Thread, seqs: Iterable[int], position: PositionForm
) -> dict[int, ShownTurn]:
    """By seq."""
    focus = position.cleaned["turn"]
    offset = position.cleaned["offset"]
    clipped = sql.clipped_turns(thread, seqs, length=SCANNED_CHARACTERS, focus=focus, offset=offset)
    turns = [each.turn for each in clipped]
    unanswered = unanswered_seqs(thread, turns)
    failed_stages = _failed_stages_by_turn(
        visit, [each.turn.pk for each in clipped if each.has_failed_job]
    )
    facts = _facts_by_turn([turn.pk for turn in turns])
    secrets = _secrets_by_seq(thread, clipped)
    withheld = _withheld_turns(thread)
    return {
        turn.seq: ShownTurn(
            turn,
            text=_from(offset if turn.seq == focus else 0, visit, turn, secrets.get(turn.seq, [])),
            metadata=visit.secrets.show(json.dumps(turn.metadata, indent=2, ensure_ascii=False))
            if turn.metadata
            else None,
            is_withheld=turn.pk in withheld,
            starts_late=turn.seq == focus and offset > 0,
            marks=position.marks if turn.seq == focus else None,
            unanswered=turn.seq in unanswered,
            failed_stages=failed_stages[turn.pk],
            facts=facts[turn.pk],
        )
        for turn in turns
    }


def _secrets_by_seq(thread: Thread, clipped: list[ClippedTurn]) -> dict[int, list[Span]]:
    """Indexing has found them, so only the turns that it has not read are searched."""
    unread = {
        (thread.pk, each.turn.seq): each.turn.text for each in clipped if each.secrets is None
    }
    found = {seq: secrets for (_, seq), secrets in secrets_in_turns(unread).items()}
    return found | {each.turn.seq: each.secrets for each in clipped if each.secrets}


def _withheld_turns(thread: Thread) -> set[int]:
    if not sql.has_withheld_turn(thread):
        return set()
    return withheld_turns(Thread.objects.filter(pk=thread.pk))


def _from(start: int, visit: Visit, turn: Turn, secrets: list[Span]) -> Screened:
    return visit.secrets.show(turn.text[start:], counted_from(start, secrets))


def _failed_stages_by_turn(visit: Visit, turns: list[int]) -> defaultdict[int, list[str]]:
    failed: defaultdict[int, list[str]] = defaultdict(list)
    if not turns:
        return failed
    stages = [(visit.pipeline.distillation, "turn"), (visit.pipeline.embedding, "passage__turn")]
    for stage, path_to_turn in stages:
        failures = stage.failures.filter(**{f"{path_to_turn}__id__any": array(turns)})
        for turn_id in set(failures.values_list(path_to_turn, flat=True)):
            failed[turn_id].append(stage.queue.name)
    return failed


def _facts_by_turn(turns: list[int]) -> defaultdict[int, list[Fact]]:
    facts: defaultdict[int, list[Fact]] = defaultdict(list)
    for turn, fact in sql.facts_of_turns(turns):
        if fact not in facts[turn]:
            facts[turn].append(fact)
    return facts
