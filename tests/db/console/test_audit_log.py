"""Filtering the audit log by a person finds every read that showed their data."""

import csv
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_memory.models import AuditEntry, Bucket, Integration, LoggedRecall, Thread
from agents_memory.tenancy import audit
from agents_memory.tenancy.hashes import user_hash
from tests.browsing import submit, words_of
from tests.support import chat, ok

SECRET = "Zanzibar"


@pytest.fixture
def filed_under(integration):
    """The people under whom the reads of one request are filed, whatever was read before."""

    def of(request, *people):
        audit._recent_reads.clear()
        before = AuditEntry.objects.latest("id").pk
        with CaptureQueriesContext(connection) as queries:
            answer = request()
            inserts = sum('INSERT INTO "audit_log"' in str(each["sql"]) for each in queries)
        assert answer.status_code == 200
        assert inserts <= 1
        entries = AuditEntry.objects.filter(pk__gt=before, action__in=["read", "search"])
        hashes = {each for entry in entries for each in [entry.user_hash, *(entry.others or ())]}
        owner = Integration.objects.get(name=integration)
        return answer, {person for person in people if user_hash(owner, person) in hashes}

    return of


@pytest.mark.parametrize("scope", ["person", "agent"])
def test_whatever_shows_her_words_is_filed_under_her(
    api, admin, url, integration, filed_under, scope
):
    api.configure(scope=scope)
    api.say("hers", f"I live in {SECRET}.", user="mei", title=f"In {SECRET}")
    api.say("his", "I live in Leeds.", user="bob")
    ok(api.post("../other/facts", json={"text": "Likes jam.", "user": "zoe"}), 201)
    api.wait_until_idle()
    fact = api.fact(SECRET)
    ok(api.put(f"facts/{fact['id']}/pin"))
    api.recall(f"Where is {SECRET}?", thread="hers")
    api.recall("Where does everybody live?", user="bob", thread="his")
    api.append("his", chat("Where does everybody live?", "Here and there."))
    api.wait_until_idle()
    bucket, logged = fact["bucket"], LoggedRecall.objects.latest("id").pk
    his = Bucket.objects.get(user="bob").pk
    submit(
        admin, url("quality/checks"), save=bucket, query="Where?", expected=SECRET, **{"as": "mei"}
    )

    always = [
        *("conversations/", "conversations/news", f"search/?q={SECRET}", "review/", "settings/"),
        *("facts/", "facts/?view=graph", f"facts/{fact['id']}/", f"facts/{fact['id']}/forget"),
        *(f"facts/{bucket}/?view={view}" for view in ("", "graph", "timeline", "core")),
        *(
            "quality/recalls",
            "quality/checks",
            f"conversations/{Thread.objects.get(key='his').pk}/",
        ),
        f"facts/{bucket}/?view=recall&query=live",
        f"facts/{his}/?view=recall&query=live&expected={SECRET}",
    ]
    pages = [*map(url, always), f"/find/{integration}/?q={SECRET}", f"/memory/{integration}/"]
    pages += [f"/people/{integration}/?id=mei"]
    paths = ["threads", "facts", "recalls", f"digests?bucket={bucket}", f"core?bucket={bucket}"]
    if scope == "agent":
        pages += [url(f"quality/recalls/{logged}")]
        paths += ["recalls?user=bob", "facts?user=bob"]
    requests = {page: lambda page=page: admin.get(page) for page in pages}
    requests |= {path: lambda path=path: api.get(path) for path in paths}
    requests["search"] = lambda: api.post("search", json={"query": SECRET})
    requests["forget many"] = lambda: submit(admin, url("review/forget"), fact=fact["id"])

    for name, request in requests.items():
        answer, people = filed_under(request, "mei", "zoe")
        assert SECRET in answer.text, name
        assert people == {"mei"}, name


def test_a_read_is_not_filed_under_somebody_whom_it_left_out(
    api, admin, url, undistilled, filed_under
):
    for user in ("mei", "bob"):
        api.append(user, chat("Tea, please."), user=user)
        api.remember("Likes tea.", user=user)
    his = Bucket.objects.get(user="bob").pk
    for page in ("conversations/?person=bob", "search/?q=tea&person=bob", f"facts/{his}/"):
        assert filed_under(lambda page=page: admin.get(url(page)), "mei", "bob")[1] == {"bob"}


def test_a_repeated_read_adds_only_new_people_and_the_log_counts_them(
    api, admin, url, manage, undistilled
):
    people = [uuid.uuid4().hex for _ in range(4)]
    for user in people[:3]:
        api.append(f"of-{people.index(user)}", chat("Hello"), user=user)
    admin.get(url())
    admin.get(url())
    api.append("late", chat("Hello"), user=people[3])
    admin.get(url("conversations/news"))
    admin.get(url())

    for user in people:
        log = words_of(admin.get(manage("audit"), params={"person": user, "action": "read"}))
        assert log.count("list of conversations") == 1
        assert ("3 people" in log) == (user != people[3])
    assert "No entries" in admin.get(manage("audit"), params={"person": "nobody"}).text
    assert not any(user in str(AuditEntry.objects.values_list()[::1]) for user in people)
    file = admin.get(manage("audit"), params={"format": "csv", "action": "read"}).text
    rows = csv.DictReader(file.splitlines())
    assert [(row["person"], row["other_people"]) for row in rows] == [(people[3], ""), ("", "3")]
