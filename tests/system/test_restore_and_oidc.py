"""These need an install of their own, so they share one."""

import httpx
import pytest
from oidc_provider_mock import User, run_server_in_thread

from tests.browsing import signed_in_client
from tests.support import PASSWORD, assert_problem, chat, eventually, ok
from tests.system.install import Install

PEOPLE = [
    User(sub="ann", claims={"email": "Ann@example.com", "email_verified": True}),
    User(sub="forger", claims={"email": "ann@example.com", "email_verified": False}),
    User(sub="visitor", claims={"email": "visitor@example.com", "email_verified": True}),
]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with run_server_in_thread(user_claims=PEOPLE, require_nonce=True) as provider:
        oidc = {
            "ISSUER": f"http://localhost:{provider.server_port}",
            "CLIENT_ID": "a",
            "CLIENT_SECRET": "b",
        }
        with Install(tmp_path_factory.mktemp("own") / "home") as install:
            install.migrated()
            yield install.up(**{f"MEMORY_OIDC_{name}": value for name, value in oidc.items()})


def every_row(install):
    changing = ("audit_log", "worker_heartbeats")
    with install.database() as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {
            table: sorted(database.execute(f'SELECT t::text FROM "{table}" t'))
            for (table,) in tables.fetchall()
            if table not in changing
        }


def test_a_restore_brings_everything_back_but_what_was_erased_since(own, tmp_path):
    api, file = own.client(), tmp_path / "my backup"
    spare = own.client()
    api.configure(strategy="neuralyzer", threshold_interactions=0, keep_interactions=0)
    for key, user, said in [
        ("a", "mei", "I live in Leeds."),
        ("b", "mei", "I'm vegan."),
        ("c", "ann", "Hi\t\\N"),
    ]:
        api.append(key, chat(said, "Noted."), user=user)
    api.append("d", chat("I speak Welsh.", "Noted."), user="mei")
    ok(api.put_memory("a", content=bytes(range(256))))
    ok(api.put("core?user=mei", json={"sections": {"profile": "Mei"}}))
    api.wait_until_idle()
    eventually(lambda: not every_row(own)["reviews"])  # which the API's status leaves out
    before = every_row(own)
    own.run("backup", file)

    api.append("later", chat("After the backup", "Yes."), user="zoe")
    api.wait_until_idle()
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-200])
    assert "not a whole backup" in own.run("restore", tmp_path / "cut", status=1).stderr
    assert len(api.turns("later")) == 2
    own.run("restore", file)
    assert every_row(own) == before

    # An earlier saying of the same thing gives the fact another id than the backup has.
    api.say("earlier", "I'm vegan now.", at="2020-01-01")
    own.run("revokekey", spare.headers["Authorization"].split()[1])
    vegan = next(fact for fact in api.items("facts") if "vegan" in fact["text"])
    receipts = [ok(api.delete(path)) for path in ("threads/a", "users/ann", f"facts/{vegan['id']}")]
    assert "applied again: 3" in own.run("restore", file).stdout
    assert [thread["thread"] for thread in api.items("threads")] == ["d", "b"]
    assert api.facts() == ["I speak Welsh."]
    assert_problem(spare.get("threads"), 401, "revoked")
    assert "vegan" not in api.recall("vegan")["prompt"]
    assert [ok(api.get(f"../../receipts/{each['id']}")) for each in receipts] == receipts
    assert_problem(api.post_turns("new", chat("x"), user="ann"), 410)
    assert api.append("d", chat("Writes go on"))["seqs"] == [3]


def test_single_sign_on_admits_only_a_verified_address_that_was_given_a_role(own):
    arguments = ("createoperator", "root", "--role=admin", "--integration=sso")
    own.run(*arguments, MEMORY_OPERATOR_PASSWORD=PASSWORD)
    admin = signed_in_client(own, "root")
    token = {"X-CSRFToken": admin.cookies["memory_console_csrf"]}
    admin.post(
        "/manage/sso/operators", data={"name": "ann@example.com", "role": "viewer"}, headers=token
    )

    def sign_in(subject):
        with httpx.Client(base_url=own.url, follow_redirects=True) as browser:
            assert "single sign-on" in browser.get("/sign-in").text
            at_provider = browser.get("/sign-in/oidc", params={"next": "/pipeline/sso/"}).url
            assert at_provider.params["code_challenge_method"] == "S256"
            return browser.post(at_provider, data={"sub": subject})

    assert (sign_in("ann").status_code, sign_in("ann").url.path) == (200, "/pipeline/sso/")
    assert "has not verified" in sign_in("forger").text
    assert "Ask an admin" in sign_in("visitor").text
    assert httpx.get(f"{own.url}/sign-in/oidc/return?code=x&state=y").status_code == 403


@pytest.mark.parametrize("address", ["http://127.0.0.1:8000", "https://memory.example.com"])
def test_the_deployment_checks_are_clean(own, address):
    own.run("check", "--deploy", "--fail-level=WARNING", MEMORY_URL=address)
