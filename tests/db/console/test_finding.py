"""What an operator's search finds, and where its hits lead."""

import json
from importlib import import_module

import pytest
from bs4 import BeautifulSoup
from django.db import connection, transaction

from agents_memory.models import Passage, Thread, ToolText
from agents_memory.search import tool_indexing
from tests.browsing import submit, words_of
from tests.db.site import run_command
from tests.jobs import run_pending_jobs
from tests.support import chat, ok, tables_holding

pytestmark = pytest.mark.usefixtures("undistilled")

TURNS = chat("Where is my parcel?", "It left the depot.", "Send it back, please.", "That is done.")
CARD = "4111 1111 1111 1111"


def tool_use(name, arguments, result):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
    ]


TRACKING = tool_use(
    "track",
    {"parcel": "#K5530917"},
    {"email": "Ines.Roux7@example.net", "note": "Held:\nZürich", "card": CARD},
)
RETURNING = tool_use("send_back", {"label": "QX7T2M"}, {"error": "<b>no courier</b>"})
CARRIED = [TURNS[0], *TRACKING, *TURNS[1:3], *RETURNING, TURNS[3]]


def soup(response):
    assert response.status_code == 200
    return BeautifulSoup(response.text, "html.parser")


@pytest.fixture
def save(api):
    api.append("t", TURNS, user="Ines")

    def save(*versions):
        for messages in versions:
            ok(api.put_memory("t", json=messages))
        run_pending_jobs()

    return save


@pytest.fixture
def in_tools(admin, url):
    def search(query, **filters):
        page = soup(admin.get(url("search/"), params={"q": query, **filters}))
        return [link["href"] for link in page.select(".in-tools li > a")]

    return search


def outline(page):
    """Each turn's number, and between them the tools' names."""
    shown = page.select(".transcript > :is(.turn, .tool-run)")
    return [each.get("data-seq") or each.code.text for each in shown]


def test_operators_find_what_only_a_tool_said_and_no_model_does(
    api, admin, save, in_tools, integration
):
    api.configure(long_term=True)
    save(CARRIED)
    for query in ("#K5530917", "5530917", "ines.roux7@example.net", "zurich", "qx7t2m"):
        assert len(in_tools(query)) == 1, query
        assert "In tool calls" in admin.get(f"/find/{integration}/", params={"q": query}).text
        answers = [api.search(query)["hits"], api.recall(query, user="Ines")["prompt"]]
        assert query.lower() not in json.dumps(answers).lower()
    assert in_tools("5530917", kind="tool", person="ines")
    for narrowed in ({"person": "bob"}, {"kind": "turn"}, {"until": "2020-01-01"}):
        assert not in_tools("5530917", **narrowed)

    page = soup(admin.get(in_tools("qx7t2m")[0]))
    assert page.select_one(".tool-run[open] .is-focus .tool[open] #hit").text == "QX7T2M"


def test_tool_output_is_masked_and_goes_with_its_source(api, admin, url, save, in_tools):
    api.configure(redact=["email"])
    save(CARRIED)
    assert not in_tools(CARD)
    assert not ToolText.objects.filter(text__iregex="4111|roux7").exists()
    assert CARD not in admin.get(url(thread="t")).text
    assert CARD in admin.get(url("?reveal=1", thread="t")).text

    api.delete("threads/t/working-memory")
    assert not ToolText.objects.exists()
    save(CARRIED)
    assert "tool_texts" in tables_holding("K5530917")
    ok(api.delete("threads/t"))
    assert not tables_holding("K5530917")


def test_what_was_read_before_a_clearing_is_not_stored_after_it(api):
    ok(api.put_memory("t", json=CARRIED))
    changes = tool_indexing.ToolChanges.of(Thread.objects.get())
    api.delete("threads/t/working-memory")
    with transaction.atomic():
        changes.store()
    assert changes.new
    assert not ToolText.objects.exists()


def test_pruned_calls_stay_while_a_version_holds_them(api, admin, url, save, in_tools):
    api.configure(working_memory_versions=3)
    save(CARRIED[:4], CARRIED[4:])
    assert in_tools("K5530917")
    assert outline(soup(admin.get(url(thread="t")))) == ["1", "track", "2", "3", "send_back", "4"]
    save(TURNS[2:])
    save(TURNS[3:])
    assert (len(in_tools("K5530917")), len(in_tools("QX7T2M"))) == (0, 1)
    assert outline(soup(admin.get(url(thread="t")))) == ["1", "2", "3", "send_back", "4"]
    api.configure(working_memory_versions=1)
    assert not ToolText.objects.exists()


def test_long_output_is_indexed_in_several_goes(save, in_tools, monkeypatch):
    monkeypatch.setattr(tool_indexing, "MOST_AT_ONCE", 100)
    save([*CARRIED, *tool_use("list", {}, ["filler words"] * 900 + ["ZZ90417"])])
    assert in_tools("ZZ90417")
    assert in_tools("K5530917")


def test_a_hit_deep_in_a_tools_result_is_shown_and_marked(admin, save, in_tools):
    rows = ["Zürich\nfiller"] * 3000  # escaped in the result, and not in the index
    save([*TURNS, *tool_use("list", {}, [*rows, "ZZ90417", CARD, *rows])])
    focus = soup(admin.get(in_tools("ZZ90417")[0])).select_one(".is-focus:has(.tool[open])")
    assert focus.select_one("#hit").text == "ZZ90417"
    assert "[secret]" in focus.text
    assert "Shown from the part that matched." in focus.text


def test_an_open_transcript_gets_tool_calls_with_their_turns_or_after_them(api, admin, url):
    def poll(page):
        return admin.get(page.select_one("[hx-trigger='every 2s']")["hx-get"])

    def added(news):
        shown = news.find_all(class_=["turn", "tool-run"], recursive=False)
        return [each.get("data-seq") or each.code.text for each in shown]

    def swapped(news):
        return [each["hx-swap-oob"] for each in news.select("div[hx-swap-oob]")]

    api.append("t", TURNS[:1], user="Ines")
    page = soup(admin.get(url(thread="t")))
    api.append("t", TURNS[1:])
    ok(api.put_memory("t", json=CARRIED))
    news = soup(poll(page))
    assert (added(news), swapped(news)) == (["track", "2", "3", "send_back", "4"], [])
    assert CARD not in news.text
    assert poll(news).status_code == 204

    ok(api.put_memory("t", json=[*CARRIED[:-1], *tool_use("refund", {}, {}), TURNS[3]]))
    news = soup(poll(news))
    assert (added(news), swapped(news)) == ([], ["delete:#tools-after-3", "beforebegin:#turn-4"])
    assert news.select_one("#tools-after-3 code").text == "send_back, refund"
    assert poll(news).status_code == 204


def test_downloads_have_the_calls_and_can_still_be_imported(api, admin, url, tmp_path, integration):
    api.append("t", TURNS, user="Ines")
    ok(api.put_memory("t", json=CARRIED))
    page = soup(admin.get(url(thread="t")))  # before any worker has run
    assert outline(page) == ["1", "track", "2", "3", "send_back", "4"]
    assert not page.select(".tool-run[open], .tool-run b")

    text = admin.get(url("transcript", thread="t")).text
    order = ["my parcel", "Tool call: track", "K5530917", "the depot", "Tool error", "is done"]
    assert sorted(order, key=text.index) == order
    file = admin.get(url("transcript?as=json", thread="t"))
    placed = [(each["after_seq"], each["kind"]) for each in file.json()["tool_use"]]
    assert placed == [(1, "call"), (1, "result"), (3, "call"), (3, "result")]
    (tmp_path / "t.json").write_bytes(file.content)
    run_command("import", tmp_path / "t.json", f"--integration={integration}", "--agent=copy")
    copied = api.items("../copy/threads/t/turns")
    assert [turn["text"] for turn in copied] == [turn["text"] for turn in TURNS]


def test_a_code_is_found_by_its_number_also_after_an_upgrade(api, in_tools):
    api.append("t", chat("My order is #R8841276.", "Mine is 31."), user="Ines")
    ok(api.put_memory("t", json=CARRIED))
    run_pending_jobs()
    assert api.found("8841276") == ["My order is #R8841276."]

    Passage.objects.filter(seq=1).update(terms="'r8841276':1")
    Thread.objects.update(tools_indexed_to=0)
    ToolText.objects.all().delete()
    assert api.found("8841276") == []
    upgrade = import_module("agents_memory.migrations.0020_tool_texts")
    with connection.schema_editor() as editor:
        editor.execute(upgrade.REVIEW_EVERY_WORKING_MEMORY)
        upgrade.index_numbers(None, editor)
    run_pending_jobs()
    assert api.found("8841276") == ["My order is #R8841276."]
    assert in_tools("K5530917")


def test_capitals_in_an_id_count_only_between_two_people(api, admin, url, manage):
    for number, user in enumerate(["Ines@Example.net", "Bo", "bo"]):
        api.append(f"t{number}", chat(f"Locker {number}"), user=user)
        api.remember(f"Has locker {number}.", user=user)
    for page in (url("search/?q=locker&"), url("review/?show=all&")):
        for typed, theirs in {"ines@example.net": "0", "Bo": "1", "bo": "2", "BO": ""}.items():
            shown = words_of(admin.get(f"{page}person={typed}"))
            assert "".join(n for n in "012" if f"locker {n}" in shown) == theirs
    assert "Ines@Example.net" in words_of(admin.get(manage("audit?person=INES@example.net")))
    assert "People Ines@Example.net" in words_of(admin.get(url("search/?q=ines@example.net")))


@pytest.mark.parametrize("lines", [60, 900])
def test_a_hit_is_marked_where_it_stands_in_a_long_turn(api, admin, url, lines):
    filler = "- Pack **socks** & shirts\n" * lines
    api.append(
        "t", chat("A list?", f"A kettle.\n\n{filler}- A copper kettle\n{filler}"), user="mei"
    )
    link = soup(admin.get(url("search/?q=copper+kettle"))).select_one(".hits a")["href"]
    assert "kettle" not in link
    hit = soup(admin.get(link)).select_one(".turn.is-focus li #hit")
    assert [mark.text for mark in hit.parent("mark")] == ["copper", "kettle"]


def test_a_turn_is_kept_across_views_and_its_link_has_no_filter(admin, url, save):
    save(CARRIED[4:])
    page = soup(admin.get(url("?q=parcel&person=Ines&turn=4", thread="t")))
    assert page.select_one("#turn-2 .seq")["href"] == "?turn=2"
    carried = soup(admin.get(url(page.select_one("#view-working-memory")["href"], thread="t")))
    assert "That is done." in carried.select_one(".is-focus").text
    pruned = admin.get(url("?view=working-memory&turn=1", thread="t"))
    assert "Turn 1 is not among these messages: it is gone." in words_of(pruned)


def test_an_action_is_confirmed_once(api, admin, url, manage, integration):
    api.configure(long_term=True)
    fact = api.remember("Has a cat.", user="mei")["id"]
    person = admin.get(f"/people/{integration}/?id=mei").url
    for address, fields, said in [
        (url(f"facts/{fact}/pin"), {}, "Pinned."),
        (url("review/mark"), {"fact": fact, "mark": "rejected"}, "Marked as wrong"),
        (url("quality/checks"), {}, "Every check has run."),
        (person, {"link": "mei-2"}, "The ids are linked."),
        (f"/pipeline/{integration}/", {"agent": "helper"}, "distilled again"),
        (
            manage("operators"),
            {"name": "kit", "role": "viewer", "password": "x7 k2 p9 w4"},
            "added",
        ),
    ]:
        page = submit(admin, address, **fields)
        assert said in soup(page).select_one("#confirmation").text
        assert not soup(admin.get(page.url)).select("#confirmation")
