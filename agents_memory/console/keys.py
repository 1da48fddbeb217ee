"""An integration's API keys."""

from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.paging import page_of
from agents_memory.common.problems import Invalid
from agents_memory.console.confirmations import confirm
from agents_memory.console.connect import ExampleWrite, example_write
from agents_memory.console.forms import ConsoleForm, TextField, TextListField
from agents_memory.console.pages import Visit, page
from agents_memory.console.repeats import shown_once
from agents_memory.models import ApiKey
from agents_memory.tenancy.access import one
from agents_memory.tenancy.credentials import create_key, revoke_key

SCOPES = {
    "read": "Read conversations and memory, search and recall",
    "write": "Record turns, working memory, facts and core memory",
    "erase": "Forget facts, and erase conversations and people",
    "configure": "Change settings and the agent's own core memory",
}


class NewKeyForm(ConsoleForm):
    name = TextField()
    scopes = TextListField(initial=["read", "write"])
    agent = TextField(empty_value=None)
    user = TextField(empty_value=None)
    project = TextField(empty_value=None)


class RevokeKeyForm(ConsoleForm):
    revoke = TextField()  # the key's prefix


class KeyListForm(ConsoleForm):
    cursor = TextField(strip=False)


@page
def keys(visit: Visit) -> HttpResponse:
    visit.require_admin()
    if not visit.is_post:
        return _keys_page(visit, NewKeyForm())
    revocation = RevokeKeyForm(visit.request.POST)
    if revocation.was_sent("revoke"):
        return _revoke(visit, revocation.cleaned["revoke"])
    return _create(visit, NewKeyForm(visit.request.POST))


def _revoke(visit: Visit, prefix: str) -> HttpResponse:
    key = one(visit.access.integration.keys.all(), "key", prefix=prefix)
    revoke_key(key.prefix, actor=visit.access.actor)
    confirm(visit.request, f"The key {key.prefix}… is revoked.")
    return redirect("keys", visit.integration)


def _create(visit: Visit, form: NewKeyForm) -> HttpResponse:
    typed = form.cleaned
    try:
        key = create_key(
            integration=visit.access.integration.name,
            scopes=typed["scopes"],
            name=typed["name"],
            agent=typed["agent"],
            user=typed["user"],
            project=typed["project"],
            actor=visit.access.actor,
        )
    except Invalid as problem:
        return _keys_page(visit, form, error=str(problem))
    example = None
    if "write" in typed["scopes"]:
        example = example_write(visit, pinned_agent=typed["agent"], pinned_user=typed["user"])
    return shown_once(visit.request, _keys_page(visit, NewKeyForm(), new_key=key, example=example))


def _keys_page(
    visit: Visit,
    form: NewKeyForm,
    *,
    error: str | None = None,
    new_key: str | None = None,
    example: ExampleWrite | None = None,
) -> HttpResponse:
    filters = KeyListForm(visit.request.GET)
    rows = ApiKey.objects.filter(integration=visit.access.integration)
    return visit.render(
        "manage/keys.html",
        section="keys",
        keys=page_of(rows, order=["-id"], cursor=filters.cleaned["cursor"]),
        filters=filters,
        scopes=SCOPES,
        form=form,
        error=error,
        new_key=new_key,
        example=example,
    )
