"""Conversations that tests of several tiers share."""

from tests.support import chat

LONG = "The build failed on the synonyms test, because commit 9f2c renamed the German fixture file."


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


DINNER = chat(
    "Hi, I am Dana and I am allergic to peanuts.",
    "Noted, Dana. I will keep the peanut allergy in mind.",
    "Book me a table at Luigi for Friday at 7pm.",
    "Luigi has a table on Friday at 7pm. Shall I book it?",
    "yes",
    "Done. Your booking reference is LG-4471.",
    "Also order a taxi from my office to the restaurant.",
    "A taxi at 6:30pm costs 18 euros. Shall I order it?",
    "yes",
    "The taxi is ordered for 6:30pm.",
    "What should I eat there?",
    "Try the mushroom risotto, and the tiramisu for dessert.",
)


GIST = "Dana has a peanut allergy and booked Luigi (LG-4471) plus a taxi."


PROMPT = {"role": "system", "content": "You are a concierge."}


def talk(count, first=1):
    said = (
        "I was thinking that we could perhaps send the parcel over to Town{0}x one of these days."
    )
    return chat(*(text for n in range(first, first + count) for text in (said.format(n), "Fine.")))
