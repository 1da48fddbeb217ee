"""English words by the part that they play. Open classes come from LemmInflect's dictionary."""

import re
from functools import lru_cache

import lemminflect


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SPEAKER = _words("i we")
POSSESSIVES = _words("my our")
BACK_REFERENCES = _words("he she it they his her its their this that these those")
DETERMINERS = _words(
    "a an the my our your his her their its this that these those each every some any another no"
)
BE = _words("am is are was were be been being")
MODALS = _words("will shall can could would should may might must cannot")
AUXILIARIES = BE | MODALS | _words("have has had do does did")
PREPOSITIONS = _words(
    "about above across after against around as at before behind below between by down during for "
    "from in inside into near of off on onto out over per since through till to towards under "
    "until up via with within without"
)
CONJUNCTIONS = _words(
    "and but or so because since although though while when if that which who where"
)
ADVERBS = _words(
    "also always usually never often sometimes just now still really actually currently recently "
    "already finally only mostly both all even not no longer once normally typically rarely "
    "officially definitely mainly generally absolutely originally previously"
)
FUNCTION_WORDS = (
    DETERMINERS | AUXILIARIES | PREPOSITIONS | CONJUNCTIONS | ADVERBS | SPEAKER | BACK_REFERENCES
    | _words(
        "me us you him them myself mine ours there here very quite too well please more much lot "
        "bit than then one ones thing things what how why s anymore again instead away back far "
        "right pretty like kind sort"
    )
)  # fmt: skip
NUMBERS = _words(
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred"
)
TIME_WORDS = _words(
    "today yesterday tomorrow tonight last next ago day week month year weekend quarter time "
    "nowadays lately moment morning evening spring summer autumn winter"
)

# People and animals in someone's life. What is said of them is not said of the speaker.
COMPANIONS = _words(
    "mother mum mom father dad parent sister brother sibling son daughter kid child baby twin wife "
    "husband partner spouse boyfriend girlfriend fiance fiancee fiancé fiancée aunt uncle cousin "
    "niece nephew grandmother grandma gran grandfather grandpa grandad grandson granddaughter "
    "friend colleague coworker neighbour neighbor roommate flatmate boss manager cofounder "
    "dog cat puppy kitten horse rabbit eldest youngest"
)
# One usually has several, so naming another replaces nothing.
MANY = _words(
    "sister brother sibling son daughter kid child friend colleague coworker cousin aunt uncle "
    "niece nephew neighbour neighbor dog cat pet hobby interest allergy client customer goal "
    "reservation booking order ticket confirmation reference invoice case claim tracking flight "
    "passenger card certificate"
)
# A subject with one of these has one value at a time, whatever kind of value that is.
ONE_VALUED = _words(
    "favourite favorite preferred default main primary current usual name title colour color "
    "status owner lead size pronoun zone timezone language provider version model venue location "
    "theme codename priority method type level grade rating format currency"
)

# Verbs that say that a value has changed, and nothing about what it is a value of.
CHANGE_VERBS = _words(
    "move relocate switch change upgrade downgrade migrate push postpone reschedule delay shift "
    "bump raise increase rise grow climb lower reduce cut drop fall shrink extend shorten "
    "rename rebrand replace swap trade transfer promote become turn update revise slip double "
    "halve bring convert reassign hand up jump expand succeed appoint scale slash progress advance"
)
# Of a person, these tell of a change only with a direction: one climbs hills and grows beans.
ACTIVITY_VERBS = _words("climb grow raise jump fall bring hand")
CHANGE_WORDS = _words("now nowadays instead correction henceforth permanently")
EMPTY_WORDS = FUNCTION_WORDS | CHANGE_WORDS | {"new", "forward", "current", "'s"}
CHANGE_PHRASES = (
    "these days", "up to", "down to", "went up", "gone up", "went down", "gone down", "took over",
    "taken over", "taking over", "as of", "going forward", "so far", "after all", "at the moment",
    "from now on", "over to",
)  # fmt: skip
# "The budget is", "the launch moved to": they give the value of their subject.
ASSIGNING_VERBS = CHANGE_VERBS | _words("be go cost schedule set call name come hit reach get")
# Done in the past, but what they settle still holds.
DECIDING_VERBS = _words("decide choose pick set schedule")
LIKING_VERBS = _words("like love enjoy adore")
DISLIKING_VERBS = _words("dislike hate detest loathe")
IDENTIFIERS = _words("id ids number code reference")
# An id in lower case: letters mixed with digits.
CODE = re.compile(r"(?=\S*\d)(?=\S*[a-z])[\w#@.+-]{5,}")
CONTACT_WORDS = _words("reach email e-mail phone number address contact mobile text write send")
ENDING_VERBS = _words("stop quit leave sell cancel resign abandon ditch drop scrap retire die")
# These carry too little meaning to tell one topic from another.
LIGHT_VERBS = _words(
    "be have do get go make take put keep come start begin use set give happen hold decide "
    "want need let say tell call know think try"
)
# Common verbs that are nouns too, and that follow "and" as verbs: "I live in York and work at…".
EVERYDAY_VERBS = _words("live work study teach drive speak use need love hate prefer run go own")


@lru_cache(maxsize=50_000)
def readings(word: str) -> dict[str, tuple[str, ...]]:
    """Each part of speech that a lower-case word can be, with its lemmas."""
    found: dict[str, tuple[str, ...]] = lemminflect.getAllLemmas(word)
    return found


def verb_lemma(word: str) -> str | None:
    if word in BE:
        return "be"
    if lemmas := readings(word).get("VERB"):
        return lemmas[0]
    is_new_verb = not readings(word) and word.isalpha() and len(word) > 5 and word.endswith("ed")
    return word[:-2] if is_new_verb else None


def is_past(word: str) -> bool:
    lemma = verb_lemma(word)
    if word in BE or lemma is None:
        return word in ("was", "were", "been")
    return word != lemma and not word.endswith(("s", "ing"))


def lemma_of(word: str) -> str:
    found = readings(word)
    verb = found.get("VERB", ())
    # The shortest, so that "running" the noun meets "run" the verb.
    return min((*verb, *found.get("NOUN", ())), key=len, default=word)


def third_person(verb: str) -> str:
    irregular = {"am": "is", "have": "has", "do": "does"}
    if verb in irregular or verb in AUXILIARIES or verb_lemma(verb) != verb:
        return irregular.get(verb, verb)
    forms = lemminflect.getAllInflections(verb, upos="VERB")
    # "I quit" and "I put" may be past.
    is_maybe_past = verb in forms.get("VBD", ())
    return verb if is_maybe_past else str(forms.get("VBZ", (f"{verb}s",))[0])
