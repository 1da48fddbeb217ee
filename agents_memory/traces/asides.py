"""Recognises the calls that a program makes about a conversation, which are no part of it.

A router's, a guardrail's, a title generator's and a question rewriter's are known only by their
instructions and their answers, so these are guesses.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from agents_memory.conversations.fingerprints import squeeze
from agents_memory.traces.calls import Call

INSTRUCTION_CHARACTERS = 400
LABEL_WORDS, LABEL_CHARACTERS = 10, 80
# A shorter text may be inside another by chance.
SHORTEST_QUOTED = 12
_INPUT = r"(?:messages?|requests?|quer(?:y|ies)|questions?|inputs?|text|conversations?|chats?)"
# An instruction to sort what was said. A shop's "category" and a cyclist's "route" are none.
_SORTS = re.compile(
    rf"\b(?:classify|categori[sz]e|route|label|moderate|triage)\b[^.\n]{{0,30}}\b{_INPUT}\b"
    r"|\bclassifier\b|\bguardrail|\b(?:are (?:an?|the)(?: \w+)?) (?:router|moderator)\b(?! \w+ing)"
    r"|\b(?:classify|detect|determine|identify)\b[^.\n]{0,30}\b(?:intent|sentiment|language)\b"
    r"|\bwhich (?:agent|team|department|tool)\b|\bsearch quer|\bextract\b"
    r"|(?:^|[.:] )(?:classify|check (?:if|whether) (?:the |this )?(?:user|message|input))\b",
    re.IGNORECASE,
)
_CHAT = r"(?:conversation|chat|thread|dialog(?:ue)?|transcript|messages?)"
_ABOUT_THE_CHAT = re.compile(
    rf"\b(?:title|summar\w+|topic|name|tags)\b[^.\n]{{0,80}}\b{_CHAT}\b|^\W*title:"
    rf"|\b{_CHAT}\b[^.\n]{{0,30}}\btitle\b|\b(?:generate|write|create) an? (?:\w+ ){{0,2}}title\b",
    re.IGNORECASE,
)
_SUGGESTS = re.compile(
    r"\b(?:suggest|generate|propose|predict|list|write)\b[^.\n]{0,50}"
    r"\b(?:follow.?up (?:questions|prompts)|questions[^.\n]{0,20} user (?:might|could|may|would))",
    re.IGNORECASE,
)
_REWRITES = re.compile(
    r"\bstand.?alone (?:question|query)|\b(?:rewrite|rephrase|reformulate|condense)\b"
    r"[^.\n]{0,40}\b(?:question|query)\b",
    re.IGNORECASE,
)
_PLAIN_WORDS = re.compile(r"""[\w\s"'`:/&-]*[\w"'`]""")
_SPOKEN_MEMBER = re.compile(r'"(?:answer|reply|response|message|text)"\s*:\s*"[^"]', re.IGNORECASE)


def gives_a_label(call: Call) -> bool:
    """Its answer may be for a program: a few bare words, or JSON that holds no reply."""
    reply = call.reply.strip()
    if reply.startswith(("{", '["', "[{", "```json")):
        return not _SPOKEN_MEMBER.search(reply)
    is_short = len(reply) <= LABEL_CHARACTERS and len(reply.split()) <= LABEL_WORDS
    return is_short and bool(_PLAIN_WORDS.fullmatch(reply))


def is_told_to_sort(call: Call) -> bool:
    prompt = call.system_prompt[:INSTRUCTION_CHARACTERS] or call.whole_request[:200]
    is_a_choice = len(call.reply.split()) == 1 and re.search(
        rf"\bor\W+{(word := re.escape(call.reply.strip()[:40]))}\b|\b{word}\W*(?:,|\bor\b)", prompt
    )
    return bool(
        is_a_choice
        or _SORTS.search(prompt)
        or (call.system_prompt and _ABOUT_THE_CHAT.search(prompt))
        or "guardrail" in (call.step.agent or "").lower()
    )


def asks_about_the_chat(call: Call) -> bool:
    return bool(_ABOUT_THE_CHAT.search(call.whole_request, 0, INSTRUCTION_CHARACTERS))


def labels(call: Call) -> bool:
    return gives_a_label(call) and (is_told_to_sort(call) or asks_about_the_chat(call))


def suggests(call: Call) -> bool:
    """It is asked what the person might say next."""
    is_first_instruction = _SUGGESTS.search(call.system_prompt.partition(". ")[0], 0, 120)
    return bool(is_first_instruction) or asks_for_suggestions(call)


def asks_for_suggestions(call: Call) -> bool:
    """A person may ask for questions too, but does not speak of "the user"."""
    asked = call.whole_request[:INSTRUCTION_CHARACTERS]
    is_for_a_program = "user" in asked or call.reply.startswith(("[", "{")) or call.has_history
    return is_for_a_program and bool(_SUGGESTS.search(asked))


def rewrites(call: Call) -> bool:
    """It is asked for the person's question in other words."""
    is_a_template = call.whole_request != call.request or "standalone" in call.whole_request
    prompt = call.system_prompt + "\n" + (call.whole_request if is_a_template else "")
    is_one_line = bool(call.reply) and "\n" not in call.reply.strip()
    return is_one_line and bool(_REWRITES.search(prompt, 0, INSTRUCTION_CHARACTERS))


def quotes(call: Call, text: str) -> bool:
    """Whether its request is a template around this text."""
    inner = squeeze(text)
    before, found, _ = squeeze(call.whole_request).partition(inner or " ")
    is_set_apart = before.endswith((":", '"', "'", ">", "`")) or f"\n{text}" in call.whole_request
    return len(inner) >= SHORTEST_QUOTED and bool(found) and is_set_apart


def mark_asides(calls: Sequence[Call]) -> None:
    """Of one thread's calls, in order: those that the calls around them give away."""
    _mark_rewriters([each for each in calls if not each.is_aside])
    _mark_routers([each for each in calls if not each.is_aside])
    # After a handoff the conversation is still the first agent's.
    first: dict[tuple[str, str | None], str | None] = {}
    for call in sorted(calls, key=lambda each: each.is_aside or labels(each)):
        call.is_aside |= "guardrail" in (call.step.agent or "").lower()
        call.step.agent = first.setdefault((call.step.trace_id, call.step.service), call.step.agent)


def _mark_rewriters(calls: list[Call]) -> None:
    """The next call may be given the rewritten question as if the person had said it."""
    originals: dict[str, str] = {}
    for call, following in pairwise(calls):
        is_in_passing = call.step.trace_id == following.step.trace_id or rewrites(call)
        is_other_part = call.prompt_mark != following.prompt_mark or rewrites(call)
        is_passed_on = call.reply and squeeze(call.reply) == squeeze(following.request)
        if is_passed_on and is_other_part and is_in_passing and not _hears(following, call):
            call.is_aside = True
            is_known = bool(call.system_prompt) or call.request != call.whole_request
            originals = originals | {squeeze(call.reply): call.request if is_known else ""}
        following.originals = originals


def _mark_routers(calls: list[Call]) -> None:
    """A router reads the request, and another call answers it."""
    call = None
    for following in calls:
        if call and _share_a_request(call, following):
            aside = following if _likeness(following) > _likeness(call) else call
            aside.is_aside = True
        call = call if following.is_aside else following


def _likeness(call: Call) -> int:
    """To a router."""
    return gives_a_label(call) + is_told_to_sort(call) + suggests(call)


def _share_a_request(call: Call, following: Call) -> bool:
    is_same = call.request == following.request or quotes(call, following.request)
    is_other_part = call.prompt_mark != following.prompt_mark or call.request != following.request
    places = {(each.step.trace_id, each.step.service) for each in (call, following)}
    is_short = len(following.request) < SHORTEST_QUOTED  # as a second "yes" is
    is_in_passing = len(places) == 1 or labels(call) or (gives_a_label(call) and not is_short)
    is_answered = bool(call.reply) and not call.tool_calls
    return (
        is_answered and is_same and is_other_part and is_in_passing and not _hears(following, call)
    )


def _hears(following: Call, call: Call) -> bool:
    return any(call.reply in each.text for each in following.messages if each.role == "assistant")
