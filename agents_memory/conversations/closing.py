"""Tells a closing remark ("Thanks, bye") from a turn that waits for an answer.

It runs on every append, so it reads words and uses no model. English is covered best; other
languages by their words for thanks and goodbye in a short remark.
"""

import re

LONGEST_REMARK = 400
LONGEST_OTHER_REMARK = 60

_ENGLISH_PARTING = re.compile(
    r"\b(thanks?|thankyou|thx|ty|cheers|appreciated?|(good)?bye|take care|see (you|ya)|"
    r"(talk|speak) (to you )?(soon|later)|good ?night|never ?mind|you too|all set|"
    r"have a (good|great|nice|lovely|wonderful)|that('s| is| will be|'ll be) (all|it|everything)|"
    r"nothing else|(i'll|i will) (get back|be in touch|reach out|let you know))\b"
)
_OTHER_PARTING = re.compile(
    r"\b(gracias|adiós|hasta (luego|pronto)|merci|au revoir|bonne journée|danke\w*|vielen dank|"
    r"tschüss|grazie|arrivederci|obrigad[oa]|tchau|bedankt|dank je|tack|takk|kiitos|dzięk\w+|"
    r"teşekkür\w*|спасибо|дякую|до свидания|terima kasih|cảm ơn)\b|"
    r"شكر|مع السلامة|תודה|धन्यवाद|ขอบคุณ|"
    r"谢谢|謝謝|再见|ありがとう|さようなら|감사|고마워"
)
_OTHER_BUT = re.compile(r"\b(pero|mais|aber|mas|ma|maar|но)\b|لكن|但|でも|けど|\d")
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W*+\b(ok(ay)?|alright|great|perfect|awesome|cool|lovely|brilliant|got it|"
    r"understood|noted|will do|sounds good|makes sense|no problem|no worries)\b)*"
    r"[\s.,!👍🙏👋🙂😊❤\ufe0f]*"
)
# Politeness that only looks like a request.
_PLEASANTRY = re.compile(
    r"\b(if|should|when|all|everything|anything|what|whatever|help|info\w*) (that |else )?(i|we) "
    r"(\w+ )?(need|want)\b"
)
_REQUEST = re.compile(
    r"\b(please|(can|could|would|will) you|('d|would) (\w+ )?(like|love|prefer|appreciate)|"
    r"(i|we) (\w+ )?(need|want)|go ahead|let's|one more thing|in advance|wonder(ing)?|by the way|"
    r"(but|however|still)\b[^.!]*(\bnot|n't|\bnever|\bwrong|\bmissing|\bbroken)|"
    r"my [\w ]{1,24} (is|are):? \S*[\d@]\S*)\b|"
    r"(^|[.,!] |\b(now|also|and) )(send|book|cancel|change|add|tell|show|give|make|find|remind)\b"
)


def is_closing_remark(text: str) -> bool:
    if len(text) > LONGEST_REMARK or re.search("[?？؟]", text):
        return False
    text = " ".join(text.lower().replace("’", "'").split())
    if _ENGLISH_PARTING.search(text):
        return not _REQUEST.search(_PLEASANTRY.sub("", text))
    if len(text) > LONGEST_OTHER_REMARK:
        return False
    if _OTHER_PARTING.search(text):
        return not (_OTHER_BUT.search(text) or _REQUEST.search(text))
    return _ACKNOWLEDGEMENT.fullmatch(text) is not None
