"""Notices when an agent's people write in a language that the built-in distiller does not read."""

from collections import Counter
from dataclasses import dataclass

from django.conf import settings
from django.conf.locale import LANG_INFO

from agents_memory.common.own_words import own_words
from agents_memory.conversations.sql import last_words_of_people
from agents_memory.models import Agent
from agents_memory.search.embedders import DEFAULT_MODEL, MULTILINGUAL_MODEL
from agents_memory.search.languages import SAMPLE_CHARACTERS, language_of
from agents_memory.search.provider import distillers_model

THREADS_SAMPLED, TURNS_OF_EACH = 12, 6
# A language counts if it is this sure in so many turns, which are such a share of those that tell.
LEAST_CHANCE, LEAST_TURNS, LEAST_SHARE = 0.9, 2, 0.2
SHORTEST_BYTES = 15
# As the model's card lists them, with the neighbours that a detector takes some of them for.
_MULTILINGUAL = """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku
    lt lv mk mn mr ms my nb nl pl pt ro ru sk sl sq sr sv th tr uk ur vi zh no nn bs an oc"""


@dataclass
class UnreadLanguages:
    names: list[str]
    # The embedding model that would read them. None: only an LLM would.
    model: str | None


def unread_languages(agent: Agent, user: str | None = None) -> UnreadLanguages | None:
    """By the last turns of its latest threads, with this person or with anyone."""
    if settings.MEMORY_LLM_URL:
        return None
    said = last_words_of_people(
        agent, user, threads=THREADS_SAMPLED, turns=TURNS_OF_EACH, characters=SAMPLE_CHARACTERS
    )
    texts = map(own_words, said)
    found = [language_of(text) for text in texts if len(text.strip().encode()) >= SHORTEST_BYTES]
    counts = Counter(language for language, chance in found if chance >= LEAST_CHANCE)
    read = ["en"] if distillers_model() == DEFAULT_MODEL else _MULTILINGUAL.split()
    unread = Counter({code: count for code, count in counts.items() if code not in read})
    is_all_unread = bool(unread) and unread == counts
    if not is_all_unread and unread.total() < max(LEAST_TURNS, LEAST_SHARE * counts.total()):
        return None
    codes = [code for code, _ in unread.most_common(3)]
    model = MULTILINGUAL_MODEL if codes[0] in _MULTILINGUAL.split() else None
    return UnreadLanguages([_name(code) for code in codes], model)


def _name(code: str) -> str:
    return "Chinese" if code == "zh" else LANG_INFO.get(code, {}).get("name", f"“{code}”")
