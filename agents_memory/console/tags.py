"""The console's template filters and tags, available in every template."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template.context import Context
from django.template.defaulttags import CsrfTokenNode
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString

from agents_memory.common.limits import counted
from agents_memory.common.secrets import without_secrets
from agents_memory.console import repeats, text
from agents_memory.console.markdown import markdown
from agents_memory.inspection.troubles import LABELS, troubles_of
from agents_memory.models import Bucket, Fact, Thread

register = template.Library()
register.filter(text.clip)
register.filter(text.adds_to)
register.filter(text.pretty)
register.filter(markdown)
register.filter(counted)
register.filter(without_secrets)

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Where the reader is inside a conversation, which means nothing in another one.
_POSITION = (
    "reveal",
    "why",
    "turn",
    "start",
    "offset",
    "raw",
    "find",
    "seen",
    "open",
    "after",
    "checkpoint",
)


@register.filter
def trouble_labels(thread: Thread) -> list[str]:
    return [LABELS[name] for name in troubles_of(thread)]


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
def status_label(fact: Fact) -> str:
    labels = {"superseded": "replaced", "rejected": "marked wrong", "held": "waiting"}
    return labels.get(fact.status, fact.status)


@register.filter
def exactly(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "D j M Y, H:i:s T")


@register.filter
def ago(moment: datetime) -> SafeString:
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        moment.isoformat(),
        exactly(moment),
        _age_or_date(moment),
    )


def _age_or_date(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    if seconds <= -MINUTE or seconds >= 30 * DAY:
        return date_format(timezone.localtime(moment), "j M Y")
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
    # Without autocomplete="off", Firefox puts the old value back after a reload.
    field = '{}<input type="hidden" name="{}" value="{}" autocomplete="off">'
    return format_html(field, CsrfTokenNode().render(context), repeats.FIELD, secrets.token_hex(16))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.simple_tag(takes_context=True)
def agent_url(context: Context, name: str, *arguments: Any, **query: Any) -> str:
    return str(context["visit"].url(name, *arguments, **query))


@register.simple_tag(takes_context=True)
def person_url(context: Context, user: str) -> str:
    return reverse("find-person", args=[context["visit"].integration], query={"id": user})


@register.simple_tag(takes_context=True)
def person_link(context: Context, user: str | None) -> SafeString:
    if user is None:
        return format_html("<span>{}</span>", "No person")
    link = '<a class="person-link" href="{}" hx-boost="false"><bdi>{}</bdi></a>'
    return format_html(link, person_url(context, user), user)


@register.simple_tag(takes_context=True)
def this_page(context: Context, **changes: Any) -> str:
    """At the reader's position. Its secrets are masked again, unless `reveal` is given."""
    query = context["request"].GET.dict() | {"reveal": None} | changes
    return f"{context['request'].path}?{urlencode({k: v for k, v in query.items() if v})}"


@register.simple_tag(takes_context=True)
def keeping_filters(context: Context, **changes: Any) -> str:
    """This page's query string, without the reader's position, and with these changes."""
    query = context["request"].GET.dict() | dict.fromkeys(_POSITION) | changes
    kept = {name: value for name, value in query.items() if value}
    return f"?{urlencode(kept)}" if kept else ""
