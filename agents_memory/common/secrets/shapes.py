"""Secrets that need no label: by a checksum, a vendor's pattern, or where they stand in a URL."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import iban, luhn, numdb
from stdnum.us import ssn

from agents_memory.common.secrets.labels import is_called_harmless
from agents_memory.common.spans import Span

LONGEST_KEY = 4000
# Groups of digits, with whatever people put between them.
_DIGITS = re.compile(
    r"(?:(?<![^\W_])|(?<=[a-z]{2})(?=\d{15}))"
    r"\d++(?:(?:[^\S\n]{0,3}[-–./_\n][^\S\n]{0,3}|[^\S\n]{1,3})\d++)*+"
)
_MANY_DIGITS = re.compile(r"\d(?:\W{0,7}+_?\d){8}")
_GROUP = re.compile(r"\d+")
# Visa, Mastercard, American Express, Diners, JCB, Discover and UnionPay.
_CARD = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[0468]\d{12}|3[47]\d{13}|(?:35|6\d)\d{14,17}"
)
_NATIONAL_ID = re.compile(
    r"(?<![\w+-])(?:(?P<ssn>\d{3}([- .])\d\d\2\d{4})|[A-Z]{2} \d\d \d\d \d\d [A-D])(?![\w-])"
)
_IBAN = re.compile(r"\b[A-Za-z]{2} ?\d\d(?=((?:[ \n\xa0.-]{0,2}[A-Za-z0-9]){11,30}))")
_IN_URL = re.compile(r"://[^\s/:@]{0,100}:([^\s/]{1,200})@")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\n)*+"
    r"((?:[A-Za-z0-9+/=]{8,}+(?:\s|\\n)*+)++[A-Za-z0-9+/=]*+)"
)
_LONG_TOKEN = re.compile(r"(?<![\w+=.:/-])[\w+=.:/-]{16,}+", re.ASCII)
# Keys of a vendor that the library does not know, or of another length than it expects.
_PREFIXED_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|rk|gh[pousr]|github_pat|xox[a-z]|xapp|glpat|hf|gsk|xai|pplx|r8|whsec"
    r"|npm|shpat|dop_v1|lsv2|tvly|mc)[-_](?=[\w-]{0,99}[\dA-Z])|AKIA|AIza|ya29\.|SG\.|eyJ)"
    r"[\w-]{12,}+(?:\.[\w-]{4,}+)*+"
)
_RANDOM = re.compile(r"[A-Za-z0-9]{24,64}")
_CHANGE_OF_CLASS = re.compile(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d)")
# A wallet's recovery phrase: a dozen short words, with none of those that hold a sentence together.
_WORD_LIST = re.compile(r"\b(?:(?:\d\d?[.)] ?)?[a-z]{3,8}\s){11,23}(?:\d\d?[.)] ?)?[a-z]{3,8}\b")
_GRAMMAR = re.compile(
    r"\b(?:the|and|for|but|not|are|was|has|had|its|you|your|with|from|that|this|those|these|have|"
    r"what|when|they|were|does|dont|cant|wont|how|why|who|our|her|his|got|get|\w{4,}ed)\b"
)
_OF_A_WALLET = re.compile(r"seed|recovery|wallet|words|phrase|mnemonic|ledger|trezor|metamask")
# After a card's number: perhaps its expiry, and then its security code.
_REST_OF_CARD = re.compile(
    r"[\s,|]{1,3}(?:(?:exp\w*:? )?\d\d ?/ ?\d{2,4}[\s,|]{1,3})?(\d{3,4})\b(?![/:.-]\d)"
)
_PLACEHOLDER = re.compile(r"[$<{%*]|(?:password|pass|pwd|secret|x+)$", re.IGNORECASE)


def self_evident(text: str) -> Iterator[Span]:
    if _MANY_DIGITS.search(text):
        yield from _cards(text)
    yield from _ibans(text)
    for found in _NATIONAL_ID.finditer(text):
        is_valid = not found["ssn"] or found[2] == "-" or ssn.is_valid(re.sub(r"\D", "", found[0]))
        if is_valid and not is_called_harmless(text, found.start()):
            yield found.span()
    yield from (each.span(1) for each in _IN_URL.finditer(text) if not _PLACEHOLDER.match(each[1]))
    if _OF_A_WALLET.search(text.lower()):
        yield from _word_lists(text)
    yield from (found.span(1) for found in _PRIVATE_KEY.finditer(text))
    for token in _LONG_TOKEN.finditer(text):
        yield from _keys(text, token)


def _cards(text: str) -> Iterator[Span]:
    for run in _DIGITS.finditer(text):
        is_part_of_more = text[max(run.start() - 1, 0) : run.start()] in ("+", "/", "-")
        if len(run[0]) < 13 or is_part_of_more or is_called_harmless(text, run.start()):
            continue
        groups = list(_GROUP.finditer(text, *run.span()))
        # A date or a security code may come before it or after it.
        for first in range(len(groups) if len(groups) <= 20 else 0):
            digits, sizes = "", []
            for group in groups[first : first + 19]:
                digits += "".join(str(int(digit)) for digit in group[0][:20])
                sizes.append(len(group[0]))
                is_whole = len(sizes) == len(groups)
                if _is_card(digits, sizes, is_whole=is_whole):
                    yield groups[first].start(), group.end()
                    if rest := _REST_OF_CARD.match(text, group.end()):
                        yield rest.span(1)


def _is_card(digits: str, sizes: list[int], *, is_whole: bool) -> bool:
    if not _CARD.fullmatch(digits):
        return False
    if sizes == [4, 4, 4, 4] and is_whole:  # even with a digit mistyped
        return True
    is_usual = len(sizes) == 1 or sizes[:2] in ([4, 4], [4, 6])
    return (is_usual or (is_whole and sizes != [3, 7, 7])) and bool(luhn.is_valid(digits))


def _word_lists(text: str) -> Iterator[Span]:
    plain = _GRAMMAR.sub(lambda word: "." * len(word[0]), text)
    return (found.span() for found in _WORD_LIST.finditer(plain))


def _ibans(text: str) -> Iterator[Span]:
    for found in _IBAN.finditer(text):
        if not (length := _iban_lengths().get(found[0][:2].upper())):
            continue
        places = [at for at in range(found.start(), found.end(1)) if text[at].isalnum()][:length]
        number = "".join(text[at] for at in places)
        if len(number) == length and iban.is_valid(number, check_country=False):
            yield found.start(), places[-1] + 1


@cache
def _iban_lengths() -> dict[str, int]:
    countries = numdb.get("iban").prefixes
    return {
        country: 4 + sum(map(int, re.findall(r"\d+", details["bban"])))
        for _, country, _, details, _ in countries
    }


def _keys(text: str, token: re.Match[str]) -> Iterator[Span]:
    start, stop = token.start(), min(token.end(), token.start() + LONGEST_KEY)
    if prefixed := [found.span() for found in _PREFIXED_KEY.finditer(text, start, stop)]:
        yield from prefixed
    elif is_called_harmless(text, start) or not any(map(str.isdigit, text[start:stop])):
        return
    elif _is_random(token[0].rstrip(".:")):
        yield start, start + len(token[0].rstrip(".:"))
    else:
        for pattern in _vendors_patterns():
            yield from (found.span() for found in pattern.finditer(text, start, stop))


def _is_random(token: str) -> bool:
    """Hashes have one letter case, and names have long runs of letters."""
    has_both_cases = not (token.islower() or token.isupper())
    if not (_RANDOM.fullmatch(token) and has_both_cases):
        return False
    return len(_CHANGE_OF_CLASS.findall(token)) >= len(token) / 3


@cache
def _vendors_patterns() -> list[re.Pattern[str]]:
    # Imported here because few texts need it, and it is slow to load.
    from detect_secrets.plugins import (
        aws,
        azure_storage_key,
        discord,
        github_token,
        gitlab_token,
        mailchimp,
        openai,
        pypi_token,
        sendgrid,
        slack,
        square_oauth,
        stripe,
        telegram_token,
    )
    from detect_secrets.plugins.base import RegexBasedDetector

    vendors = [
        *(aws, azure_storage_key, discord, github_token, gitlab_token, mailchimp, openai),
        *(pypi_token, sendgrid, slack, square_oauth, stripe, telegram_token),
    ]
    names = {vendor.__name__ for vendor in vendors}
    detectors = [each for each in RegexBasedDetector.__subclasses__() if each.__module__ in names]
    return [pattern for detector in detectors for pattern in detector().denylist]
