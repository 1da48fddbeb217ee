"""Where in a conversation a trouble is. This reads its turns, so it is done only when asked."""

from collections.abc import Sequence

from django.db.models import Min
from django.db.models.functions import Left

from agents_memory.conversations.closing import LONGEST_REMARK
from agents_memory.conversations.replies import has_unanswered_turn, unanswered_seqs
from agents_memory.inspection.alignment import MOST_COMPARED
from agents_memory.messages import Message
from agents_memory.messages.message import ToolResult
from agents_memory.models import Distillation, Thread

TURNS_PER_READ = 1000


def first_unanswered_seq(thread: Thread) -> int | None:
    if not has_unanswered_turn(thread):
        return None
    # Enough of each text to tell whether it is a closing remark.
    rows = thread.turns.defer("text", "metadata").annotate(opening=Left("text", LONGEST_REMARK + 1))
    for first in range(1, thread.turn_count + 1, TURNS_PER_READ):
        turns = list(rows.filter(seq__gte=first, seq__lt=first + TURNS_PER_READ).order_by("seq"))
        for turn in turns:
            turn.text = turn.opening
        if found := unanswered_seqs(thread, turns):
            return min(found)
    return None


def first_undistilled_seq(thread: Thread) -> int | None:
    failures = Distillation.objects.failed().filter(turn__thread=thread)
    seq: int | None = failures.aggregate(first=Min("turn__seq"))["first"]
    return seq


def first_tool_error(messages: Sequence[Message]) -> int | None:
    """The index of its message. Of very many, only the latest are read."""
    for index in range(len(messages))[-MOST_COMPARED:]:
        if any(isinstance(part, ToolResult) and part.is_error for part in messages[index].parts):
            return index
    return None
