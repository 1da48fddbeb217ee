"""Finds words that say outright that what follows is not true, or is somebody else's.

The tagger learns most of this, but can be carried away by a sentence that looks just like a fact.
"""

import re

from agents_memory.common.sentences import sentence_spans

_TO_THE_END_OF_THE_TURN = re.compile(
    r"\b(?:let['’]?s (?:play(?=[.,!:]| an? |$)|pretend|say|imagine)|role-?play(?![a-z])"
    r"|(?:practice|mock) interview|i['’]?ll (?:be|play) (?:the|a) \w+ (?:and|you)"
    r"|(?<!\bi )(?<!to )(?<!t )pretend\b)",
    re.IGNORECASE,
)
_TO_THE_END_OF_THE_SENTENCE = re.compile(
    r"\b(?:if (?:i|we) (?:ever|w[eo]re|won|win)|what if|i wish|dream(?:t|ed) (?:that )?(?:i|we)"
    r"|(?<!t )(?:imagine|suppose) (?:that )?(?:i|we|my)|hypothetically|^(?:say|had) (?:i|we))\b",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r'(?<!\w)["“«][^"“”«»]{20,2000}["”»]')
_IS_TO_BE_KEPT = re.compile(r"\b(?:remember|note|save|about me)\b[^.?!]{0,20}$", re.IGNORECASE)


def make_believe(text: str) -> list[range]:
    found = [range(cue.start(), len(text)) for cue in _TO_THE_END_OF_THE_TURN.finditer(text)][:1]
    for start, stop in sentence_spans(text):
        if cue := _TO_THE_END_OF_THE_SENTENCE.search(text, start, stop):
            found.append(range(cue.start(), stop))
    for quotation in _QUOTATION.finditer(text):
        lead_in = text[max(quotation.start() - 40, 0) : quotation.start()]
        if quotation[0] != text.strip() and not _IS_TO_BE_KEPT.search(lead_in):
            found.append(range(quotation.start() + 1, quotation.end()))
    return found
