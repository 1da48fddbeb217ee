"""The console's template filters and tags, available in every template."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template.context import Context
from django.templatetags.static import static
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString

from agents_memory.common.limits import counted
from agents_memory.console import text
from agents_memory.inspection.troubles import LABELS, troubles_of
from agents_memory.models import Bucket, Thread

register = template.Library()
register.filter(text.clip)
register.filter(text.pretty)
register.filter(text.markdown)
register.filter(counted)

_AGES = [(60, 1, ""), (3600, 60, "min"), (86400, 3600, "h"), (30 * 86400, 86400, "d")]
# Where the reader is inside a conversation, which means nothing in another one.
_POSITION = ("turn", "start", "offset", "raw", "find", "seen", "open", "after", "checkpoint")


@register.filter
def trouble_labels(thread: Thread) -> list[str]:
    return [LABELS[name] for name in troubles_of(thread)]


@register.filter
def is_long(value: str) -> bool:
    return len(value) > text.SHOWN_CHARACTERS


@register.filter
def bucket_name(bucket: Bucket) -> str:
    shared = {"agent": "This agent's people", "integration": "The whole integration"}
    project = bucket.project and f"Project {bucket.project}"
    return bucket.user or project or shared.get(bucket.scope, "A conversation with no person")


@register.filter
def exactly(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "D j M Y, H:i:s T")


@register.filter
def ago(moment: datetime) -> SafeString:
    seconds = (timezone.now() - moment).total_seconds()
    label = date_format(timezone.localtime(moment), "j M Y")
    for below, unit, name in _AGES:
        if -60 < seconds < below:
            label = f"{int(seconds // unit)} {name} ago" if name else "just now"
            break
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exactly(moment), label
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.simple_tag(takes_context=True)
def agent_url(context: Context, name: str, *arguments: Any, **query: Any) -> str:
    return str(context["visit"].url(name, *arguments, **query))


@register.simple_tag(takes_context=True)
def keeping_filters(context: Context, **changes: Any) -> str:
    """This page's query string, without the reader's position, and with these changes."""
    query = context["request"].GET.dict() | dict.fromkeys(_POSITION) | changes
    kept = {name: value for name, value in query.items() if value}
    return f"?{urlencode(kept)}" if kept else ""
