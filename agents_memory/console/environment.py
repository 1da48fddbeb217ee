"""Jinja2, with the filters and functions that every template has."""

from functools import cache
from typing import Any

from django.contrib.humanize.templatetags.humanize import ordinal
from django.template import defaultfilters
from django.templatetags.static import static
from django.utils.html import json_script
from django.utils.timesince import timesince
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from agents_memory.common.limits import counted
from agents_memory.common.secrets import without_secrets
from agents_memory.console import filters, text
from agents_memory.console.addresses import address
from agents_memory.console.confirmations import take_confirmation
from agents_memory.console.markdown import markdown
from agents_memory.console.marks import marked
from agents_memory.console.repeats import csrf_fields

FILTERS = (
    *(counted, without_secrets, markdown, marked, text.clip, text.pretty),
    *(filters.ago, filters.date, filters.days_through, filters.exactly, filters.intcomma),
    *(filters.bucket_name, filters.status_label, filters.trouble_labels, filters.turn_range),
    *(defaultfilters.capfirst, defaultfilters.filesizeformat, defaultfilters.floatformat),
    *(json_script, ordinal, timesince),
)


@cache
def icon(name: str) -> Markup:
    svg = Markup('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>')
    return svg.format(static("icons.svg"), name)


def environment(**options: Any) -> Environment:
    options.update(autoescape=True, undefined=StrictUndefined)
    jinja = Environment(**options)
    jinja.filters.update({each.__name__: each for each in FILTERS})
    jinja.tests["long"] = text.is_long
    jinja.globals.update(
        address=address,
        adds_to=text.adds_to,
        csrf_fields=csrf_fields,
        icon=icon,
        static=cache(static),
        take_confirmation=take_confirmation,
    )
    return jinja
