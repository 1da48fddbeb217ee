import pytest
from prometheus_client.parser import text_string_to_metric_families

from agents_memory.models import Distillation, Turn
from tests.jobs import QUEUE_NAMES
from tests.support import assert_problem, chat

TURNS = "/api/v1/agents/<agent>/threads/<anything:thread>/turns"


def scrape(api, name):
    answer = api.get("../../metrics")
    assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
        if sample.name == f"memory_{name}"
    }


def test_requests_are_counted_by_pattern_and_for_their_own_integration(api, client_for):
    api.append("zanzibar", chat("Hello."), user="quentin")
    api.append("another", chat("Hello."))
    assert client_for(["read"]).post_turns("zanzibar", chat("No.")).status_code == 403
    assert scrape(api, "request_duration_seconds_count") == {
        ("POST", TURNS, "201"): 2,
        ("POST", TURNS, "403"): 1,
    }
    text = api.get("../../metrics").text
    assert not any(name in text for name in ("zanzibar", "quentin", "agents/helper"))


def test_backlog_and_failures_are_given_for_each_queue(api, client_for, integration):
    api.say("t", "Hello.")
    api.say("t", "Hello again.")

    first, second = Turn.objects.filter(integration__name=integration, role="user")
    for turn, state in [
        (first, {"failed_with": "local"}),
        (second, {"retry_at": "2999-01-01T00:00Z"}),
    ]:
        Distillation.objects.create(
            integration=turn.integration,
            turn=turn,
            at=turn.at,
            queued_at="2020-01-01T00:00Z",
            **state,
        )
    assert scrape(api, "queue_pending")["distillation",] == 1
    assert scrape(api, "queue_failed")["distillation",] == 1
    assert scrape(api, "queue_oldest_age_seconds")["distillation",] > 86_400
    api.wait_until(lambda: max(scrape(api, "queue_heartbeat_age_seconds").values()) < 30)

    other = client_for(integration=f"{integration}-other")
    assert scrape(other, "request_duration_seconds_count") == {}
    for name in ("pending", "failed", "oldest_age_seconds"):
        assert scrape(other, f"queue_{name}") == {(queue,): 0 for queue in QUEUE_NAMES}


@pytest.mark.parametrize(
    "key", [{"scopes": ["write"]}, {"agent": "helper"}, {"user": "mei"}, {"project": "p"}], ids=str
)
def test_it_takes_a_reading_key_with_no_pins(client_for, key):
    assert_problem(client_for(**key).get("../../metrics"), 403)
