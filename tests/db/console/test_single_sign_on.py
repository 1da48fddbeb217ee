"""Tokens as Okta and Entra shape them, from a provider that the test scripts."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from agents_memory.console import oidc
from agents_memory.tenancy.credentials import create_operator

KEY = ECKey.generate_key("P-256", {"kid": "only"})
ANN = "Ann@example.com"
OKTA, ENTRA = "https://okta.test", "https://entra.test/{tenantid}/v2.0"
OURS, THEIRS = ({"tid": tid, "iss": ENTRA.format(tenantid=tid)} for tid in ("ours", "theirs"))
VERIFIED = {"sub": "ann", "email": ANN, "email_verified": True}


class Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answers[self.path]).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def provider():
    with HTTPServer(("127.0.0.1", 0), Answers) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def signs_in(site, provider, settings):
    base = settings.MEMORY_OIDC_ISSUER = f"http://127.0.0.1:{provider.server_port}"
    settings.MEMORY_OIDC_CLIENT_ID, settings.MEMORY_OIDC_CLIENT_SECRET = "console", "secret"
    create_operator(name=ANN.lower(), password=None, role="viewer")

    def attempt(issuer, claims, *, userinfo=None, tenant="", claim="email"):
        settings.MEMORY_OIDC_TENANT, settings.MEMORY_OIDC_CLAIM = tenant, claim
        oidc._provider.cache_clear()
        metadata = {
            f"{each}_endpoint": f"{base}/{each}" for each in ("authorization", "token", "userinfo")
        }
        provider.answers = {
            "/.well-known/openid-configuration": metadata
            | {"issuer": issuer, "jwks_uri": f"{base}/keys"},
            "/keys": {"keys": [KEY.as_dict(private=False)]},
            "/userinfo": userinfo or {"sub": "ann", "email": claims.get("email")},
        }
        browser = site.http_client()
        asked = httpx.URL(browser.get("/sign-in/oidc").headers["Location"]).params
        now = int(time.time())
        usual = {"iss": issuer, "sub": "ann", "aud": "console", "iat": now, "exp": now + 600}
        signed = jwt.encode(
            {"alg": "ES256", "kid": "only"}, usual | {"nonce": asked["nonce"]} | claims, KEY
        )
        provider.answers["/token"] = {
            "access_token": "a",
            "token_type": "Bearer",
            "id_token": signed,
        }
        answer = browser.get("/sign-in/oidc/return", params={"code": "c", "state": asked["state"]})
        return {302: True, 403: False}[answer.status_code]

    yield attempt
    oidc._provider.cache_clear()


def test_userinfo_vouches_for_what_a_thin_token_leaves_out(signs_in):
    assert signs_in(OKTA, {"email": ANN}, userinfo=VERIFIED)
    assert signs_in(OKTA, {}, userinfo=VERIFIED | {"email_verified": "true"})
    assert signs_in(OKTA, {}, userinfo={"sub": "ann", "login": ANN}, claim="login")
    assert not signs_in(OKTA, {"email": ANN})
    for wrong in ({"sub": "bob"}, {"email_verified": "false"}, {"email": "bob@example.com"}):
        assert not signs_in(OKTA, {"email": ANN}, userinfo=VERIFIED | wrong)
    assert not signs_in(OKTA, {"email": ANN, "email_verified": False}, userinfo=VERIFIED)
    assert not signs_in(OKTA, VERIFIED | {"iss": "https://other.test"})


def test_of_any_entra_tenant_only_a_verified_domain_counts(signs_in):
    hers = THEIRS | {"email": ANN, "preferred_username": ANN}
    for verdict in (True, "1"):
        assert signs_in(ENTRA, hers | {"xms_edov": verdict})
    for doubt in (
        {},
        {"xms_edov": "0"},
        {"email_verified": True},
        {"xms_edov": True, "tid": "ours"},
    ):
        assert not signs_in(ENTRA, hers | doubt)
    assert not signs_in(ENTRA, hers, claim="preferred_username")


@pytest.mark.parametrize("issuer", [ENTRA, OURS["iss"]])
def test_a_pinned_tenant_vouches_for_its_members_alone(signs_in, issuer):
    assert not signs_in(issuer, OURS | {"email": ANN})
    for member in ({"email": ANN}, {"preferred_username": ANN}):
        assert signs_in(issuer, OURS | member, tenant="ours")
    guest = OURS | {"email": ANN, "preferred_username": ANN, "idp": THEIRS["iss"]}
    assert signs_in(issuer, guest | {"xms_edov": True}, tenant="ours")
    for other in (
        guest,
        OURS | {"email": ANN, "xms_edov": False, "preferred_username": "bob@example.com"},
        THEIRS | {"email": ANN, "xms_edov": True},
    ):
        assert not signs_in(issuer, other, tenant="ours")
