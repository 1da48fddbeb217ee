"""Conversations from OTLP: every turn once and in order, and nothing that the person never said."""

import gzip
import json
from itertools import permutations, product

import pytest
from django.utils import timezone
from google.rpc.status_pb2 import Status

from agents_memory.models import WaitingSpan
from tests.browsing import signed_in_client, words_of
from tests.jobs import run_pending_jobs
from tests.support import chat, ok, tables_holding
from tests.tracing import OWNERS, call, conversation, message, request, span, tool_call, tool_result

ROUTE = "../../otel/v1/traces"
SAID = ["Shall we begin?", "Ready?", "yes", "Ready?", "yes", "Ready?", "yes", "Off we go."]
TALK = [
    "I keep bees in Leeds.",
    "How many hives?",
    "Three.",
    "That is plenty.",
    "Thanks!",
    "Goodbye.",
]


def send(api, *spans):
    return ok(api.post(ROUTE, json=request(*spans)))


def said(api, thread="t"):
    api.wait_for_facts()
    return [turn["text"] for turn in api.turns(thread)]


@pytest.fixture(autouse=True)
def no_distillation(undistilled):
    """It would only slow these down."""


@pytest.mark.parametrize("window", [None, 1, 2, 3, 4])
def test_repeated_turns_are_each_stored_once_however_the_history_is_cut(api, window):
    for each in conversation(SAID, window=window):
        assert send(api, each, each) == {}
        send(api, each)
    assert (said(api) if window == 1 else [turn["text"] for turn in api.turns("t")]) == SAID
    assert len(api.items("working-memory-versions", thread="t")) == 4
    assert ok(api.get("threads/t"))["user"] == "mei"


@pytest.mark.parametrize(("window", "turns"), [*product([None, 3], [SAID[:6], TALK]), (1, TALK)])
def test_spans_in_any_order_give_one_transcript(api, client_for, window, turns):
    for number, order in enumerate(permutations(conversation(turns, window=window))):
        own = client_for(integration=f"order-{number}")
        for each in order:
            send(own, each)
        assert said(own) == turns


@pytest.mark.parametrize("turns", [SAID, TALK])
def test_a_span_that_comes_after_the_wait_adds_nothing_that_a_later_one_told(api, turns):
    *earlier, last = conversation(turns)
    send(api, last)
    assert said(api) == turns
    send(api, *earlier)
    assert said(api) == turns
    assert turns[-2] in api.get_memory("t").text


def test_a_summary_a_reworded_reply_and_a_second_try_are_no_new_turns_of_the_person(api):
    send(api, *conversation(TALK[:4]))
    summary = message("user", "Summary of the earlier conversation: Mei has three hives.")
    send(api, call(40, [summary, "That is plenty. [sent 10:02]", "Any tips?"], "Feed them."))
    send(api, call(50, [summary, "That is plenty. [sent 10:02]", "Any tips?"], "Keep them dry."))
    assert said(api) == [*TALK[:4], "Any tips?", "Feed them.", "Keep them dry."]


@pytest.mark.parametrize("has_tool_span", [True, False])
def test_a_sub_agent_is_left_out_though_its_parents_arrive_later(api, has_tool_span):
    root = span(
        0,
        {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper", "session.id": "t"},
    )
    tool = span(2, {"gen_ai.operation.name": "execute_tool"} if has_tool_span else {}, inside=root)
    asks, result = tool_call("research", task="Find hive prices."), tool_result("£90")
    asked = message("user", "What does a hive cost?")
    for each in [
        call(1, [asked], asks, inside=root, owners={}),
        call(
            3,
            ["Find hive prices."],
            "They cost £90.",
            system="You research.",
            inside=tool,
            owners={},
        ),
        tool,
        call(4, [asked, message("assistant", asks), result], "About £90.", inside=root, owners={}),
        root,
    ]:
        send(api, each)
    assert [turn["text"] for turn in api.turns("t")] == ["What does a hive cost?", "About £90."]
    assert len(api.items("threads")) == 1


ASIDES = {
    "title": lambda at: call(
        at, [f"Write a title for this chat: {TALK[0]}"], "Bees in Leeds", system=""
    ),
    "titler": lambda at: call(
        at, [TALK[0]], "Beekeeping", system="You give each chat a short title."
    ),
    "router": lambda at: call(at, [TALK[0]], "farming", system="Answer with farming or billing."),
    "json": lambda at: call(at, [f"Message: {TALK[0]}"], '{"safe": true}', system="Check it."),
}


@pytest.mark.parametrize("second", [5, 15])
@pytest.mark.parametrize("aside", ASIDES)
def test_a_router_or_a_title_generator_is_left_out_before_or_after_the_reply(api, aside, second):
    for each in sorted(
        [*conversation(TALK), ASIDES[aside](second)], key=lambda x: x["startTimeUnixNano"]
    ):
        send(api, each)
    assert said(api) == TALK
    assert len(api.items("working-memory-versions", thread="t")) == 3


def test_a_person_may_ask_for_a_title_and_a_prompt_may_change(api):
    send(api, call(0, ["Hello there."], "Hi", system="You help. It is 09:00."))
    asks = "Give this conversation a title."
    send(api, call(10, ["Hello there.", "Hi", asks], "A greeting", system="You help. It is 09:01."))
    send(api, call(20, [asks, "A greeting", "My bill?"], "It is £4.", system="You are billing."))
    assert said(api) == ["Hello there.", "Hi", asks, "A greeting", "My bill?", "It is £4."]


def test_the_pins_of_a_key_name_the_agent_and_bound_the_person(api, client_for):
    pinned = client_for(agent="sales", user="ann")
    answer = send(pinned, call(0, ["Hi."], "Hello."), call(0, ["Me."], "You.", owners={}))
    assert answer == {"partialSuccess": {"rejectedSpans": "1", "errorMessage": "No such person."}}
    (thread,) = api.items("../sales/threads")
    assert (thread["user"], len(thread["thread"])) == ("ann", 32)


def test_redacted_turns_are_recognised_in_the_next_calls_history(api):
    api.configure(redact=["secret", "email"])
    turns = ["I am mei@mail.example", "And your PIN?", "7391", "Thanks.", "Bye.", "Bye!"]
    for each in conversation(turns):
        send(api, each)
    assert said(api) == ["I am [email]", "And your PIN?", "[secret]", *turns[3:]]


def test_an_erasure_takes_waiting_spans_and_a_resent_history_stays_out(api, settings):
    send(api, *conversation(TALK[:2]), call(30, ["Unseen.", "Yes?", "My axolotl."], "Oh."))
    assert "axolotl" in api.get("users/mei/export").text
    ok(api.delete("users/mei"))
    assert tables_holding("axolotl") == set()
    settings.MEMORY_ERASED_MINUTES = 0
    send(api, call(10**9, [*TALK[:2], "I am back."], "Welcome."))
    summary = message("system", "Summary of the conversation: bees.")
    back = ["I am back.", "Welcome.", "Still here.", "Good."]
    send(api, call(10**9 + 9, [summary, *TALK[:2], *back[:3]], back[3]))
    assert said(api) == back
    assert tables_holding("bees") == set()
    for version in (1, 2):
        memory = api.get("threads/t/working-memory", params={"version": version}).text
        assert ("I am back." in memory, "bees" in memory) == (True, False)


def agent_span(second, name, *, inside=None, **more):
    values = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return span(second, values | more, inside=inside)


def threads(api):
    api.wait_for_facts()
    return [
        (agent["agent"], each["thread"], each["user"], each["turn_count"])
        for agent in api.items("../../agents")
        for each in api.items(f"../{agent['agent']}/threads")
    ]


@pytest.mark.parametrize(
    ("inner", "is_erased"),
    [*product([{}, {"session.id": "t"}], [False, True]), ({"session.id": "run-1"}, False)],
)
def test_a_root_that_comes_after_the_wait_takes_its_calls_with_it(api, inner, is_erased):
    root, asks = span(0, OWNERS), tool_call("weigh")
    first = call(1, [TALK[0]], asks, inside=root, owners=inner)
    send(api, first)
    api.wait_for_facts()
    if is_erased:
        api.append("other", chat("Hi."), user="mei")
        ok(api.delete("users/mei"))
    history = [message("user", TALK[0]), message("assistant", asks), tool_result("9 kg")]
    send(api, call(40, history, TALK[1], inside=root, owners=inner), root)
    if not is_erased:
        send(api, first)
        assert threads(api) == [("helper", "t", "mei", 2)]
        assert len(api.items("working-memory-versions", thread="t")) == 2
        ok(api.delete("users/mei"))
    assert threads(api) == []
    assert tables_holding("bees") == set()


def test_a_call_that_comes_after_its_root_has_its_owners_and_read_spans_expire(api):
    root = span(0, OWNERS)
    send(api, root)
    send(api, call(1, [TALK[0]], TALK[1], inside=root, owners={}))
    assert threads(api) == [("helper", "t", "mei", 2)]
    WaitingSpan.objects.update(retry_at=timezone.now())
    run_pending_jobs()
    assert not WaitingSpan.objects.exists()


@pytest.mark.parametrize(
    ("owners", "is_called_by_code"),
    [(OWNERS, False), ({}, False), ({"session.id": "its-own"}, False), (OWNERS, True)],
)
def test_a_slow_sub_agents_prompt_is_not_the_persons(api, owners, is_called_by_code):
    root, asks = agent_span(0, "helper", **OWNERS), tool_call("research", topic="hives")
    tool = span(2, {"gen_ai.operation.name": "execute_tool"}, inside=root)
    history = [message("user", TALK[0])]
    if not is_called_by_code:
        send(api, call(1, history, asks, inside=root))
        api.wait_for_facts()
        history += [message("assistant", asks), tool_result("£90")]
    send(api, call(3, ["I need prices."], "£90.", system="Research.", inside=tool, owners=owners))
    assert len(threads(api)) == 1
    send(api, tool, call(50, history, TALK[1], inside=root), root)
    assert threads(api) == [("helper", "t", "mei", 2)]
    assert said(api) == TALK[:2]


@pytest.mark.parametrize("verdict", ['{"is_safe": true}', "This message is safe."])
def test_a_guardrail_and_a_handoff_leave_one_thread_with_the_first_agent(api, settings, verdict):
    def run(second, name, history, reply, inside=None):
        agent = agent_span(second, name, inside=inside)
        return agent, call(second, history, reply, system=f"You are {name}.", inside=agent)

    root = span(0, {})
    send(
        api,
        *run(1, "check", TALK[:1], verdict, root),
        *run(2, "helper", TALK[:1], TALK[1], root),
        root,
    )
    send(api, *run(20, "billing", TALK[:3], TALK[3]), *run(30, "helper", TALK[:5], TALK[5]))
    assert threads(api) == [("helper", "t", "mei", 6)]
    ok(api.delete("threads/t"))
    settings.MEMORY_ERASED_MINUTES = 0
    send(api, *run(10**9, "billing", [*TALK, "I am back."], "Welcome."))
    assert threads(api) == [("billing", "t", "mei", 2)]
    assert tables_holding("bees") == set()


def test_a_rewritten_question_is_stored_as_it_was_asked_though_its_calls_come_apart(api):
    send(api, *conversation(TALK[:2]))
    send(api, call(19, TALK[:3], "Is three many?", system="Write a standalone question."))
    send(api, call(20, ["Is three many?"], TALK[3]))
    assert said(api) == TALK[:4]


def test_examples_that_opened_another_persons_conversation_are_left_out(api):
    for name in ("ann", "mei"):
        for second in (1, 9):
            owners, asked = {"session.id": name, "user.id": name}, f"{name} {second}?"
            send(api, call(second, [*TALK[:2], asked], f"At {second}.", owners=owners))
        api.wait_for_facts()
    assert said(api, "mei") == ["mei 1?", "At 1.", "mei 9?", "At 9."]


def test_the_console_explains_a_reply_and_counts_calls_with_no_content(
    api, site, operator, url, integration
):
    send(api, *conversation(TALK, window=1))
    api.wait_for_facts()
    send(
        api,
        span(90, {"gen_ai.operation.name": "chat"}),
        span(91, {}),
        span(92, {"gen_ai.operation.name": "chat", "gen_ai.input.messages": '[{"role": "us'}),
        call(93, ["Hi."], "Hello.", owners=OWNERS | {"user.id": "ann"}),
    )
    assert api.post_turns("t", [{"role": "narrator", "text": "Zebra"}]).status_code == 422
    api.append("t", [{"role": "system", "content": "Zebra"}, *chat("Hi.")])
    api.wait_until_idle()
    browser = signed_in_client(site, operator("viewer").username)
    assert "no longer sees" in words_of(browser.get(url("?view=side-by-side", thread="t")))
    assert "You help." in words_of(browser.get(url("?why=4", thread="t")))
    page = words_of(browser.get(f"/manage/{integration}/connect"))
    assert "1 model call arrived with no content" in page
    assert "TRACELOOP_TRACE_CONTENT" in page
    assert "1 refused A turn's role: must be user" in page
    assert "1 skipped A model call's content was cut short" in page
    assert "link them first. OpenTelemetry to helper" in page
    assert "1 skipped A message was a system prompt" in page
    assert "Zebra" not in page


def test_gzip_is_read_and_refusals_follow_the_specification(api, site):
    def post(content, kind="application/json", client=api, **headers):
        return client.post(ROUTE, content=content, headers={"Content-Type": kind, **headers})

    body = gzip.compress(json.dumps(request(*conversation(TALK))).encode())
    assert ok(post(body, **{"Content-Encoding": "gzip"})) == {}
    assert said(api) == TALK
    assert post(body[:-9], **{"Content-Encoding": "gzip"}).status_code == 400
    assert post(gzip.compress(b" " * 2**27, 1), **{"Content-Encoding": "gzip"}).status_code == 413
    assert post(b"{}", "text/plain").status_code == 415
    assert ok(post(b"[", "application/json"), 400)["code"] == 3
    assert post(b"", "application/x-protobuf").content == b""
    for client, status in [(api, 400), (site.client("unknown"), 401)]:
        answer = post(b"\xff\xff", "application/x-protobuf", client)
        assert (answer.status_code, answer.headers["Content-Type"]) == (
            status,
            "application/x-protobuf",
        )
        assert Status.FromString(answer.content).message
