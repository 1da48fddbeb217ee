"""Tells a closing remark ("Thanks, bye") from a turn that waits for an answer.

It runs on every append, so it reads words and uses no model. English is covered best; other
languages by their words for thanks and goodbye in a short remark.
"""

import re

LONGEST_REMARK = 400
LONGEST_OTHER_REMARK = 60
# A question is looked for in so many of the last characters of the turn before.
LONGEST_QUESTION = 300

_ENGLISH_PARTING = re.compile(
    r"\b(thanks?|thankyou|thx|ty|cheers|appreciated?|(good)?bye|take care|see (you|ya)|"
    r"tysm|tyvm|thnx|thanx|nvm|cya|ttyl|"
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
_OTHER_BUT = re.compile(
    r"\b(pero|mais|aber|mas|ma|maar|но|todavía|sigue|toujours pas|immer noch|ainda não|"
    r"(no|não|non) fun[cz]iona|(marche|fonctionne) pas|(funktioniert|geht) nicht|не работает|"
    r"por nada|pour rien|für nichts)\b|لكن|但|还是|でも|けど|\d"
)
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W*+\b(ok(ay)?|alright|great|perfect|awesome|cool|lovely|brilliant|got it|"
    r"understood|noted|will do|sounds good|makes sense|no problem|no worries|"
    r"((ah+|oh+)\W+)?(kk?|ok(ay)?|i see|fine|good|nice( one)?)|gotcha|ta|sweet|fab|excellent|"
    r"amazing|fair enough|good to know|all good|sorted|lol|(ha){2,}|x+|"
    r"(ye[sp]\W+|yeah\W+)?(that|it) (was it|did (it|the trick)|(fixed|solved) it|work(ed|s))|"
    r"((ur|you'?re|you are) (an? |the )?)?(star|legend|lifesaver)|(ur|you'?re) the best)\b)*"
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
_COMPLAINT = re.compile(
    r"\b(for nothing|(?<!no, )no thanks to|no help|useless|unhelpful|unacceptable|ridiculous|"
    r"terrible|awful|horrible|worst|worse|a joke|waste\w*|disappoint\w+|frustrat\w+|furious|"
    r"angry|upset|unhappy|complain\w*|scam|rip.?off|"
    r"wrong|incorrect|missing|lost|broken?|damaged|stuck|locked out|fail(s|ed|ing)|crash\w*|"
    r"freez(es|ing)|(an|same|another) error|same (problem|issue)|overcharged|double.charged|"
    r"(charged|billed) (\w+ )?(twice|again)|(days?|weeks?|hours?|is|was|it's) (late|overdue)|"
    r"(is|it's) down|still (waiting|no|nothing|get\w*|see\w*|show\w*|says|happen\w*)|"
    r"nothing (\w+ )?(happen|change|work|arrive|came)\w*|no ?(one|body) (\w+ )?(\w+ed|came)|"
    r"not (what (i|we)|good enough|happy|satisfied|acceptable|right|correct|true))\b|"
    r"(n't|\b(not|never|cannot|cant|didnt|doesnt|wont))( \w+){0,2} "
    r"(work|help(?! it)|arriv|receiv|load|open|fix|solv|resolv|answer|deliver|refund|log|sign|"
    r"access|c[ao]me|show|got)|\bstill\b[^.!,]*(\bnot|n't)\b"
)
# Trouble that is named only because it is over.
_RELIEF = re.compile(
    r"\b(for (\w+ )?(?!los|wast|break|ruin|charg|noth|send|giv)\w+ing\b|for (the|your) help|"
    r"sorry|if\b|glad|no longer|nothing(?='s| is| was| else)|no complain)[^.!,;]*?"
    r"(?=[.!,;]|\b(but|though|however)\b|$)|"
    r"[^.!,;]*\b(any ?more|(works|working|fixed|fine|sorted) now)\b(?<!work anymore)"
    r"(?<!work any more)(?<!not working now)|"
    r"\bi (was|had it) (wrong|lost|stuck)\b|couldn't have \w+"
)
_ASKS = re.compile(
    r"[^.!?？؟。\n]*[?？؟]|\b(please (confirm|provide|choose|tell|reply)|"
    r"let me know (which|what|when|whether|your))\b[^.!\n]*"
)
# These wind a conversation up, so that thanks may be the last word whatever the answer.
_WINDS_UP = re.compile(
    r"\b(any(thing)? (else|more|other|further)|something else|what else|(that|this) (be )?all|"
    r"(does|did|was|is) (that|this|it) (help|work|answer|make sense|solve|fix|clear|useful)\w*|"
    r"algo más|autre chose|noch etwas|sonst noch|qualcos'altro|mais alguma)\b|还有|其他|他に"
)
_OFFERS = re.compile(r"\b((like|want|need) me to|(shall|should|can|may) i)\b")
_DECLINES = re.compile(r"\W*(no|nope|nah|not (now|today)|non|nein|não)\b(?! (problem|worries))")
_ACCEPTS = re.compile(r"\W*(yes|yeah|yep|sure|oui|sí|ja|sim|да)\b")
_LEAVES = re.compile(
    r"\b((good)?bye|never ?mind|good ?night|nothing else|that('s| is| will be|'ll be) all|"
    r"(i'll|i will) (get back|be in touch|reach out|let you know|think|check|call back)|"
    r"adiós|au revoir|tschüss|arrivederci|tchau|до свидания)\b|再见|さようなら"
)


def is_closing_remark(text: str) -> bool:
    """By its own words. It may still be the answer to a question."""
    if len(text) > LONGEST_REMARK or re.search("[?？؟]", text):
        return False
    text = _plain(text)
    if _ENGLISH_PARTING.search(text):
        return not (
            _REQUEST.search(_PLEASANTRY.sub("", text)) or _COMPLAINT.search(_RELIEF.sub("", text))
        )
    if len(text) > LONGEST_OTHER_REMARK:
        return False
    if _OTHER_PARTING.search(text):
        return not (_OTHER_BUT.search(text) or _REQUEST.search(text))
    return _ACKNOWLEDGEMENT.fullmatch(text) is not None


def answers_question(remark: str, before: str) -> bool:
    """Whether the assistant, having said `before`, has to act on a remark such as "OK, thanks"."""
    remark = _plain(remark)
    asked = [each[0] for each in _ASKS.finditer(_plain(before[-LONGEST_QUESTION:]))]
    questions = [each for each in asked if not _WINDS_UP.search(each)]
    if not questions:
        return False
    if _ACCEPTS.match(remark):
        return True
    is_refusal = _DECLINES.match(remark) and _OFFERS.search(questions[-1])
    return not (is_refusal or _LEAVES.search(remark))


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())
