"""From a conversation's messages to the turns that they hold, in order and with their times."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from agents_memory.common.problems import Invalid, Problem
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.records import Conversation
from agents_memory.transfer.reading.times import AmbiguousDate, stated_time
from agents_memory.transfer.storing.run import ImportRun

# Octo puts its compaction summary in the person's mouth.
SUMMARY_HEADING = "Summary of earlier conversation:"


def start_of(run: ImportRun, conversation: Conversation) -> datetime | None:
    name, value = stated_time(conversation.envelope)
    return run.time_parser.parse(value, name)


def draft_conversation(run: ImportRun, conversation: Conversation) -> tuple[list[Draft], int]:
    """With the number of rows that were refused. Any other conversation goes in whole or not."""
    numbered = []
    refused = 0
    for index, item in enumerate(conversation.messages):
        row = conversation.rows[index] if conversation.rows else None
        try:
            if draft := _draft(run, item, row or f"messages[{index}]", conversation.has_ids):
                numbered.append((Fields(item).text("seq"), draft))
        except Problem as problem:
            if row is None or isinstance(problem, AmbiguousDate):
                raise
            run.report.refuse("", problem)
            refused += 1
    drafts = [draft for _, draft in numbered] if conversation.is_sorted else _in_order(numbered)
    if conversation.is_working_memory and drafts and drafts[0].text.startswith(SUMMARY_HEADING):
        del drafts[0]
    _drop_ids_unless_unique(drafts)
    _fill_in_times(run, drafts, start_of(run, conversation))
    return drafts, refused


def _drop_ids_unless_unique(drafts: list[Draft]) -> None:
    ids = {draft.client_id for draft in drafts}
    if None in ids or len(ids) < len(drafts):
        for draft in drafts:
            draft.client_id = None


def _fill_in_times(run: ImportRun, drafts: list[Draft], started: datetime | None) -> None:
    """A turn with no time takes that of the one before it."""
    previous = started or next((draft.at for draft in drafts if draft.at), None)
    if drafts and previous is None:
        run.reading.remark("Some conversations give no time, so they are dated by the import.")
    for draft in drafts:
        if draft.at is None:
            draft.at = previous
        previous = draft.at


def _draft(run: ImportRun, item: Any, place: str, has_id: bool) -> Draft | None:
    """Any refusal names the message's place and field as the file has them."""
    prefix = place + ("." if place.endswith("]") else ": ")
    time_field, time = stated_time(item)
    if isinstance(item, dict):
        keeps_id = has_id or item.get("type") == "constructor"  # LangChain's, for its class
        item = {**item, "at": None, "id": item.get("id") if keeps_id else None}
    try:
        drafts = draft_turns([item], "")
    except Problem as problem:
        # It reads "[0].role: must be...", or "[0]: must be..." for the message as a whole.
        field, _, detail = str(problem).removeprefix("[0]").partition(": ")
        raise Invalid(detail, field=(prefix + field.lstrip(".")).rstrip(".: ")) from None
    if not drafts:
        return None
    return replace(drafts[0], place=place, at=run.time_parser.parse(time, prefix + time_field))


def _in_order(numbered: list[tuple[str, Draft]]) -> list[Draft]:
    """A table may have been sorted by any column, or saved with the latest row first."""
    if all(seq.isdecimal() and len(seq) < 20 for seq, _ in numbered):
        return [draft for _, draft in sorted(numbered, key=lambda pair: int(pair[0]))]
    drafts = [draft for _, draft in numbered]
    timed = [(draft.at, draft) for draft in drafts if draft.at]
    if len(timed) < len(drafts):
        return drafts
    times = [time for time, _ in timed]
    if times[0] > times[-1] and times == sorted(times, reverse=True):
        return drafts[::-1]
    return [draft for _, draft in sorted(timed, key=lambda pair: pair[0])]
