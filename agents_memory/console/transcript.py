"""Turns as a page shows them: cut to a readable length, with their badges and facts."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Value, When
from django.db.models.functions import Left

from agents_memory.common.secrets import TURNS_REMEMBERED
from agents_memory.common.spans import Span, counted_from
from agents_memory.common.sql import array
from agents_memory.console.marks import Marks
from agents_memory.console.pages import Visit
from agents_memory.console.position import NumberedPage, PositionForm
from agents_memory.console.text import SCANNED_CHARACTERS, Screened
from agents_memory.console.tool_runs import TranscriptTools
from agents_memory.conversations.replies import unanswered_seqs
from agents_memory.conversations.secrets import secrets_in_turns
from agents_memory.inspection.trouble_locations import first_unanswered_seq, first_undistilled_seq
from agents_memory.models import Fact, Passage, Statement, Thread, Turn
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
    return {
        "page": page,
        "first_run": runs.get(0),
        "turns": [(turn, runs.get(seq)) for seq, turn in turns.items()],
        "tools": tools,
        "focus": focus,
        "seq_in_view": tools.focus.after_seq if tools.focus else None,
    }


def shown_turns(
    visit: Visit, thread: Thread, seqs: Iterable[int], position: PositionForm
) -> dict[int, ShownTurn]:
    """By seq."""
    focus = position.cleaned["turn"]
    offset = position.cleaned["offset"]
    turns = _clipped_turns(thread, seqs, focus, offset)
    unanswered = unanswered_seqs(thread, turns)
    turn_ids = [turn.pk for turn in turns]
    failed_stages = _failed_stages_by_turn(visit, turn_ids)
    facts = _facts_by_turn(turn_ids)
    secrets = _secrets_by_seq(thread, turns)
    withheld = withheld_turns(Thread.objects.filter(pk=thread.pk))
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


def _secrets_by_seq(thread: Thread, turns: list[Turn]) -> dict[int, list[Span]]:
    """Indexing has looked for them, so only turns that it marked or has not read are searched."""
    longest = max((len(turn.text) for turn in turns), default=0)
    passages = Passage.objects.filter(turn__id__any=array(t.pk for t in turns), start__lt=longest)
    indexed = list(passages.order_by("stop").values_list("seq", "stop", "secrets"))
    read = {seq: stop for seq, stop, _ in indexed}
    unsure = {seq for seq, _, secrets in indexed if secrets}
    unsure |= {turn.seq for turn in turns if read.get(turn.seq, 0) < len(turn.text.rstrip())}
    # The next few may repeat a secret.
    turns = [t for t in turns if not unsure.isdisjoint(range(t.seq - TURNS_REMEMBERED, t.seq + 1))]
    found = secrets_in_turns({(thread.pk, turn.seq): turn.text for turn in turns}) if turns else {}
    return {seq: secrets for (_, seq), secrets in found.items()}


def _from(start: int, visit: Visit, turn: Turn, secrets: list[Span]) -> Screened:
    return visit.secrets.show(turn.text[start:], counted_from(start, secrets))


def _clipped_turns(thread: Thread, seqs: Iterable[int], focus: int, offset: int) -> list[Turn]:
    """Reads each text only as far as it is shown, which in the turn in focus is from `offset`."""
    length = Case(When(seq=focus, then=Value(offset)), default=Value(0)) + SCANNED_CHARACTERS
    rows = thread.turns.filter(seq__in=list(seqs)).defer("text").order_by("seq")
    turns: list[Turn] = []
    for turn in rows.annotate(shown_text=Left("text", length)):
        turn.text = turn.shown_text
        turns.append(turn)
    return turns


def _failed_stages_by_turn(visit: Visit, turns: list[int]) -> defaultdict[int, list[str]]:
    stages = [(visit.pipeline.distillation, "turn"), (visit.pipeline.embedding, "passage__turn")]
    failed = defaultdict(list)
    for stage, path_to_turn in stages:
        failures = stage.failures.filter(**{f"{path_to_turn}__id__any": array(turns)})
        for turn_id in set(failures.values_list(path_to_turn, flat=True)):
            failed[turn_id].append(stage.queue.name)
    return failed


def _facts_by_turn(turns: list[int]) -> defaultdict[int | None, list[Fact]]:
    statements = (
        Statement.objects.filter(turn__id__any=array(turns))
        .select_related("fact")
        .only("turn", "fact")
    )
    facts: defaultdict[int | None, list[Fact]] = defaultdict(list)
    for statement in statements:
        if statement.fact and statement.fact not in facts[statement.turn_id]:
            facts[statement.turn_id].append(statement.fact)
    return facts
