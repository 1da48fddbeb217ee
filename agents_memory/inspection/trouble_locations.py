"""Where in a conversation a trouble is. This reads its turns, so it is done only when asked."""

from django.db.models import Min

from agents_memory.conversations.replies import has_unanswered_turn, pages_of_turns, unanswered_seqs
from agents_memory.models import Distillation, Thread


def first_unanswered_seq(thread: Thread) -> int | None:
    if not has_unanswered_turn(thread):
        return None
    for turns in pages_of_turns(thread):
        if found := unanswered_seqs(thread, turns):
            return min(found)
    return None


def first_undistilled_seq(thread: Thread) -> int | None:
    failures = Distillation.objects.failed().filter(turn__thread=thread)
    seq: int | None = failures.aggregate(first=Min("turn__seq"))["first"]
    return seq
