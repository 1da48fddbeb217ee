"""The words by which people introduce a secret, and those that say a number is none."""

import re
from collections.abc import Iterator
from enum import StrEnum

from agents_memory.common.sentences import sentence_spans


class Kind(StrEnum):
    # Several ordinary words.
    PHRASE = "phrase"
    # Any one token.
    PASSWORD = "password"
    # A token that no person would make up.
    KEY = "key"
    # Eight digits or more.
    NUMBER = "number"
    # Twelve or more, with or without a valid checksum.
    CARD = "card"
    # A bank account's, where the text speaks of a bank. Otherwise it is a customer's number.
    ACCOUNT = "account"
    # A few digits.
    CODE = "code"
    # "The code is 4471" holds one, but "this code takes 4471 ms" does not.
    BARE_CODE = "bare_code"


_LOCKS = r"door|gate|safe|alarm|(?:pad)?lock|lock\ ?box|key\ ?(?:safe|box|pad)|garage|locker"
_LABELS = {
    Kind.PHRASE: r"""
        (?:seed|recovery|secret|backup|mnemonic)[ _-]?(?:phrase|words)|mnemonic|wallet\ seed
        |pass[ _-]?phrase|maiden\ name|memorable\ (?:word|place|name|date|information)
        |(?:security|secret)\ (?:q|question|answer|word)s?|(?:safe|code|pickup)\ ?word
        |frase\ (?:semilla|de\ recuperaci[oó]n)
    """,
    Kind.PASSWORD: r"""
        p[a@4]?[s$5]+[ _-]?(?:w[o0r]{0,3}r?d|code)s?|pwd?|p/w|psk|pswd
        |pass(?=\ ?[:=]|["']:|\ (?:is\ )?\S{0,30}[a-z]\S{0,30}\d)
        |(?<=wifi\ )(?:pass|key|code)|(?<=my\ )pass|creds|credentials
        |sshpass\ -p|(?:unlocks?|opens)\ with
        |log[ -]?in(?:\ details|\ info)?(?=\ is\b|\ are\b|,?\ it'?s\b|:)
        |(?:log|sign)(?:ged|ed)?\ ?in\ with
        |contrase[nñ]a|clave|mot\ de\ passe|mdp|\w{0,10}passwort|kennwort|senha|palavra-passe
        |wachtwoord|has[łl]o|[şs]ifre\w*|l[öo]senord\w*|парол[ьяе]|كلمة\ (?:السر|المرور)|पासवर्ड
    """,
    Kind.KEY: r"""
        (?:api|access|secret|private|licen[cs]e|recovery|encryption|signing|product|auth|account
            |client|master|service|admin|app)[ _-]?(?:key|token|secret)s?
        |token|secret|key|bearer|(?<=ion:\ )basic|session(?:[ _-]?cookie|id|(?==))|key_id
    """,
    Kind.NUMBER: r"""
        ssn|ss\#|social(?:\ security)?|national\ (?:insurance|id)|ni(?=\ n)|nino|sin|tfn|tax\ file
        |aadhaa?r|cpf|dni|nie|nric|pps|bsn|bvn|pesel|personnummer|medicare
        |s[ée]cu(?:rit[ée]\ sociale)?|passport(?=\ n)|tax\ id|steuer-?id|iban
        |(?:bank|checking|savings|current)\ acc(?:oun)?t|routing|kontonummer
    """,
    Kind.CARD: r"""
        card|cc|visa|mastercard|amex|debit|sixteen\ digit|long\ number
        |tarjeta|carte|\w{0,6}karte\w{0,7}|cart[aã]o|carta|карт[аыу]
    """,
    Kind.ACCOUNT: r"acc(?:oun)?t|acc|a/c|checking|savings|cuenta|compte|konto|conta",
    Kind.CODE: rf"""
        (?<!drop\ a\ )pin(?:code)?|puk|otp|2fa|mfa|totp|cv[vc]2?|csc|bsb
        |(?:three|3)\ (?:digits|numbers)|(?:digits|numbers?)\ on\ the\ (?:back|front|reverse)
        |(?:sec|security|verification|parental|guard|verify|confirm|backup|recovery|access|log-?in
            |sign[ -]in|one[ -]time|auth\w*|sms|text|unlock|entry|reset|sort|building|digit
            |{_LOCKS})[ _-]?(?:code|combo)s?
        |code\ (?:for|to|on|of)\ (?:\w+\ ){{0,3}}(?:{_LOCKS}|building|phone|flat|entrance)
        |authenticator|(?:combination|combo)(?=\ (?:is|to|for)\b|:|\ \d)|keypad|punch(?:\ in)?
        |c[oó]digo\ de\ (?:verifica\w+|seguridad|seguran[cç]a|acc?ess?o)|digicode|geheimzahl|tan
        |code\ (?:secret|de\ v[ée]rification|de\ la\ porte)|\w{{4,12}}(?:ungs|heits)code
        |пин(?:-код)?
    """,
    Kind.BARE_CODE: rf"code|c[oó]digo|codice|kod|код|{_LOCKS}",
}
# Scripts in which no space sets a word off.
_UNSPACED = {
    Kind.PASSWORD: "密码|密碼|パスワード|비밀번호",
    Kind.CODE: "验证码|驗證碼|暗証番号|認証コード|確認コード|인증 ?번호",
    Kind.NUMBER: "卡号|卡號|身份证|カード番号|카드 ?번호",
}
_UNSPACED_LABEL = re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in _UNSPACED.items()))
# For text in lower case, which is several times quicker than ignoring case.
_LABEL = re.compile(
    r"(?:(?<![^\W_])(?=\w)|(?<!one)(?=password))(?:"
    + "|".join(f"(?P<{kind}>{each})" for kind, each in _LABELS.items())
    + r")(?![^\W\d_]|[@\]])",
    re.VERBOSE,
)
# Before a label, these give it another sense.
_OTHER_SENSE = re.compile(
    r"""\b(?:error|status|exit|promo\w*|discount|coupon|voucher|gift|referral|zip|post|postal|area
    |country|dial\w*|product|item|model|part|colou?r|tax|http|response|fault|booking|reservation
    |confirmation|tracking|order|course|airport|bar|qr|dress|source|swift|paint|cost|diagnos\w+
    |primary|foreign|public|cache|sort(?=\ key)|partition|idempotency|object|issue|ticket|s3|gpio
    |loyalty|library|member\w*|rewards|sim|boarding|bus|season|day|student|work|tourist|max|page
    |next|graphics|sd|jira|vendor|tariff|transaction|store|branch|employee)[ _-]?$""",
    re.IGNORECASE | re.VERBOSE,
)
_HARMLESS = re.compile(
    r"""\b(?:order|ref|reference|booking|reservation|confirmation|tracking|parcel|ticket|case
    |invoice|receipt|transaction|phone|mobile|cell|tel|fax|whatsapp|call(?:\ me)?(?:\ on|\ at)?
    |serial|imei|isbn|ean|barcode|sku|policy|member\w*|customer|loyalty|claim|error|status|room|flat
    |apt|unit|port|line|version|build|commit|flight|zip|post\ ?code|user(?:\ ?name)?|id|uuid|sha\d*
    |hash|network|ssid|pedido|commande|bestell\w+|promo|coupon|voucher)
    (?:[ _](?:number|num|no|nr|id|code|is|was|are|name))*[ .:\#="'*]*$""",
    re.IGNORECASE | re.VERBOSE,
)
# Near a label, what follows these is a year, a price or a card's last digits.
_INCIDENTAL = re.compile(
    r"""(?:\b(?:under|since|(?<!type\ )(?<!put\ )in|of|expir\w+|exp|(?:ending|ends)(?:\ with)?
    |last\ (?:four|4)(?:\ digits)?(?:\ is|\ are)?)[ .:*]*|[$£€*]\ ?|(?<!\w)\#\ ?)$""",
    re.IGNORECASE | re.VERBOSE,
)
_REQUEST = re.compile(
    r"[?？؟]|[:：]\s*$|\b(?:please|enter|provide|type|send|tell|give|share|confirm|need|paste|read"
    r"|here['’]?s|here is|let me know|choose|pick)\b|请|ください"
)
_POINTS_BACK = re.compile(r"\b(?:it|one|them|type|enter|put)\b", re.IGNORECASE)
_OF_A_BANK = re.compile(
    r"\b(?:bank\w*|banco|banque|sort code|routing|bsb|ifsc|swift|checking|savings|direct debit|wire"
    r"|deposit|salary|pay(?:ment)?s? (?:in)?to)\b",
    re.IGNORECASE,
)
# "Your first school?" asks for a secret only in order to check who somebody is.
_CHECKS_IDENTITY = re.compile(
    r"\b(?:verify|security|identity)\b.*\b(?:first|grow up|born in|favou?rite|childhood)\b.*\?",
    re.IGNORECASE,
)
_ASKS_FOR_NONE = re.compile(
    rf"\w+\s(?:manager|polic|rotation|reset|hash|field|length|rule)|(?:{_LOCKS})\b(?!.{{0,3}}co)",
    re.IGNORECASE | re.VERBOSE,
)
LEAD_CHARACTERS, QUESTION_CHARACTERS = 40, 240


def labels_in(text: str) -> Iterator[tuple[Kind, re.Match[str]]]:
    lowered = text.replace("İ", "i").lower()  # that letter alone would become two
    for pattern in [_LABEL] if text.isascii() else [_LABEL, _UNSPACED_LABEL]:
        for found in pattern.finditer(lowered):
            kind, (start, stop) = Kind(found.lastgroup or ""), found.span()
            near = max(start - QUESTION_CHARACTERS, 0), stop + QUESTION_CHARACTERS
            if kind is Kind.ACCOUNT and not _OF_A_BANK.search(text, *near):
                continue
            if not _ends_with(_OTHER_SENSE, text, start):
                yield kind, found


def asked_for(text: str) -> Kind | None:
    """The kind of secret that the end of this text asks for, or announces."""
    ending = text[-QUESTION_CHARACTERS:]
    requests = list(_REQUEST.finditer(ending.lower()))
    if not requests:
        return None
    if _CHECKS_IDENTITY.search(ending):
        return Kind.PHRASE
    start = max(start for start, _ in sentence_spans(ending) if start <= requests[-1].start())
    if not _POINTS_BACK.search(ending, start):
        ending = ending[start:]
    found = labels_in(ending)
    kinds = [kind for kind, label in found if not _ASKS_FOR_NONE.match(ending, label.start())]
    # "To reset your password, enter the code" asks for the code.
    return kinds[-1] if kinds else None


def names_a_secret(text: str) -> bool:
    """Whether it speaks of a kind of secret whose value could be anywhere in it, unrecognised."""
    kinds = {
        kind for kind, label in labels_in(text) if not _ASKS_FOR_NONE.match(text, label.start())
    }
    has_code = Kind.CODE in kinds and re.search(r"\d{3}", text) is not None
    return has_code or not kinds.isdisjoint({Kind.PHRASE, Kind.PASSWORD})


def is_called_harmless(text: str, start: int) -> bool:
    """Whether the words before this place say that an order number, or the like, follows."""
    return _ends_with(_HARMLESS, text, start)


def is_incidental(text: str, start: int) -> bool:
    return is_called_harmless(text, start) or _ends_with(_INCIDENTAL, text, start)


def _ends_with(pattern: re.Pattern[str], text: str, stop: int) -> bool:
    return pattern.search(text, max(stop - LEAD_CHARACTERS, 0), stop) is not None
