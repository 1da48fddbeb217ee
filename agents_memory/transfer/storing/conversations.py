"""Stores a conversation: its turns, and its message list as working memory."""

import json
from dataclasses import replace

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.conversations.secrets import redact_drafts
from agents_memory.conversations.threads import lock_thread
from agents_memory.conversations.transcript import store_turns
from agents_memory.conversations.working_memory import Checkpoint, store_checkpoint
from agents_memory.messages.fields import Fields
from agents_memory.models import Thread, WorkingMemory
from agents_memory.search.indexing import index_thread
from agents_memory.transfer.reading.records import Conversation
from agents_memory.transfer.reading.rows import CONVERSATION_FIELDS, USER_FIELDS
from agents_memory.transfer.storing.drafting import draft_conversation, start_of
from agents_memory.transfer.storing.recognition import derive_key, new_drafts, original_ids
from agents_memory.transfer.storing.run import Counts, ImportRun


def store_conversation(run: ImportRun, conversation: Conversation) -> Counts:
    agent = run.agent_of(conversation)
    envelope = Fields(conversation.envelope)
    drafts, refused = draft_conversation(run, conversation)
    user = person_of(run, conversation)
    counts = {"conversations": 1, "messages": len(conversation.messages)}
    if refused == len(conversation.messages) and not conversation.checkpoint:
        return counts
    key = envelope.get("id", *CONVERSATION_FIELDS)
    if key in (None, ""):
        key = derive_key(run, agent, user, drafts, conversation)
    key, are_rows = limits.clean_thread_key(key), conversation.rows is not None
    if are_rows:
        key, user = original_ids(run, agent, key, user, drafts)
    if run.was_erased(agent, key=key, user=user, is_from_a_table=are_rows):
        return counts | {"erased": 1}

    project = envelope.get("project") or None
    thread = lock_thread(run.access, agent=agent, key=key, user=user, project=project)
    is_new = thread.turn_count == 0 and thread.checkpoint_count == 0
    new = new_drafts(thread, redact_drafts(thread, drafts, first_seq=1), are_rows=are_rows)
    title = None if thread.title else limits.clean_label(envelope.get("title"), "title")
    if thread.user is None:
        run.reading.remark(
            "Some conversations name no person, so each keeps its facts to itself. "
            "Importing with --user gives them one."
        )
    if is_new and not drafts and (started := start_of(run, conversation)):
        thread.created_at = started
        thread.last_activity_at = started
        thread.save()
    if not run.is_dry_run:
        store_turns(run.access, thread, new, title=title)
        index_thread(thread)
    return counts | {
        "threads": 1 if is_new else 0,
        "turns": len(new),
        "known_turns": len(drafts) - len(new),
        "other_messages": len(conversation.messages) - len(drafts) - refused,
        **_store_checkpoint(run, thread, conversation, has_grown=bool(new)),
    }


def person_of(run: ImportRun, conversation: Conversation) -> str | None:
    if conversation.account and run.user:
        run.account = run.account or conversation.account
        if conversation.account != run.account:
            raise Invalid(
                "it is another account's than the first, and --user names one person. "
                "Without --user, each account is a person."
            )
    named = Fields(conversation.envelope).get(*USER_FIELDS)
    return run.person(named) or limits.optional_user(conversation.account)


def _store_checkpoint(
    run: ImportRun, thread: Thread, conversation: Conversation, *, has_grown: bool
) -> Counts:
    checkpoint = conversation.checkpoint
    if conversation.is_working_memory:
        listed = json.dumps(conversation.context or conversation.messages, ensure_ascii=False)
        checkpoint = Checkpoint(listed.encode(errors="backslashreplace"))
    if checkpoint is None:
        return {}
    current = WorkingMemory.objects.filter(thread=thread).defer("payload").first()
    is_agents_own = current is not None and current.origin == WorkingMemory.Origin.AGENT
    # If one was saved and none is left, the agent has cleared it on purpose.
    was_cleared = current is None and thread.checkpoint_count > 0
    if is_agents_own or was_cleared:
        return {"agents_checkpoints": 1}
    if len(checkpoint.payload) > limits.WORKING_MEMORY_BYTES:
        return {"large_checkpoints": 1}
    if current and not _is_later(checkpoint, current, has_grown=has_grown):
        return {}
    if not run.is_dry_run:
        thread.checkpoint_count = max(thread.checkpoint_count, conversation.checkpoint_version - 1)
        dated = replace(checkpoint, at=checkpoint.at or thread.last_activity_at)
        store_checkpoint(thread, dated, origin=WorkingMemory.Origin.IMPORT)
    return {"checkpoints": 1}


def _is_later(checkpoint: Checkpoint, current: WorkingMemory, *, has_grown: bool) -> bool:
    if checkpoint.at:
        return checkpoint.at > current.updated_at
    stored = bytes(current.payload)
    if checkpoint.payload == stored:
        return False
    # A list can also grow by tool calls alone. It then differs only from its closing bracket on.
    return has_grown or checkpoint.payload.startswith(stored[:-1])
