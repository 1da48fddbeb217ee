"""Reads from the transcript what a distiller sees of a turn."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

from django.db.models import Case, Exists, OuterRef, TextField, When
from django.db.models.functions import Left, Right

from agents_memory.common.secrets import SecretFinder
from agents_memory.conversations.places import at_places
from agents_memory.conversations.secrets import masked_turns
from agents_memory.facts.distillers.claim import CONTEXT_CHARACTERS, Context, Exchange, Utterance
from agents_memory.models import Agent, Turn, WithheldTurn

# A turn's context comes from so many turns at the start of its thread, and so many just before it.
FIRST_TURNS, TURNS_BEFORE = 2, 6
# Looking through more for secrets would keep other integrations waiting.
CHARACTERS_AT_ONCE = 200_000
_IS_WITHHELD = Exists(WithheldTurn.objects.filter(turn=OuterRef("pk")))


@dataclass
class ExchangeToRead:
    # The job's own turn and, if that is the person's, the reply that follows it.
    turns: list[Turn]
    exchange: Exchange


def exchanges_of(turns: list[Turn]) -> list[ExchangeToRead]:
    """Of the first of these turns, until they come to CHARACTERS_AT_ONCE.

    No secret is in them, no withheld turn, and no turn of another bucket.
    """
    replies = _replies(turns)
    sizes = (len(turn.text) + len(replies[turn].text if turn in replies else "") for turn in turns)
    turns = turns[: bisect_left(list(accumulate(sizes)), CHARACTERS_AT_ONCE) + 1]
    replies = {turn: replies[turn] for turn in turns if turn in replies}
    earlier = _earlier_turns([*turns, *replies.values()])
    texts = masked_turns({(t.thread_id, t.seq): t.text for t in [*turns, *replies.values()]})
    found = []
    for turn in turns:
        own = [turn, replies[turn]] if turn in replies else [turn]
        utterances = [
            _utterance(
                each, texts[each.thread_id, each.seq], earlier[each.thread_id, each.bucket_id]
            )
            for each in own
        ]
        exchange = Exchange(utterances, turn.agent.what_to_keep, _never_keep(turn.agent))
        found.append(ExchangeToRead(own, exchange))
    return found


def _never_keep(agent: Agent) -> str | None:
    topics = [f"Anything about a person's {topic}." for topic in agent.excluded_topics]
    return "\n".join(filter(None, [agent.never_keep, *topics])) or None


def _replies(turns: list[Turn]) -> dict[Turn, Turn]:
    answered = {(t.thread_id, t.seq + 1): t for t in turns if t.role == Turn.Role.USER}
    following = Turn.objects.filter(at_places(answered), ~_IS_WITHHELD, role=Turn.Role.ASSISTANT)
    replies = {}
    for reply in following.defer("metadata"):
        turn = answered[reply.thread_id, reply.seq]
        if reply.bucket_id == turn.bucket_id:
            for shared in ("integration", "agent", "bucket", "thread"):
                setattr(reply, shared, getattr(turn, shared))
            replies[turn] = reply
    return replies


def _earlier_turns(turns: list[Turn]) -> dict[tuple[int, int], dict[int, tuple[str, str]]]:
    """By thread and bucket, and then by seq: the role and the text."""
    wanted = at_places((turn.thread_id, seq) for turn in turns for seq in _context_seqs(turn))
    text = Case(
        When(role=Turn.Role.USER, then=Left("text", CONTEXT_CHARACTERS)),
        default=Right("text", CONTEXT_CHARACTERS),
        output_field=TextField(),
    )
    rows = Turn.objects.filter(wanted, ~_IS_WITHHELD)
    found: dict[tuple[int, int], dict[int, tuple[str, str]]] = defaultdict(dict)
    for thread, bucket, seq, role, said in rows.values_list(
        "thread", "bucket", "seq", "role", text
    ):
        found[thread, bucket][seq] = role, said
    for by_seq in found.values():
        finder = SecretFinder({seq: said for seq, (_, said) in by_seq.items()})
        by_seq |= {seq: (role, finder.masked(seq)) for seq, (role, _) in by_seq.items()}
    return found


def _context_seqs(turn: Turn) -> list[int]:
    seqs = {*range(1, FIRST_TURNS + 1), *range(turn.seq - TURNS_BEFORE, turn.seq)}
    return sorted(seq for seq in seqs if 0 < seq < turn.seq)


def _utterance(turn: Turn, text: str, earlier: dict[int, tuple[str, str]]) -> Utterance:
    return Utterance(
        text,
        at=turn.local_at or turn.at.astimezone(turn.agent.zone),
        context=Context.after([earlier[seq] for seq in _context_seqs(turn) if seq in earlier]),
        is_assistant=turn.role == Turn.Role.ASSISTANT,
        speaker=turn.speaker,
    )
