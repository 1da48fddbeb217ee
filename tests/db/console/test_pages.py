"""Who may see and do what, and what a page costs."""

import re

import httpx
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.browsing import signed_in_client
from tests.support import chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")


def every_page(api, url):
    api.append("t", chat("a private matter"), user="mei")
    ok(api.put_memory("t", json=chat("a private matter")))
    fact = api.remember("a private fact", thread="t")
    return [
        *map(
            url,
            [
                "conversations/",
                "facts/",
                f"facts/{fact['bucket']}/",
                f"facts/{fact['id']}/",
                "search/?q=private",
            ],
        ),
        *(url(path, thread="t") for path in ["", "?view=side-by-side", "turns/1", "messages/0"]),
    ], [
        url("erase", thread="t"),
        url("working-memory", thread="t"),
        url(f"facts/{fact['id']}/forget"),
    ]


def post(client, address):
    return client.post(address, headers={"X-CSRFToken": client.cookies["memory_console_csrf"]})


def test_pages_need_a_sign_in_and_a_role_in_the_integration(site, api, url, operator):
    reading, erasing = every_page(api, url)
    viewer = signed_in_client(site, operator("viewer").username)
    outsider = signed_in_client(site, operator("admin", "elsewhere").username)
    for address in reading + erasing:
        assert site.http_client().get(address).headers["Location"].startswith("/sign-in")
        assert outsider.get(address).status_code == 404
    for address in reading:
        seen = viewer.get(address)
        assert "private" in seen.text
        assert "/erase" not in seen.text
        assert "/forget" not in seen.text
        assert seen.headers["Cache-Control"] == "no-store"
    for address in erasing:
        assert (post(viewer, address).status_code, post(outsider, address).status_code) == (
            403,
            404,
        )
    assert (len(api.turns("t")), len(api.facts())) == (1, 1)


def test_another_integrations_conversation_is_not_reached_by_its_number(
    site, api, client_for, url, operator, integration
):
    api.append("t", chat("a private matter"))
    client_for(integration=f"{integration}-2").append("mine", chat("hi"))
    outsider = signed_in_client(site, operator("admin", f"{integration}-2").username)
    assert outsider.get(url(thread="t").replace(integration, f"{integration}-2")).status_code == 404


def test_odd_parameters_never_break_a_page(site, api, url, operator):
    reading, _ = every_page(api, url)
    client = signed_in_client(site, operator().username)
    names = "q person since until cursor people view turn start offset status kind".split()  # noqa: SIM905
    for address in reading[:7]:
        for value in ["\0", "-1", "999999999", "9" * 30, "9999-12-31", "%_\\", "²"]:
            for chosen in [
                names,
                [name for name in names if name not in ("cursor", "people", "person")],
            ]:
                response = client.get(
                    httpx.URL(address).copy_merge_params(dict.fromkeys(chosen, value))
                )
                assert response.status_code in (200, 404, 422)


def test_a_pages_query_count_does_not_grow_with_its_rows(
    api, client_for, integration, url, operator
):
    client = Client(SERVER_NAME="localhost")
    client.force_login(operator("admin"))

    def grow(numbers):
        for n in numbers:
            api.append(f"t{n}", chat("tea?"), user=f"u{n}")
            api.append("main", chat(f"tea {n}", "Noted.", at=f"2026-01-{n + 1:02}"), user="mei")
            for text in (f"Liked tea {n}", f"Likes tea {n}"):
                api.remember(text, name=f"n{n}", thread="main", seq=2 * n + 1)
            ok(api.put_memory("main", json=chat(f"tea {n}", "Noted.")))
        for _ in numbers:
            client_for()
        api.wait_until_idle()

    def counts():
        views = [
            url(f"?view={view}", thread="main")
            for view in ("transcript", "working-memory", "side-by-side")
        ]
        found = {}
        theirs = f"facts/{api.items('facts', user='mei')[0]['bucket']}/"
        bucket = [f"{theirs}?view={view}" for view in ("", "graph", "timeline", "core")]
        own = ["conversations/", "conversations/activity", "facts/?status=all", "search/?q=tea"]
        own += ["settings/", f"{theirs}?view=recall&query=tea"]
        managing = [f"/manage/{integration}/{path}" for path in ("keys", "operators", "audit")]
        for address in [*views, *map(url, own + bucket), *managing, f"/pipeline/{integration}/"]:
            path = re.sub(r"^http://[^/]+", "", address)
            client.get(path)  # the first look also writes to the audit log
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            found[path] = len(queries)
        return found

    grow(range(4))
    few = counts()
    grow(range(4, 14))
    assert counts() == few
