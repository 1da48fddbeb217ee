"""Reads off a clause the traits by which it is later compared with others."""

import re
from itertools import pairwise

from agents_memory.facts.distillers.claim import Traits
from agents_memory.facts.distillers.local import cues
from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause, tokenise
from agents_memory.facts.distillers.local.measures import split_measures
from agents_memory.facts.distillers.local.slots import is_country, slot_by_noun, slot_by_verb

_ROLE = re.compile(r"\b(?:my|our|the \w+'s) (?:new )?([\w ]+?)(?: now| these days|$)")
_DESCRIBED = ("car", "handset", "home", "manager")
_NOT_TOPICS = lx.LIGHT_VERBS | lx.CHANGE_VERBS | lx.TIME_WORDS


def stems(text: str) -> list[str]:
    words = (token.lower() for token in tokenise(text) if token[-1].isalnum())
    return list(dict.fromkeys(lx.lemma_of(word) for word in words if word not in lx.EMPTY_WORDS))


def without_values(clause: Clause) -> str:
    """What it is about, with the names and numbers left out. Acronyms are not names."""
    kept = (
        word
        for n, word in enumerate(clause.words)
        if not clause.is_name(n) or word.upper() == clause.tokens[n]
    )
    return split_measures(" ".join(kept))[1].replace(";", "")


def read_traits(clause: Clause) -> Traits:
    verb = "be" if clause.verb_word == ":" else clause.verb
    measures, bare = split_measures(clause.text)
    subject = [] if clause.is_about_speaker else stems(clause.subject_text)
    assigns = bool(subject) and verb in lx.ASSIGNING_VERBS
    changes = cues.signals_change(clause)
    # Another booking number, or another sister, is one more.
    is_one_of_many = bool(subject) and (
        (subject[-1] in lx.MANY and verb == "be" and not measures)
        or (subject[-1] in lx.IDENTIFIERS and bool(set(subject) & lx.MANY - lx.COMPANIONS))
    )
    topical = [*subject, verb] if cues.is_activity(clause) else subject
    gives_a_name = clause.rest_at < len(clause.words) and clause.is_name(clause.rest_at)
    traits = Traits(
        subject=[stem for stem in subject if stem not in lx.CHANGE_VERBS],
        verb="like" if verb in lx.LIKING_VERBS | lx.DISLIKING_VERBS else verb,
        topic=[stem for stem in stems(bare) if stem not in _NOT_TOPICS or stem in topical],
        compounds=_compounds(bare, clause.verb_word),
        value=_value_stems(clause.span(clause.rest_at)),
        names=[word for n, word in enumerate(clause.words) if clause.is_name(n) and word != "id"],
        measures=measures,
        assigns=assigns,
        gives_id=verb == "be" and not lx.IDENTIFIERS.isdisjoint(subject),
        one_valued=not lx.ONE_VALUED.isdisjoint(subject) or (assigns and gives_a_name),
        signals_change=changes,
        adds=cues.adds(clause) or is_one_of_many,
        is_event=clause.is_bygone and not changes and verb not in lx.DECIDING_VERBS,
        negated=clause.is_negated != (verb in lx.DISLIKING_VERBS),
    )
    _find_people_and_slot(clause, traits, subject)
    return traits


def _value_stems(text: str) -> list[str]:
    return [stem for stem in stems(text) if stem not in lx.TIME_WORDS]


def _compounds(bare: str, verb: str) -> list[str]:
    words = [
        lx.lemma_of(word) if word.isalpha() and word not in lx.EMPTY_WORDS and word != verb else ""
        for word in tokenise(bare)
    ]
    return [f"{modifier} {head}" for modifier, head in pairwise(words) if modifier and head]


def _find_people_and_slot(clause: Clause, traits: Traits, subject: list[str]) -> None:
    owner, _, attribute = " ".join(clause.subject).rpartition(" 's ")
    is_named = bool(subject) and clause.is_name(0)
    is_someone = is_named or not lx.COMPANIONS.isdisjoint(subject)
    # "Priya is my manager" is about the speaker's manager, whoever that is.
    if is_named and not owner and (role := _ROLE.search(clause.span(clause.rest_at).lower())):
        is_someone = False
        if traits.verb in ("be", "become") and lx.MANY.isdisjoint(stems(role[1])):
            attribute, traits.subject, traits.value = role[1], stems(role[1]), subject
            traits.one_valued = True

    slot = slot_by_noun(attribute.split()) if traits.assigns else None
    if slot == "phone" and "number" not in subject and not re.search(r"\d{3}", clause.text):
        slot = "handset"  # "My phone is a Pixel" leaves their number as it was
    # "My car is red" says what it is like, and not which car it is.
    is_description = slot in _DESCRIBED and not (traits.names or traits.measures)
    if slot and not is_description:
        traits.slot, traits.others = slot, stems(owner)
        return
    if is_someone:
        traits.others = stems(owner) or subject
    if found := slot_by_verb(clause, is_of_a_person=is_someone or not subject):
        traits.slot, traits.value = found[0], _value_stems(found[1])
        traits.others, traits.is_event = subject, False
        traits.is_broad = traits.slot == "home" and is_country(found[1])
    elif not subject and set(traits.topic) <= lx.CONTACT_WORDS:
        traits.slot = next((kind for kind in ("email", "phone") if kind in traits.measures), None)
