"""Walks every route with every role and kind of key. A route that is not listed here fails."""

import re
from io import BytesIO

import pytest
from django.urls import URLResolver, get_resolver, reverse

from agents_memory.models import LoggedRecall, Thread
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.credentials import create_operator
from agents_memory.transfer.uploads import keep_upload
from tests.browsing import signed_in_client
from tests.support import PASSWORD, chat, ok

AGENT, THREAD = "/agents/{agent}", "/agents/{agent}/threads/{thread}"
TURNS, SECTIONS = {"user": "mei", "turns": chat("Hi")}, {"sections": {}}
# The scopes that open each, the pins that must not reach it, and a body. Erasures come last.
API = {
    "GET /status": ("read", "", None),
    "GET /metrics": ("read", "agent user project", None),
    "GET /agents": ("read", "", None),
    "GET /receipts/{id}": ("read erase", "agent user project", None),
    "GET /receipts": ("read erase", "user", None),
    "POST /otel/v1/traces": ("write", "", {}),
    "POST /aliases": ("write", "user", {"user": "ann", "alias": "visitor"}),
    "GET /aliases": ("read write", "user", None),
    "DELETE /aliases": ("write", "agent user project", None),
    f"GET {AGENT}/threads": ("read", "agent user", None),
    f"GET {THREAD}": ("read", "agent user project", None),
    f"GET {THREAD}/turns": ("read", "agent user project", None),
    f"POST {THREAD}/turns": ("write", "agent user project", TURNS),
    f"GET {THREAD}/context": ("read", "agent user project", None),
    f"PUT {THREAD}/working-memory": ("write", "agent user project", []),
    f"GET {THREAD}/working-memory": ("read", "agent user project", None),
    f"GET {AGENT}/working-memory-versions": ("read", "agent user project", None),
    f"DELETE {THREAD}/working-memory": ("write", "agent user project", None),
    f"POST {AGENT}/facts": ("write", "agent user project", {"thread": "t", "text": "A fact"}),
    f"GET {AGENT}/facts": ("read", "agent user", None),
    f"GET {AGENT}/buckets": ("read", "agent", None),
    f"GET {AGENT}/core": ("read", "agent user project", None),
    f"PUT {AGENT}/core": ("write", "agent user project", SECTIONS),
    f"PUT {AGENT}/facts/{{id}}/pin": ("write", "agent user project", None),
    f"DELETE {AGENT}/facts/{{id}}/pin": ("write", "agent user project", None),
    **{
        f"{method} {AGENT}/facts/{{id}}/{mark}": ("write erase", "agent user project", None)
        for mark in ("reject", "keep")
        for method in ("POST", "DELETE")
    },
    f"GET {AGENT}/digests": ("read", "agent user", None),
    f"POST {AGENT}/search": ("read", "agent user", {"query": "SECRET", "user": "mei"}),
    f"POST {AGENT}/recall": ("read", "agent user", {"query": "SECRET", "user": "mei"}),
    f"GET {AGENT}/recalls": ("read", "agent user", None),
    f"GET {AGENT}/settings": ("read configure", "agent", None),
    f"PATCH {AGENT}/settings": ("configure", "agent user project", {}),
    f"GET {AGENT}/retention": ("read", "agent", None),
    f"GET {AGENT}/users/{{user}}/export": ("read", "agent user project", None),
    f"DELETE {AGENT}/facts/{{id}}": ("erase", "agent user project", None),
    f"DELETE {THREAD}": ("erase", "agent user project", None),
    f"DELETE {AGENT}/users/{{user}}": ("erase", "agent user project", None),
    "DELETE /users/{user}": ("erase", "agent user project", None),
}
ROLES = ["nobody", "stranger", "viewer", "support", "admin"]
# The least role to open each page, and to post to it. None: a post only shows the page.
PAGES = {
    **dict.fromkeys(["home", "password", "new-integration"], ("stranger", None)),
    **dict.fromkeys(
        ["integration", "pipeline-state", "search", "receipt", "fact"], ("viewer", None)
    ),
    **dict.fromkeys(["conversations", "whole-turn", "whole-message"], ("viewer", None)),
    **dict.fromkeys(["download", "transcript-file"], ("support", None)),
    **dict.fromkeys(["agent", "activity", "arrival"], ("viewer", None)),
    **dict.fromkeys(["list-news", "thread-news"], ("viewer", None)),
    "connect": ("viewer", "admin"),
    **dict.fromkeys(["facts", "settings", "pipeline"], ("viewer", "admin")),
    **dict.fromkeys(["keys", "operators", "audit", "imports", "import"], ("admin", "admin")),
    "pin": (None, "admin"),
    **dict.fromkeys(["find", "find-person", "review", "any-receipt"], ("viewer", None)),
    **dict.fromkeys(["receipts", "all-receipts"], ("support", None)),
    **dict.fromkeys(["quality", "recalls", "recall"], ("viewer", None)),
    **dict.fromkeys(["person-page", "checks"], ("viewer", "support")),
    **dict.fromkeys(["mark", "forget-many"], (None, "support")),
    **dict.fromkeys(["person", "forget", "erase"], ("support", "support")),
}
OPEN_TO_ALL = {"sign-in", "sign-out", "setup", "reset-password", "oidc", "oidc-return", "healthz"}


@pytest.fixture
def held(api, undistilled):
    api.append("t", chat("A secret"), user="mei", project="p")
    ok(api.put_memory("t", json=chat("A secret")))
    ok(api.put("core?user=mei", json={"sections": {"profile": "A secret"}}))
    ok(api.post("../other/threads/t/turns", json=TURNS), 201)
    api.recall("A secret", thread="t")
    api.append("gone", chat("x"), user="mei", project="p")
    return api.remember("A secret", thread="t"), ok(api.delete("threads/gone"))


def test_every_api_route_with_every_kind_of_key(site, api, client_for, integration, held):
    fact, receipt = held
    paths = ok(api.get("../../openapi.json"))["paths"]
    routes = {f"{m.upper()} {p.removeprefix('/api/v1')}" for p, each in paths.items() for m in each}
    assert routes == set(API)
    scoped = {scope: client_for([scope]) for scope in ("read", "write", "erase", "configure")}
    pinned = {pin: client_for(**{pin: "else"}) for pin in ("agent", "user", "project")}
    stranger, keyless = client_for(integration=f"{integration}-2"), site.client("unknown")

    for route, (scopes, barred, body) in API.items():
        method, path = route.split()
        row = receipt if "receipts" in path else fact
        path = path.format(agent="helper", thread="t", user="mei", id=row["id"])
        params = {"days": 1} if "retention" in path else {"user": "mei", "thread": "t"}
        if route == "DELETE /aliases":
            params = {"alias": "stranger"}
            ok(api.link("ann", "stranger"), 201)
        request = {"method": method, "url": f"../..{path}", "params": params, "json": body}
        assert keyless.request(**request).status_code == 401, route
        for pin, client in pinned.items():
            answer = client.request(**request)
            assert answer.status_code in ((403, 404) if pin in barred else (200, 201)), (route, pin)
            assert "secret" not in answer.text, (route, pin)
        assert "secret" not in stranger.request(**request).text, route
        for scope in sorted(scoped, key=scopes.__contains__):
            answer = scoped[scope].request(**request)
            assert answer.is_success if scope in scopes else answer.status_code == 403, (
                route,
                scope,
            )


def patterns(resolver, parameters=()):
    for each in resolver.url_patterns:
        own = (*parameters, *each.pattern.converters)
        if not isinstance(each, URLResolver):
            yield each.name, own
        elif each.namespace != "api":
            yield from patterns(each, own)


def test_every_page_with_every_role(site, integration, held):
    fact, receipt = held
    found = [page for page in patterns(get_resolver()) if page[0] not in OPEN_TO_ALL]
    assert {name for name, _ in found} == set(PAGES)
    thread = Thread.objects.get(integration__name=integration, agent__name="helper")
    values = {"integration": integration, "agent": "helper", "thread_id": thread.pk, "seq": 1}
    values |= {"index": 0, "bucket_id": fact["bucket"], "fact_id": fact["id"]}
    upload = keep_upload(Access(thread.integration), BytesIO(b"[]"), name="a", size=2)
    values |= {"receipt_id": receipt["id"], "upload_id": upload.pk}
    values |= {"recall_id": LoggedRecall.objects.get().pk}
    browsers = {"nobody": site.http_client()}
    browsers["nobody"].get("/sign-in")
    for role in ROLES[1:]:
        name, place = f"{role}-{integration}", integration + "-2" * (role == "stranger")
        given = role.replace("stranger", "admin")
        create_operator(name=name, password=PASSWORD, role=given, integration=place)
        browsers[role] = signed_in_client(site, name)

    for name, parameters in sorted(found, key=lambda page: list(PAGES).index(page[0])):
        address = reverse(name, kwargs={each: values[each] for each in parameters})
        for method, least in zip(("GET", "POST"), PAGES[name], strict=True):
            # Those above the least role pass too, but a post may be possible only once.
            for role in (
                ROLES[: None if method == "GET" else ROLES.index(least) + 1] if least else ()
            ):
                browser, case = browsers[role], (name, method, role)
                token = {"X-CSRFToken": browser.cookies["memory_console_csrf"]}
                view = {"view": "core"} if (name, method) == ("facts", "POST") else {}
                request = {
                    "params": view | {"id": "mei"} if name == "find-person" else view,
                    "follow_redirects": False,
                }
                if name in ("mark", "forget-many"):
                    request["data"] = {"fact": fact["id"], "mark": "reviewed"}
                if method == "POST":
                    assert browser.post(address, **request).status_code == 403, case
                answer = browser.request(method, address, headers=token, **request)
                assert re.match("default-src 'self'", answer.headers["Content-Security-Policy"])
                if role == "nobody":
                    assert answer.headers["Location"].startswith("/sign-in"), case
                elif ROLES.index(role) < ROLES.index(least):
                    assert answer.status_code == (404 if role == "stranger" else 403), case
                else:
                    assert answer.status_code in (200, 204, 302), case
