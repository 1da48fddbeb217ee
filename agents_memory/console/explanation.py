""" "Why this reply?": what the model had at that moment, and what it lacked."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents_memory.console.pages import Visit
from agents_memory.console.position import PositionForm
from agents_memory.console.secrets import ScreenedMessages
from agents_memory.console.transcript import shown_turns
from agents_memory.console.working_memory import MESSAGES_PER_PAGE, ShownMessage, ShownWorkingMemory
from agents_memory.inspection.reply_context import ReplyContext
from agents_memory.inspection.rows import PRESENT
from agents_memory.inspection.strategy_context import uses_strategy_context
from agents_memory.inspection.version_history import AlignedVersion
from agents_memory.models import Thread, Turn
from agents_memory.recall.log_reading import read_recalls
from agents_memory.recall.missed_facts import Reason, missed_facts
from agents_memory.recall.replies import (
    Reply,
    last_reply_with_recall,
    likely_recalls_for,
    recalls_for,
)
from agents_memory.tenancy.access import one

# An agent may recall before each of its tool calls.
MOST_RECALLS_SHOWN = 5
# A reply that was stored this long after it was made has probably been imported.
LONGEST_DELAY = timedelta(days=1)
REASONS = {
    Reason.OVER_BUDGET: (
        "Over the budget",
        "It was chosen, but did not fit in the tokens that were left.",
    ),
    Reason.NOT_DISTILLED: (
        "Not yet distilled",
        "It had been said, but became a fact only afterwards.",
    ),
    Reason.FILTERED_OUT: (
        "Filtered out",
        "None of its turns has the metadata that the agent asked for.",
    ),
    Reason.OTHER_BUCKET: (
        "In another bucket",
        "The recall was for another person, project or scope.",
    ),
    Reason.SWITCHED_OFF: (
        "Long-term memory was off",
        "The agent's settings gave core memory alone.",
    ),
    Reason.NOT_ASKED: ("No recall", "Facts reach the model only through recall."),
    Reason.NOT_CURRENT: (
        "Not current then",
        "It was replaced, marked as wrong or waiting for approval, and has been restored since.",
    ),
    Reason.OUTDATED: (
        "Replaced under another id",
        "The person said something newer under a linked id.",
    ),
    Reason.NO_ROOM: ("Far from the query", "The budget was full before its turn came."),
    Reason.REPEAT: ("Said by another line", "Something that was given says the same."),
}


def explanation_panel(visit: Visit, thread: Thread, position: PositionForm) -> dict[str, Any]:
    replies = (
        thread.turns.filter(role=Turn.Role.ASSISTANT).defer("text", "metadata").order_by("seq")
    )
    reply = Reply.of(thread, one(replies, "reply", seq=position.cleaned["why"]))
    seq, seqs = reply.turn.seq, replies.values_list("seq", flat=True)
    exchange = [reply.asked.seq, seq] if reply.asked else [seq]
    return {
        "reply": reply,
        "seq_in_view": seq,
        "turns": shown_turns(visit, thread, exchange, position).values(),
        "earlier_reply": seqs.filter(seq__lt=seq).last(),
        "later_reply": seqs.filter(seq__gt=seq).first(),
        **_recall_part(visit, reply),
        **_working_memory_part(visit, reply),
    }


def _recall_part(visit: Visit, reply: Reply) -> dict[str, Any]:
    named, is_in_doubt = recalls_for(visit.access, reply)
    entries = named or likely_recalls_for(visit.access, reply)
    unknown_because = None
    if not entries:
        unknown_because = "batched" if is_in_doubt else _why_the_log_cannot_tell(reply)
    part: dict[str, Any] = {
        "recalls": read_recalls(visit.access, visit.agent, entries[-MOST_RECALLS_SHOWN:]),
        "recall_count": len(entries),
        "is_likely": bool(entries and not named),
        "is_in_doubt": is_in_doubt,
        "unknown_because": unknown_because,
        "is_imported": reply.turn.stored_at - reply.turn.at > LONGEST_DELAY,
    }
    if unknown_because:
        return part
    if not entries:
        part["last_asked_for"] = last_reply_with_recall(visit.access, reply)
    missed = missed_facts(visit.access, reply, entries)
    return part | {
        "missed": [(*REASONS[reason], facts) for reason, facts in missed.by_reason.items()],
        "misses_more": missed.has_more,
    }


def _why_the_log_cannot_tell(reply: Reply) -> str | None:
    """None if a recall for this reply would be in the log."""
    agent, turn = reply.thread.agent, reply.turn
    if not agent.recall_log_days:
        return "off"
    if turn.stored_at < timezone.now() - timedelta(days=agent.recall_log_days):
        return "expired"
    return "before" if turn.stored_at < agent.recalls_logged_since else None


def _working_memory_part(visit: Visit, reply: Reply) -> dict[str, Any]:
    context = ReplyContext.of(reply.thread, first_seq=reply.first_seq, seq=reply.turn.seq)
    any_version = context.before or context.after
    part: dict[str, Any] = {
        "context": context,
        "working_memory": None,
        "tool_messages": [],
        "uses_strategy": uses_strategy_context(
            reply.thread.agent, any_version.stored if any_version else None
        ),
    }
    if context.tool_use:
        version, indexes = context.tool_use
        part["tools_version"] = version.stored.version
        part["tool_messages"] = _shown(visit, version, indexes[-MESSAGES_PER_PAGE:])
    if context.before:
        carried, count = context.before, len(context.before.messages)
    elif context.after and (own := context.after.indexes_of(reply.turn.seq)):
        carried, count = context.after, own[0]
    else:
        return part
    runs = carried.runs_before(reply.asked.seq if reply.asked else reply.first_seq)
    return part | {
        "working_memory": ShownWorkingMemory(carried.stored, carried.decoded),
        "is_from_after": carried is context.after,
        "earlier_turns": sum(len(seqs) for _, seqs in runs),
        "held_turns": sum(len(seqs) for status, seqs in runs if status in PRESENT),
        "absent_runs": [(status, seqs) for status, seqs in runs if status not in PRESENT],
        "message_count": count,
        "carried_messages": _shown(visit, carried, range(count)[-MESSAGES_PER_PAGE:]),
    }


def _shown(visit: Visit, version: AlignedVersion, indexes: Iterable[int]) -> list[ShownMessage]:
    messages = ScreenedMessages(visit.secrets, version.messages)
    return [ShownMessage.of(messages, index, version.alignment.summaries) for index in indexes]
