"""Schemathesis sends what the OpenAPI document allows, and what it forbids."""

import os
from collections import defaultdict

import requests
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.routes import operations, real_values
from tests.support import ok

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "6"))


def make_real(case, values, everywhere):
    """Without this, nearly every request would end at a 404, or store no turn."""
    body = case.body if isinstance(case.body, dict) else {}
    for part in [case.path_parameters, *[case.query, body] * everywhere]:
        for name in set(part or ()) & set(values):
            part[name] = values[name]
    if everywhere:
        for name in ("cursor", "as_of", "since", "until", "If-Match", "X-Summarised"):
            for part in filter(None, (case.query, body, case.headers)):
                part.pop(name, None)
    for turn in body["turns"] if isinstance(body.get("turns"), list) else []:
        if isinstance(turn, dict):
            turn.update({"role": "user", "text": "I like tea."} | turn)


def test_no_request_is_answered_with_a_500(install, api):
    schema = schemathesis.openapi.from_dict(ok(api.get("../../openapi.json")))
    values, statuses = real_values(api), defaultdict(set)
    headers = {"Authorization": api.headers["Authorization"]}

    def fuzz(operation, mode):
        # Shrinking would need the same state each time.
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(
            case=operation.as_strategy(generation_mode=mode),
            realism=st.sampled_from(["everywhere", "in the path", "none"]),
        )
        def send(case, realism):
            if realism != "none":
                make_real(case, values, realism == "everywhere")
            answer = case.call(base_url=install.url, session=session, headers=headers)
            assert answer.status_code < 500, case.as_curl_command()
            statuses[operation.label].add(answer.status_code)

        send()

    with requests.Session() as session:
        for method, path in operations(api):
            for mode in schemathesis.GenerationMode:
                fuzz(schema[path][method], mode)
    assert [label for label, seen in statuses.items() if min(seen) >= 300] == [
        "GET /api/v1/receipts/{id}"
    ]
