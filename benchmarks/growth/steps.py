"""The life of one integration: it is filled, read, corrected and erased.

Every count is a multiple of the tenant's size. The agent `helper` distils and summarises, and
`plain` does neither, which keeps the run short.
"""

import json
from unittest.mock import patch
from uuid import UUID

from django.core.files.uploadedfile import SimpleUploadedFile

from agents_memory.common.limits import TURNS_PER_REQUEST
from agents_memory.models import Fact, Thread
from agents_memory.search.provider import embedder
from benchmarks.growth import inputs
from benchmarks.growth.tenant import Tenant
from benchmarks.run import Json
from benchmarks.throwaway import PATIENCE_SECONDS

QUERY = "Where do I live, and what is my job?"
VIEWS = ("?view=working-memory", "?view=side-by-side", "?why=2")


def run_steps(size: int) -> Tenant:
    embedder(wait=PATIENCE_SECONDS)
    tenant = Tenant(size)
    for steps in (_fill, _read, _browse, _correct, _bring_in, _remove, _awkward_inputs, _expire):
        steps(tenant)
    return tenant


def _append(t: Tenant, key: str, turns: list[Json], *, agent: str = "", **owner: str) -> None:
    """The step is named after the key, up to its dash."""
    t.ids["key"], kind = key, key.partition("-")[0]
    for start in range(0, len(turns), TURNS_PER_REQUEST):
        body = {"turns": turns[start : start + TURNS_PER_REQUEST], **owner}
        t.api(f"POST {agent}threads/{{key}}/turns", body, kind)
    t.ids[kind] = Thread.objects.get(integration__name=t.name, key=key).pk


def _latest_facts(t: Tenant, count: int) -> list[UUID]:
    facts = Fact.objects.filter(integration__name=t.name, user="mei").current()
    return list(facts.order_by(*Fact.LATEST_FIRST).values_list("pk", flat=True)[:count])


def _fill(t: Tenant) -> None:
    t.api("PATCH settings", {"strategy": "neuralyzer", "working_memory_versions": 100})
    t.api("PATCH ../plain/settings", {"long_term": False})
    _append(t, "oldest", inputs.talk(10, "oldest", days_ago=400), user="mei")
    for n in range(t.size):
        _append(t, f"theirs-{n}", inputs.talk(2, f"mei {n}", days_ago=t.size - n), user="mei")
        _append(t, f"others-{n}", inputs.talk(2, f"other {n}", days_ago=40), user=f"person-{n}")
    long = inputs.talk(10 * t.size, "long")
    _append(t, "long", long, user="mei")
    t.run_queues("new turns", is_analysed=True)
    for n in range(1, t.size + 1):
        t.api("PUT threads/long/working-memory", long[max(10 * n - 20, 0) : 10 * n])
    for n, text in enumerate(inputs.sentences("facts")[: 3 * t.size]):
        fact = t.api("POST facts", {"user": "mei", "text": text}, "each new")
        versioned = {"user": "mei", "name": "budget", "text": f"The budget is {n} euros."}
        t.ids["versioned"] = t.api("POST facts", versioned, "versions of one")["id"]
    t.ids |= {"fact": fact["id"], "bucket": fact["bucket"]}
    t.api("PUT core?user=mei", {"sections": {"profile": "Mei, in Leeds. " * t.size}})
    for n in range(t.size):
        t.api("POST ../../aliases", {"user": "person-0", "alias": f"visitor-{n}"})
    t.run_queues("written facts and checkpoints", is_analysed=True)
    _append(t, "backdated", inputs.talk(10, "backdated", days_ago=300), user="mei")
    t.run_queues("ten backdated turns")


def _read(t: Tenant) -> None:
    t.api("POST search", {"query": QUERY, "user": "mei"}, "one person")
    t.api("POST search", {"query": QUERY}, "everyone")
    t.api("POST search", {"query": " ".join(inputs.sentences("facts")[: t.size])}, "a long query")
    t.api("POST recall", {"query": QUERY, "user": "person-0"}, "with aliases")
    t.api("POST recall", {"query": QUERY, "thread": "long"})
    _append(t, "long", inputs.exchanges([QUERY, "In Leeds."]))
    t.ids |= {"reply": 10 * t.size + 2, "recall": t.api("GET recalls")["items"][0]["id"]}
    t.run_queues("one exchange")
    for path in (
        *("/healthz", "../../status", "../../metrics", "../../agents", "../../aliases"),
        *("threads", "threads/long", "threads/long/turns?limit=1000", "threads/long/context"),
        *("threads/long/working-memory?version=1", "working-memory-versions?thread=long"),
        *("facts?user=mei&status=all&limit=1000", "buckets", "core?user=mei", "digests?user=mei"),
        *("settings", "retention?days=1", "users/mei/export"),
    ):
        t.api(f"GET {path}")


def _browse(t: Tenant) -> None:
    for path in (
        *("", "?q=person", "?trouble=any", "news", "activity?days=30"),
        *("{long}/", "{long}/?view=working-memory", "{long}/?view=side-by-side"),
        *("{long}/?view=side-by-side&whose=ours", "{long}/?why=2", "{long}/?why={reply}"),
        *("{long}/news", "{long}/turns/1", "{long}/messages/0", "{long}/working-memory"),
        *("{long}/transcript", "{oldest}/erase"),
    ):
        t.page(f"conversations/{path}")
    for path in (
        *("", "{bucket}/", "{bucket}/?view=graph", "{bucket}/?view=timeline"),
        *("{bucket}/?view=core", "{bucket}/?view=recall&query=home&expected=Atlantis"),
        *("{fact}/", "{versioned}/", "{fact}/forget", "{versioned}/forget"),
    ):
        t.page(f"facts/{path}")
    for path in (
        *("", "people/{bucket}/", "review/", "settings/", "search/?q=job"),
        *("quality/", "quality/recalls", "quality/recalls/{recall}"),
        *("/", "/sign-in", "/password", "/new-integration", "/memory/{integration}/"),
        *("/find/{integration}/?q=person", "/people/{integration}/?id=mei"),
        *("/people/{integration}/{bucket}/", "/pipeline/{integration}/"),
        "/pipeline/{integration}/state",
    ):
        t.page(path)
    for path in ("connect", "arrival", "keys", "operators", "audit", "imports"):
        t.page(f"/manage/{{integration}}/{path}")
    t.page("people/{bucket}/", {"export": "page"}, "export")


def _correct(t: Tenant) -> None:
    for mark in ("POST facts/{versioned}/reject", "POST facts/{fact}/keep", "PUT facts/{fact}/pin"):
        t.api(mark)
        t.api(f"DELETE {mark.split()[1]}")
    t.page("facts/{fact}/pin", {})
    chosen = _latest_facts(t, t.size)
    t.page("review/mark", {"fact": chosen, "mark": "rejected"})
    t.page("review/mark", {"fact": chosen, "mark": "undo-rejected"}, "undoing")
    t.page("quality/checks", {"save": t.ids["bucket"], "query": QUERY, "expected": "Leeds"})
    t.page("quality/checks")
    t.run_queues("corrections")
    t.run_tasks("nothing to expire")


def _bring_in(t: Tenant) -> None:
    t.api("POST ../../otel/v1/traces", inputs.spans(2 * t.size, thread="traced"))
    lines = [{"id": f"imported-{n}", "messages": inputs.talk(4, str(n))} for n in range(t.size)]
    file = SimpleUploadedFile("chats.jsonl", "\n".join(map(json.dumps, lines)).encode())
    t.ids["upload"] = t.page("/manage/{integration}/imports", {"file": file})
    t.page("{upload}")
    t.page("{upload}", {"start": "1", "agent": "plain"})
    t.run_queues("traces and an import")


def _remove(t: Tenant) -> None:
    t.api("DELETE ../../aliases?alias=visitor-0")
    t.api("DELETE threads/long/working-memory")
    t.ids["receipt"] = t.api("DELETE threads/oldest")["id"]
    t.page("conversations/{backdated}/erase", {})
    t.api("DELETE facts/{versioned}")
    t.page("facts/{fact}/forget", {})
    chosen = _latest_facts(t, t.size // 5 or 1)
    t.page("review/forget", {"fact": chosen}, "the dialog")
    t.page("review/forget", {"fact": chosen, "reason": ""})
    # As if the request had run out of time, so that the queue has the turns to delete.
    with patch("agents_memory.privacy.erase.purge_for_a_while", lambda erasure, *_: erasure):
        t.api("DELETE threads/long")
    t.run_queues("erased conversations and facts")
    t.api("DELETE users/mei")
    t.api("DELETE ../../users/person-0")
    t.run_queues("erased people")
    t.api("GET ../../receipts")
    t.api("GET ../../receipts/{receipt}")
    for path in ("receipts/", "/receipts/{integration}/"):
        t.page(path)
        t.page(path + "{receipt}")


def _awkward_inputs(t: Tenant) -> None:
    for name, text in inputs.AWKWARD_TEXTS.items():
        said = inputs.repeated(text, 160 * t.size)
        _append(t, name, inputs.exchanges([said, said]), user=name)
        t.page(f"conversations/{{{name}}}/")
        t.api(f"PUT threads/{name}/working-memory", inputs.exchanges([said[:-9], said[9:]]))
        t.page(f"conversations/{{{name}}}/?view=side-by-side")
        t.run_queues(name)

    short = inputs.talk(4, "short")
    tiny = {name: (short, each) for name, each in inputs.tiny_messages(42_000 * t.size).items()}
    for name, (turns, carried) in (inputs.repeating_threads(20 * t.size) | tiny).items():
        _append(t, name, turns, agent="../plain/")
        t.api(f"PUT ../plain/threads/{name}/working-memory", carried)
        for view in VIEWS:
            t.page(f"../plain/conversations/{{{name}}}/{view}")
        t.run_queues(name)


def _expire(t: Tenant) -> None:
    t.page("/pipeline/{integration}/", {"agent": "helper"}, "distilling again")
    t.api("PATCH settings", {"retention_days": 30}, "retention")
    old = Thread.objects.visible().filter(integration__name=t.name, key__startswith="others")
    while old.exists():
        t.run_tasks("conversations to expire", ["apply_retention"])
    t.page("/sign-out", {})
