"""The words by which people speak of a secret, and those that say a number is none."""

import re
from bisect import bisect
from typing import NamedTuple

# By kind. They are for text in lower case, which is several times quicker than ignoring case.
_LABELS = {
    "password": r"""
        p[a@4]?[s$5]+[ _-]?(?:w[o0r]{0,3}r?d|code|phrase)s?|pwd?|p/w|psk|pswd?|creds|credentials
        |contrase[nñ]a|clave|mot\ de\ passe|mdp|\w{0,10}passwort|kennwort|senha|palavra-passe
        |wachtwoord|has[łl]o|[şs]ifre\w*|l[öo]senord\w*|парол[ьяе]|كلمة\ (?:السر|المرور)|पासवर्ड
    """,
    "phrase": r"""
        (?:seed|recovery|secret|backup|mnemonic)[ _-]?(?:phrase|words)|maiden\ name
        |(?:security|secret|memorable|safe)\ (?:q|question|answer|word|place|name|date)s?
    """,
    "access": r"""
        pass|log(?:ged|ging)?[ -]?(?:in|on)|sign(?:ed)?[ -]?in|wi-?fi|unlock\w*|locked|decrypts?
        |sshpass|opens|typed
    """,
    "key": r"""
        (?:api|access|secret|private|licen[cs]e|auth|client)?(?:key|token|secret)s?
        |bearer|authorization|auth|jwt|pat|cookie|session(?:id)?
    """,
    "number": r"""
        ssn?|social|national|ni|nino|sin|tfn|aadhaa?r|cpf|dni|nie|nric|pps|bsn|pesel|personnummer
        |medicare|s[ée]cu\w*|passport|tax|iban|bank\w*|acc(?:oun)?t|acc|a/c|routing|sort|bsb
        |checking|savings|ach|pay|cuenta|compte|konto\w*|conta
    """,
    "card": r"""
        card|cc|visa|mastercard|amex|debit|tarjeta|carte|\w{0,6}karte\w{0,7}|cart[aã]o|carta|карт\w
    """,
    "code": r"""
        pin(?:code)?|puk|otp|2fa|mfa|totp|cv[vc]2?|csc|digits?|authenticator|sms|texted|verification
        |verify|\w{0,14}(?:code|kod(?:en)?)s?|c[oó]digo|codice|код\w?|пин|tan|geheimzahl|cryptogramme
        |combination|combo|keypad|punch|press|door|gate|safe|alarm|(?:pad)?lock(?:box|er)?|garage
    """,
}
# In scripts where no space sets a word off.
_UNSPACED = {
    "password": "密码|密碼|口令|パスワード|비밀번호|비번",
    "code": "验证码|驗證碼|暗証番号|コード|인증 ?번호|코드",
    "number": "卡号|卡號|身份证|账号|カード|口座|카드|계좌|주민",
}
_LABEL = re.compile(
    r"(?:(?<![^\W_])(?=\w)|(?=password))(?:"
    + "|".join(f"(?P<{kind}>{each})" for kind, each in _LABELS.items())
    + r")(?![^\W\d_])",
    re.VERBOSE,
)
_UNSPACED_LABEL = re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in _UNSPACED.items()))
_ABOUT_PASSWORDS = re.compile(r"\s(?:manager|polic|rotation|reset|hash|field|length|rule)", re.I)
_HARMLESS = re.compile(
    r"""\b(?:order|ref|reference|booking|reservation|tracking|parcel|ticket|invoice|receipt|flight
    |transaction|phone|mobile|tel|fax|whatsapp|call\ me(?:\ on|\ at)?|serial|imei|isbn|ean
    |barcode|sku|policy|claim|zip|post\ ?code|user[ _]?(?:name|id)|uuid|sha\d*|commit|hash
    |version|ssid|pedido|commande|bestell\w+|promo|coupon|voucher|error
    |end(?:ing|s)(?:\ in|\ with)?|last\ (?:four|4)
    |(?:confirmation|member\w*|customer|loyalty|case|part)(?=[ _](?:number|no|id)))
    (?:[ _](?:number|num|no|nr|id|code|is|was|are|digits))*[ :\#="'*]*$""",
    re.IGNORECASE | re.VERBOSE,
)
# "The PIN for my phone is" names a secret all the same.
_FOR_WHAT = re.compile(
    r"\b(?:for|to|on|of|unlocks?|opens?) (?:\w+ ){0,2}"
    r"(?:phone|mobile|whatsapp|booking|reservation|order|parcel)(?: is| was)?[ :]*$",
    re.IGNORECASE,
)
LEAD_CHARACTERS = 48


class Label(NamedTuple):
    start: int
    stop: int
    kind: str


def labels_in(text: str) -> list[Label]:
    """In order."""
    lowered = text.replace("İ", "i").lower()  # that letter alone would become two
    patterns = [_LABEL] if text.isascii() else [_LABEL, _UNSPACED_LABEL]
    found = (each for pattern in patterns for each in pattern.finditer(lowered))
    return sorted(Label(*each.span(), each.lastgroup or "") for each in found)


def labels_around(labels: list[Label], at: int) -> tuple[Label | None, Label | None]:
    """The nearest before this place, and the nearest after it."""
    index = bisect(labels, (at,))
    return labels[index - 1] if index else None, labels[index] if index < len(labels) else None


def names_a_secret(text: str) -> bool:
    """Whether it speaks of a password, whose value could be any word in it."""
    named = (label for label in labels_in(text) if label.kind in ("password", "phrase"))
    return any(not _ABOUT_PASSWORDS.match(text, label.stop) for label in named)


def is_called_harmless(text: str, start: int) -> bool:
    """Whether the words before this place say that an order number, or the like, follows."""
    lead = text[max(start - LEAD_CHARACTERS, 0) : start]
    if not _HARMLESS.search(lead):
        return False
    return not (_FOR_WHAT.search(lead) and any(each.kind != "card" for each in labels_in(lead)))
