"""Folds a thread's older turns into its rolling summary."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Exists
from django.db.models.functions import Left

from agents_memory.conversations.secrets import masked_turns
from agents_memory.jobs.enqueue import enqueue_folds
from agents_memory.models import Agent, Summary, SummaryJob, Thread
from agents_memory.search.withheld import withheld_turns
from agents_memory.summaries.context import Context, build_context, latest_summary, summary_tokens
from agents_memory.summaries.interactions import newest_first
from agents_memory.summaries.summarisers.density import write_passes
from agents_memory.summaries.summarisers.extractive import ExtractiveSummariser
from agents_memory.summaries.summarisers.interface import Summariser, TurnText

PAGE_TURNS = 200
TURN_CHARACTERS = 20_000
PREVIEWED_STEPS = 3


def fold_point(agent: Agent, thread: Thread, summary: Summary | None) -> int | None:
    """The last turn to fold, if a trigger has been passed."""
    if not agent.summarises or agent.threshold_interactions == agent.threshold_tokens == -1:
        return None
    tokens, point = 0, None
    unfolded = newest_first(thread, after=summary.last_seq if summary else 0)
    for count, interaction in enumerate(unfolded, start=1):
        tokens += interaction.tokens
        is_due = 0 <= agent.threshold_interactions < count or 0 <= agent.threshold_tokens < tokens
        # What still waits for its reply is never folded.
        if point is None and count > agent.keep_interactions and interaction.is_answered:
            point = interaction.last_seq
        if is_due and point:
            return point
    return None


def fold(
    agent: Agent, thread: Thread, earlier: Summary | None, point: int, summariser: Summariser
) -> Summary:
    """One step towards `point`, of as many turns as the summariser takes. It is not saved."""
    last_seq = earlier.last_seq if earlier else 0
    turns: list[TurnText] = []
    size = 0
    for seq, said, begins_interaction in _turns(thread, last_seq, point):
        is_full = size + len(said.text if said else "") > summariser.most_characters
        if turns and is_full and (begins_interaction or size > 2 * summariser.most_characters):
            break
        last_seq = seq
        if said:
            turns.append(said)
            size += len(said.text)
    passes = [earlier.text if earlier else ""]
    if turns:
        most_passes = agent.max_loops if agent.strategy == Agent.Strategy.COD else 1
        passes = write_passes(
            summariser, passes[0], turns, tokens=summary_tokens(agent), most_passes=most_passes
        )
    return Summary(
        integration_id=thread.integration_id,
        agent_id=thread.agent_id,
        thread=thread,
        last_seq=last_seq,
        passes=passes,
        text=passes[-1],
        collection=agent.collection,
    )


def current_context(thread: Thread) -> Context:
    """A thread that was idle when the strategy was set has its first fold asked for here."""
    agent, summary = thread.agent, latest_summary(thread)
    if fold_point(agent, thread, summary):
        with transaction.atomic():
            idle = Thread.objects.filter(
                ~Exists(SummaryJob.objects.filter(thread=thread)), pk=thread.pk
            )
            enqueue_folds(agent, list(idle.select_for_update(no_key=True, skip_locked=True)))
    return build_context(agent, thread, summary)


def preview_context(agent: Agent, thread: Thread) -> Context:
    """What unsaved settings would give. It stores nothing, and never calls the LLM."""
    summary = latest_summary(thread)  # saving goes on from it, and never writes it again
    point = fold_point(agent, thread, summary)
    for _ in range(PREVIEWED_STEPS):
        if point and (summary is None or summary.last_seq < point):
            summary = fold(agent, thread, summary, point, ExtractiveSummariser())
    return build_context(agent, thread, summary)


def _turns(thread: Thread, after: int, point: int) -> Iterator[tuple[int, TurnText | None, bool]]:
    """Each turn's seq, its words unless they are withheld, and whether it begins an interaction."""
    withheld = withheld_turns(Thread.objects.filter(pk=thread.pk))
    start_of_text = Left("text", TURN_CHARACTERS)
    rows = thread.turns.order_by("seq").values_list("pk", "seq", "role", start_of_text)
    previous_role = ""
    for start in range(after, point, PAGE_TURNS):
        page = rows.filter(seq__gt=start, seq__lte=min(start + PAGE_TURNS, point))
        texts = masked_turns({(thread.pk, seq): text for _, seq, _, text in page})
        for (pk, seq, role, _), text in zip(page, texts.values(), strict=True):
            begins_interaction = role == "user" and previous_role != "user"
            yield seq, None if pk in withheld else TurnText(role, text), begins_interaction
            previous_role = role
