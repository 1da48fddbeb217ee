"""Reads a clause as a claim: its subject, relation and value, and its traits."""

import re
from datetime import datetime
from itertools import groupby, pairwise

from agents_memory.distillers.claim import Claim, Traits
from agents_memory.distillers.local import lexicon as lx
from agents_memory.distillers.local.dates import pin_dates
from agents_memory.distillers.local.grammar import Clause, parse, tokenise
from agents_memory.distillers.local.measures import split_measures
from agents_memory.distillers.local.slots import slot_by_noun, slot_by_verb
from agents_memory.distillers.local.wording import as_note

# The old value, named beside the new one. It is left out of the fact and kept as evidence.
_FORMER = re.compile(
    r"(?:,? (?:instead of|rather than)|, (?:and )?not| but not|,? (?:up|down) from|,? replacing) (.+?)(?= now| from now|[,;]|$)",
    re.IGNORECASE,
)
_FROM_TO = re.compile(
    r" (?:away )?(?:from|off) (?!now)(.+?)(?= (?:over )?to )| from (?!now|next)([\w ]+?)(?= last| this|,|$)",
    re.IGNORECASE,
)
_SWAPPED = re.compile(
    r"\b(?:replaced|swapped|traded(?: in)?) (.+?) (?:in )?(?:with|for) ", re.IGNORECASE
)
_NO_LONGER = re.compile(
    r"\bno longer\b|\b(not|never|cannot)\b.*\b(any ?more|any longer|after all)\b|\bno more\b|(?<!am )(?<!get )\bused to\b|"
    r"\b(g[ai]ven? up|got rid of|broke up|broken up|called off|moved out of|came off|am off|(?:am|are) done with)\b",
    re.IGNORECASE,
)
_ADDS = re.compile(
    r"\b(also|another|too|as well|second|additional|other|in addition)\b(?! (much|many|long))",
    re.IGNORECASE,
)
_LEADING_PHRASE = re.compile(
    r"(?:from now on|going forward|these days|nowadays|now|in future|(?:last|this|next) \w+|yesterday|"
    r"today|recently|week(?:day|end)s|(?:as of|starting|after|since|following|at|on|in|with|when|back|"
    r"before|during|for|from) [\w' ]{2,40}?),? "
    r"(?=(?:i|we|they|please|always|never)\b|(?<=, )|(?<!of )(?<!at )(?<!in )(?<!to )(?<!for )(?:my|our)\b)",
    re.IGNORECASE,
)
_ASSIGNING_VERBS = lx.CHANGE_VERBS | {
    "be",
    "go",
    "cost",
    "schedule",
    "set",
    "call",
    "name",
    "come",
    "hit",
    "reach",
    "get",
}
_EMPTY = lx.FUNCTION_WORDS | lx.CHANGE_WORDS | {"any", "forward", "current", "'s"}


def analyse(text: str, quote: str, said_at: datetime) -> Claim:
    text = parse(text).text
    if lead := _LEADING_PHRASE.match(text):  # put last, so that the subject comes first
        text = f"{text[lead.end() :]} {text[0].lower()}{lead[0][1:].strip(', ')}"
    clause, former = _without_former(parse(text))
    words = clause.words
    if not clause.is_statement and ":" in words:  # "New number: 555-0199"
        clause.subject_end, clause.verb_at = words.index(":"), words.index(":")

    traits = _traits(clause)
    traits.former = stems(former)
    traits.signals_change |= bool(former) or bool(
        re.search(r"\b(update|correction)\b", quote, re.IGNORECASE)
    )
    ends = (
        clause.verb in lx.ENDING_VERBS
        and (lx.is_past(clause.verb_word) or clause.verb == "quit")
        and not {"to", "and", "now", "for"} & set(words)
    )
    retracts = ends or bool(_NO_LONGER.search(clause.text))
    note, expires_at = pin_dates(as_note(clause), said_at, is_past=traits.is_event)
    if traits.is_event:  # "ran yesterday" is another run each day that it is said
        traits.measures |= (
            {"day": days} if (days := " ".join(re.findall(r"\([^()]*\d{4}[\d-]*\)", note))) else {}
        )
    subject, relation, value = _triple(clause, traits)
    singular, plural = {"i", "me", "my", "mine"} & set(words), {"we", "us", "our"} & set(words)
    return Claim(
        text=note,
        quote=quote,
        subject=subject,
        relation=relation,
        value=value,
        entities=_entities(clause, subject, value),
        traits=traits,
        concerns="speaker"
        if singular or not clause.is_statement
        else "group"
        if plural
        else "nobody",
        retracts=retracts,
        expires_at=expires_at,
    )


def stems(text: str) -> list[str]:
    words = (token.lower() for token in tokenise(text) if token[-1].isalnum())
    return list(dict.fromkeys(lx.lemma_of(word) for word in words if word not in _EMPTY))


def signals_change(clause: Clause) -> bool:
    verb, word = clause.verb, clause.verb_word
    # "Some new recipes" and "New York" announce nothing.
    is_new = re.search(
        r"^New\b|^new\b|\b([Mm]y|[Oo]ur|[Tt]he|'s|(got|have|has|started) a) new\b(?! one)",
        clause.text,
    )
    return (
        (
            verb in lx.CHANGE_VERBS
            and word not in (verb, f"{verb}s")
            and "grew up" not in clause.text
        )
        or any(
            w.endswith(("ed", "ing")) and lx.verb_lemma(w) in lx.CHANGE_VERBS
            for w in clause.words[clause.rest_at :][:2]
        )
        or verb in ("switch", "change", "update")
        or bool(is_new or (lx.CHANGE_WORDS - {"new", "actually", "currently"}) & set(clause.words))
        or any(phrase in clause.text.lower() for phrase in lx.CHANGE_PHRASES)
        or (word.startswith("re") and lx.is_past(word) and lx.is_past(word[2:]))  # "rebooked"
    )


def without_values(clause: Clause) -> str:
    """What it is about, with the names and numbers left out."""
    words = (
        word
        for n, word in enumerate(clause.words)
        if not _is_name(clause, n) or word.upper() == clause.tokens[n]
    )
    return split_measures(" ".join(words))[1].replace(";", "")


def _without_former(clause: Clause) -> tuple[Clause, str]:
    found = _FORMER.search(clause.text)
    if not found and clause.verb in lx.CHANGE_VERBS | {"go"} and " to " in clause.text:
        found = _FROM_TO.search(clause.text)
    if found:
        return parse(clause.text.replace(found[0], "", 1)), found[found.lastindex or 1]
    if found := _SWAPPED.search(clause.text):
        return parse(clause.text.replace(found[0], "switched to ", 1)), found[1]
    return clause, ""


def _traits(clause: Clause) -> Traits:
    words, verb = clause.words, "be" if clause.verb_word == ":" else clause.verb
    measures, bare = split_measures(clause.text)
    subject = [] if set(clause.subject) & lx.SPEAKER else stems(clause.span(0, clause.subject_end))
    rest = clause.span(clause.rest_at)
    negated = bool({"not", "never", "cannot"} & set(clause.helpers + words[clause.rest_at :][:1]))
    is_bygone = clause.verb_word in ("was", "were") or (
        lx.is_past(clause.verb_word)
        and not {"am", "is", "are", "have", "has"} & set(clause.helpers)
    )
    traits = Traits(
        subject=[stem for stem in subject if stem not in lx.CHANGE_VERBS],
        verb=verb,
        topic=[
            stem
            for stem in stems(bare)
            if stem not in lx.LIGHT_VERBS | lx.CHANGE_VERBS | lx.TIME_WORDS or stem in subject
        ],
        compounds=_compounds(bare, clause.verb_word),
        value=[stem for stem in stems(rest) if stem not in lx.TIME_WORDS],
        measures=measures,
        assigns=bool(subject) and verb in _ASSIGNING_VERBS,
        signals_change=signals_change(clause),
        names=[word for n, word in enumerate(words) if _is_name(clause, n) and word != "id"],
        adds=bool(_ADDS.search(clause.text))
        or (bool(subject) and subject[-1] in lx.MANY and verb == "be" and not measures),
        is_event=is_bygone
        and not signals_change(clause)
        and verb not in ("decide", "choose", "pick", "set", "schedule"),
        negated=negated,
        one_valued=bool(set(subject) & lx.ONE_VALUED)
        or (
            clause.rest_at < len(words)
            and _is_name(clause, clause.rest_at)
            and not lx.readings(words[clause.rest_at]).get("ADJ")
        ),
    )
    if set(subject) & lx.MANY - lx.COMPANIONS and set(subject) & {
        "id",
        "number",
        "code",
        "reference",
    }:
        traits.adds = True

    owner, _, attribute = " ".join(clause.subject).rpartition(" 's ")
    names_companion = bool(subject) and (bool(set(subject) & lx.COMPANIONS) or _is_name(clause, 0))
    # "Priya is my manager" is about the speaker's manager, whoever that is.
    role = re.search(
        r"\b(?:my|our|the \w+'s) (?:new )?([\w ]+?)(?: now| these days|$)", rest.lower()
    )
    if role and _is_name(clause, 0) and not owner:
        names_companion = False
        if verb in ("be", "become") and not set(stems(role[1])) & lx.MANY:
            traits.subject, traits.value, traits.one_valued = stems(role[1]), subject, True
            attribute = role[1]
    if (
        traits.assigns
        and (slot := slot_by_noun(attribute.split()))
        and not (slot in ("car", "home", "manager") and _describes(clause))
    ):
        traits.slot, traits.others = slot, stems(owner)
    else:
        traits.others = stems(owner or " ".join(clause.subject)) if names_companion else []
        if found := slot_by_verb(clause):
            slot, value = found
            is_personal = not subject or names_companion
            # "The launch moved to Friday" is no change of address.
            is_move = slot != "home" or not (
                measures
                and split_measures(value)[1].strip(" the").startswith(";")
                and verb == "move"
            )
            if (
                is_move
                and (is_personal or slot == "plan" or verb in ("base", "locate"))
                and not (is_bygone and verb in ("live", "work", "be", "drive"))
            ):
                traits.slot, traits.others, traits.is_event = slot, subject, False
                traits.value = [stem for stem in stems(value) if stem not in lx.TIME_WORDS]
    if (
        not traits.slot
        and not subject
        and (kind := next((kind for kind in ("email", "phone") if kind in measures), None))
    ):
        traits.slot = (
            kind
            if set(traits.topic)
            <= {
                "reach",
                "email",
                "e-mail",
                "phone",
                "number",
                "address",
                "contact",
                "mobile",
                "text",
                "write",
                "send",
            }
            else None
        )
    return traits


def _describes(clause: Clause) -> bool:
    """Whether it says what its subject is like, and not which one it is."""
    rest = range(clause.rest_at, len(clause.words))
    return not any(_is_name(clause, n) or clause.words[n][0].isdigit() for n in rest)


def _compounds(bare: str, verb: str) -> list[str]:
    words = [
        word if word not in _EMPTY and word != verb and word.isalpha() else ""
        for word in tokenise(bare)
    ]
    return [f"{lx.lemma_of(a)} {lx.lemma_of(b)}" for a, b in pairwise(words) if a and b]


def _is_name(clause: Clause, at: int) -> bool:
    token, word = clause.tokens[at], clause.words[at]
    if word in lx.FUNCTION_WORDS or not word[0].isalpha():
        return False
    if not word.isalpha() and re.search(r"\d", word):
        return True
    # Any word has a capital at the start of a sentence, and chat has none at all.
    is_unknown = not lx.readings(word) and not lx.verb_lemma(word)
    return (token != word and (at > 0 or is_unknown)) or (
        is_unknown and word.isalpha() and clause.text[1:].replace(" I ", "").islower()
    )


def _triple(clause: Clause, traits: Traits) -> tuple[str, str, str]:
    subject = clause.span(0, clause.subject_end)
    at = clause.rest_at
    if clause.verb_at is None:
        return "I", "said", clause.text
    if clause.is_command and not traits.slot:
        return "I", "instructs", clause.text
    while at < len(clause.words) - 1 and clause.words[at] in lx.PREPOSITIONS | lx.ADVERBS | {
        "me",
        "us",
    }:
        at += 1
    value = re.sub(
        r" (now|these days|nowadays|instead|from now on|any ?more|too|as well|yesterday|today|tomorrow|"
        r"recently|(last|next|this) \w+|\w+ \w+ ago)$",
        "",
        clause.span(at),
    )
    value = re.sub(r"^(an?|the) ", "", value, flags=re.IGNORECASE)
    if traits.value == stems(subject) and traits.subject:
        return "I", traits.slot or " ".join(traits.subject), subject
    is_speaker = not subject or bool(set(clause.subject) & lx.SPEAKER)
    if traits.slot:
        owner = subject.rpartition("'s")[0] or (subject if traits.others else "I")
        return _plain_subject(owner), traits.slot, value
    if traits.assigns and clause.subject[0] in lx.POSSESSIVES and not traits.others:
        return (
            "I",
            " ".join(word for word in clause.subject[1:] if word not in lx.CHANGE_WORDS),
            value,
        )
    verb = lx.third_person(clause.verb_word) if is_speaker else clause.verb_word
    verb = "is" if traits.verb == "be" else verb
    links = [word for word in clause.words[clause.rest_at : at] if word in lx.PREPOSITIONS]
    relation = " ".join(
        [
            *["not"] * traits.negated,
            *[verb],
            *links,
        ]
    )
    return "I" if is_speaker else _plain_subject(subject), relation, value


def _plain_subject(subject: str) -> str:
    subject = re.sub(r"^(my|our) ", "my ", subject, flags=re.IGNORECASE)
    return (
        "I"
        if subject.lower() in lx.SPEAKER
        else re.sub(r"^(the|an?) ", "", subject, flags=re.IGNORECASE)
    )


def _entities(clause: Clause, subject: str, value: str) -> list[str]:
    positions = range(len(clause.tokens))
    runs = (
        list(run) for is_name, run in groupby(positions, lambda n: _is_name(clause, n)) if is_name
    )
    names = [clause.span(run[0], run[-1] + 1) for run in runs]
    names = [
        name
        for name in names
        if not split_measures(name)[0].keys() & {"date", "time"} and name not in ("ID", "AM", "PM")
    ]
    is_thing = (
        0 < len(value.split()) <= 3
        and not split_measures(value)[0]
        and not any(name in value for name in names)
    )
    found = [
        *[subject] * (subject != "I"),
        *(name for name in names if name not in subject or subject.startswith("my ")),
        *[value] * is_thing,
    ]
    return list(dict.fromkeys(found))
