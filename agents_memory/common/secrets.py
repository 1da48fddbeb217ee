"""Recognises passwords, keys and card numbers, which no fact or summary may hold."""

import re

_NAMES_A_SECRET = re.compile(
    r"\b(p[a@4]?[s$5]+ ?(w[o0r]{0,3}d|code|phrase)s?(?! (manager|polic|reset))|pwd?|"
    r"pass(?= is\b|:)|pin(?! in (my|his|her) )|otp|2fa|mfa|totp|cvv|cvc|ssn|iban|"
    r"logins?(?= is\b| are\b| uses?\b|:)|to (log|sign) ?(in|on)|"
    r"(log|sign) ?(in|on) (with|using)(?! (google|sso|okta|microsoft|apple|github))|"
    r"(api|access|secret|private|ssh|licen[cs]e|recovery|encryption|signing|wifi|product)[ _-]?key|"
    r"(api|access|auth|bearer|refresh|session|bot|github|slack)[ _-]?token|(token|secret|"
    r"key)( is\b|:| =)|"
    r"(security|verification|backup|recovery|door|alarm|gate|safe|access|login|2fa|one-time|sort)"
    r" (code|answer|question)s?|(seed|recovery) (phrase|words)|combination (is|to|for)|credentials|"
    r"(card|routing|social security|national insurance|passport|bank account) (number|no)|"
    r"maiden name|(unlocks?|opens) with(?= \S*\d)|"
    r"code (for|to|on) (\w+ ){1,3}(door|gate|safe|alarm|lock|padlock|phone|building|garage)|"
    r"(admin|unlock|entry|wifi|sms|texted|keypad|lock ?box|locker|garage) (code|number)|"
    r"contraseña|mot de passe|passwort|kennwort|senha|wachtwoord|пароль)\b|"
    r"密码|密碼|パスワード|비밀번호",
    re.IGNORECASE,
)
_LOOKS_SECRET = re.compile(
    r"(?<![\d+])\d{4}(?:[ .-]?\d){9,15}|\b\d{3}-\d{2}-\d{4}\b|://[^\s/:]+:[^\s/@]+@|-----BEGIN|"
    r"@\w[\w.-]{0,60} ?[/|] ?[a-zA-Z]+\d|"
    r"\b(?:sk|pk|rk|gh[pousr]|xox[abp]|glpat|hf|mc)[-_][\w-]{12,}|\bAKIA[0-9A-Z]{12,}"
)
# As long as a card's, but said to be something else.
_HARMLESS_NUMBER = re.compile(
    r"\b(?:order|ref|reference|booking|confirmation|tracking|ticket|invoice|phone|mobile|serial)"
    r"(?: (?:number|no|id|is))*[ .:#]*\d[\d -]*",
    re.IGNORECASE,
)
# Letters and digits, with a symbol that no name, address or code has, or after "user:".
_PASSWORD_LIKE = re.compile(r"(?<!\S)(?=\S*\d)(?=\S*[a-z])(?=\S*[A-Z])\S*\w[!$%^&*#~:]\w{1,40}")
_LONG_TOKEN = re.compile(r"[A-Za-z0-9+=_]{20,}")


def has_secret(text: str) -> bool:
    return names_a_secret(text) or has_secret_value(text)


def names_a_secret(text: str) -> bool:
    return bool(_NAMES_A_SECRET.search(text))


def has_secret_value(text: str) -> bool:
    # Random keys mix digits among their letters; names and ordinary ids do not.
    is_random = (len(re.findall(r"\d+", token)) >= 3 for token in _LONG_TOKEN.findall(text))
    looks_secret = _LOOKS_SECRET.search(_HARMLESS_NUMBER.sub(" ", text))
    return bool(looks_secret or _PASSWORD_LIKE.search(text)) or any(is_random)
