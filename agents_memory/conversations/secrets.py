"""Finds the secrets in stored turns, each read with the turns before it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from django.db.models.functions import Right

from agents_memory.common.redaction import redacted_turn, redacted_value
from agents_memory.common.secrets import MOST_REPEATED, TURNS_REMEMBERED, SecretFinder
from agents_memory.common.spans import Span, masked
from agents_memory.conversations.drafts import Draft
from agents_memory.conversations.places import Place, at_places
from agents_memory.conversations.sql import texts_with_secrets
from agents_memory.models import Thread, Turn

CONTEXT_CHARACTERS, TURNS_SEARCHED = 2000, 500


def secrets_in_turns(texts: Mapping[Place, str]) -> dict[Place, list[Span]]:
    finders = _finders(texts)
    return {(thread, seq): finders[thread].secrets_in(seq) for thread, seq in texts}


def known_secrets(thread: Thread) -> list[str]:
    """The values of those in its latest turns, as far as they are indexed."""
    after = thread.turn_count - TURNS_SEARCHED
    holding = texts_with_secrets(thread, after=after, limit=MOST_REPEATED)
    return [text[a:b] for text, own in holding for a, b in own[:MOST_REPEATED]]


def _finders(texts: Mapping[Place, str]) -> dict[int, SecretFinder]:
    """By thread."""
    by_thread: dict[int, dict[int, str]] = defaultdict(dict)
    for (thread, seq), text in texts.items():
        by_thread[thread][seq] = text
    steps = range(1, TURNS_REMEMBERED + 2)
    earlier = {(thread, seq - step) for thread, seq in texts for step in steps if seq > step}
    if missing := earlier - texts.keys():
        rows, ending = Turn.objects.filter(at_places(missing)), Right("text", CONTEXT_CHARACTERS)
        for thread, seq, text in rows.values_list("thread", "seq", ending):
            by_thread[thread][seq] = text
    return {thread: SecretFinder(own) for thread, own in by_thread.items()}


def masked_turns(texts: Mapping[Place, str]) -> dict[Place, str]:
    return {place: masked(texts[place], spans) for place, spans in secrets_in_turns(texts).items()}


def redact_drafts(thread: Thread, drafts: list[Draft], *, first_seq: int) -> list[Draft]:
    """As the agent's `redact` setting has them stored."""
    if not (kinds := thread.agent.redact):
        return drafts
    numbered = list(enumerate(drafts, first_seq))
    finders = _finders({(thread.pk, seq): draft.text for seq, draft in numbered})
    return [
        replace(
            draft,
            text=redacted_turn(finders[thread.pk], seq, kinds),
            metadata=redacted_value(draft.metadata, kinds),
        )
        for seq, draft in numbered
    ]
