"""The console's template filters and tags, available in every template.

Several run for each row of a page, where Django's `format_html` and `date_format` cost too much.
"""

import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache
from html import escape
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template.context import Context
from django.templatetags.static import static
from django.utils import timezone
from django.utils.safestring import SafeString

from agents_memory.common.limits import counted
from agents_memory.common.secrets import without_secrets
from agents_memory.console import repeats, text
from agents_memory.console.addresses import address
from agents_memory.console.confirmations import take_confirmation
from agents_memory.console.markdown import markdown
from agents_memory.console.marks import marked
from agents_memory.inspection.troubles import LABELS, troubles_of
from agents_memory.models import Bucket, Fact, Thread

register = template.Library()
register.filter(text.clip)
register.filter(text.adds_to)
register.filter(text.pretty)
register.filter(markdown)
register.filter(marked)
register.filter(take_confirmation)
register.filter(counted)
register.filter(without_secrets)

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Where the reader is inside a conversation, which means nothing in another one.
_POSITION = {
    "reveal",
    "why",
    "turn",
    "start",
    "offset",
    "tool",
    "mark",
    "nth",
    "raw",
    "find",
    "seen",
    "open",
    "after",
    "checkpoint",
    "lacks_room",
}


@register.filter
def trouble_labels(thread: Thread) -> list[str]:
    return [LABELS[name] for name in troubles_of(thread)]


@register.filter
def value_of(mapping: Mapping[Any, Any], key: Any) -> Any:
    return mapping.get(key)


@register.filter
def is_long(value: str) -> bool:
    return len(value) > text.SHOWN_CHARACTERS


@register.filter
def bucket_name(bucket: Bucket) -> str:
    if bucket.user:
        return bucket.user
    if bucket.project:
        return f"Project {bucket.project}"
    shared = {"agent": "This agent's people", "integration": "The whole integration"}
    return shared.get(bucket.scope, "A conversation with no person")


@register.filter
def turn_range(seqs: Sequence[int]) -> str:
    return f"turn {seqs[0]:,}" if len(seqs) == 1 else f"turns {seqs[0]:,}–{seqs[-1]:,}"


@register.filter
def days_through(first: date, last: date) -> str:
    """With the year only once, where both have the same."""
    end = f"{last.day} {last:%b %Y}"
    if first == last:
        return end
    return f"{first.day} {first:%b}{f' {first.year}' if first.year != last.year else ''} – {end}"


@register.filter
def status_label(fact: Fact) -> str:
    labels = {"superseded": "replaced", "rejected": "marked wrong", "held": "waiting"}
    return labels.get(fact.status, fact.status)


@register.filter
def exactly(moment: datetime) -> str:
    return _in_full(timezone.localtime(moment))


def _in_full(local: datetime) -> str:
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M:%S %Z}"


@register.filter
def ago(moment: datetime) -> SafeString:
    local = timezone.localtime(moment)
    title, age = _in_full(local), _age_or_date(local)
    return SafeString(f'<time datetime="{moment.isoformat()}" title="{title}">{age}</time>')


def _age_or_date(local: datetime) -> str:
    seconds = (datetime.now(UTC) - local).total_seconds()
    if seconds <= -MINUTE or seconds >= 30 * DAY:
        return f"{local.day} {local:%b %Y}"
    if seconds < MINUTE:
        return "just now"
    if seconds < HOUR:
        return f"{int(seconds // MINUTE)} min ago"
    if seconds < DAY:
        return f"{int(seconds // HOUR)} h ago"
    return f"{int(seconds // DAY)} d ago"


@register.simple_tag(takes_context=True)
def csrf_token(context: Context) -> SafeString:
    """Replaces Django's own tag, so that every form also gets the id that makes it act once."""
    return SafeString(
        f'<input type="hidden" name="csrfmiddlewaretoken" value="{context["csrf_token"]}">'
        f'<input type="hidden" name="{repeats.FIELD}" value="{secrets.token_hex(16)}" '
        'autocomplete="off">'  # or Firefox puts the old value back after a reload
    )


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    link = escape(f"{static('icons.svg')}#{name}")
    return SafeString(f'<svg class="icon" aria-hidden="true"><use href="{link}"/></svg>')


@register.simple_tag(takes_context=True)
def agent_url(context: Context, name: str, *arguments: Any, **query: Any) -> str:
    return str(context["visit"].url(name, *arguments, **query))


@register.simple_tag(takes_context=True)
def thread_url(context: Context, thread: Thread) -> str:
    """Whichever agent it is with."""
    return address("conversations", context["visit"].integration, thread.agent.name, thread.pk)


@register.simple_tag(takes_context=True)
def person_url(context: Context, user: str) -> str:
    return address("find-person", context["visit"].integration, query={"id": user})


@register.simple_tag(takes_context=True)
def person_link(context: Context, user: str | None) -> SafeString:
    if user is None:
        return SafeString("<span>No person</span>")
    link, name = escape(person_url(context, user)), escape(user)
    return SafeString(
        f'<a class="person-link" href="{link}" hx-boost="false"><bdi>{name}</bdi></a>'
    )


@register.simple_tag(takes_context=True)
def this_page(context: Context, **changes: Any) -> str:
    """At the reader's position. Its secrets are masked again, unless `reveal` is given."""
    query = context["request"].GET.dict() | {"reveal": None} | changes
    return f"{context['request'].path}?{urlencode({k: v for k, v in query.items() if v})}"


@register.simple_tag(takes_context=True)
def turn_link(context: Context, seq: int) -> str:
    """One to pass on, so it has none of the list's filters, which may name other people."""
    asked = context["request"].GET
    view = {name: asked[name] for name in ("view", "version", "whose") if asked.get(name)}
    return f"?{urlencode(view | {'turn': seq})}"


@register.simple_tag(takes_context=True)
def keeping_filters(context: Context, **changes: Any) -> str:
    """This page's query string, without the reader's position, and with these changes."""
    filters = {k: v for k, v in context["request"].GET.items() if k not in _POSITION}
    kept = {name: value for name, value in (filters | changes).items() if value}
    return f"?{urlencode(kept)}" if kept else ""
