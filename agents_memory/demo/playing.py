"""Stores one scripted conversation, the way that its agent would have."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents_memory.common.json_object import Json
from agents_memory.conversations.transcript import append_turns
from agents_memory.conversations.working_memory import Checkpoint, save_working_memory
from agents_memory.demo.payloads import payload_of
from agents_memory.demo.script import AgentLoop, CheckpointPlan, ScriptedConversation, ScriptedTurn
from agents_memory.facts.remember import remember
from agents_memory.jobs.runner import Runner
from agents_memory.models import Distillation, Embedding, IndexJob, Job
from agents_memory.people.aliases import link_alias
from agents_memory.pipeline.queues import QUEUES
from agents_memory.recall.log import log_recall
from agents_memory.recall.recall import recall
from agents_memory.tenancy.access import Access

TIME_BETWEEN_TURNS = timedelta(seconds=40)


class Player:
    def __init__(self, access: Access, conversation: ScriptedConversation, prompt: str) -> None:
        self.access, self.conversation, self.prompt = access, conversation, prompt
        self.agent, self.key = conversation.agent, conversation.key
        self.lines = [step for step in conversation.steps if isinstance(step, ScriptedTurn)]
        self.began = timezone.now() - timedelta(hours=conversation.hours_ago)

    def play(self) -> None:
        memory = self.conversation.memory
        if isinstance(memory, AgentLoop):
            self._play_turn_by_turn(memory)
        else:
            self._play_at_once(memory)
        if user := self.conversation.signs_in_as:
            link_alias(self.access, user=user, alias=self.conversation.user)

    @transaction.atomic
    def _play_at_once(self, memory: CheckpointPlan | bytes | None) -> None:
        count = len(self.lines)
        saved_after = (isinstance(memory, CheckpointPlan) and memory.saved_after) or count
        self._record(range(1, saved_after + 1))
        if memory is not None:
            self._save(memory, after=saved_after)
        self._record(range(saved_after + 1, count + 1))

    def _play_turn_by_turn(self, loop: AgentLoop) -> None:
        for seq, line in enumerate(self.lines, start=1):
            if line.role == "user" and seq <= loop.recalls_until:
                recalled = recall(
                    self.access,
                    agent=self.agent,
                    query=line.text,
                    user=self.conversation.user,
                    thread=self.key,
                    max_tokens=loop.budget,
                )
                log_recall(recalled, at=self._time_of(seq))
            self._record(range(seq, seq + 1), {"channel": loop.channel})
            if line.role == "assistant":
                self._save(
                    CheckpointPlan(keeps_from=max(seq - loop.turns_carried + 1, 1)), after=seq
                )
                _do_the_workers_jobs()

    def _record(self, seqs: range, metadata: Json | None = None) -> None:
        conversation, lines = self.conversation, {seq: self.lines[seq - 1] for seq in seqs}
        turns = [
            {
                "role": line.role,
                "text": line.text,
                "at": self._time_of(seq).isoformat(),
                "speaker": conversation.speaker if line.role == "user" else None,
                "metadata": metadata if line.role == "user" else None,
            }
            for seq, line in lines.items()
        ]
        append_turns(
            self.access,
            agent=self.agent,
            key=self.key,
            user=conversation.user,
            title=conversation.title,
            turns=turns,
        )
        for seq, line in lines.items():
            if line.fact:
                remember(self.access, agent=self.agent, thread=self.key, seq=seq, **vars(line.fact))

    def _save(self, memory: CheckpointPlan | bytes, *, after: int) -> None:
        if isinstance(memory, bytes):
            checkpoint = Checkpoint(memory, "text/plain")
        else:
            payload = payload_of(self.conversation, memory, after, self.prompt)
            checkpoint = Checkpoint(payload, summarised=memory.summarised)
        checkpoint.iteration, checkpoint.at = after // 2, self._time_of(after + 1)
        save_working_memory(self.access, agent=self.agent, key=self.key, checkpoint=checkpoint)

    def _time_of(self, seq: int) -> datetime:
        return self.began + TIME_BETWEEN_TURNS * (seq - 1)


def _do_the_workers_jobs() -> None:
    """No worker runs yet, and the next recall needs these. An LLM would hold up the start."""
    tables: list[type[Job]] = [
        IndexJob,
        *([] if settings.MEMORY_LLM_URL else [Distillation]),
        Embedding,
    ]
    for table in tables:
        Runner(QUEUES[table.QUEUE]).run_for_a_while()
