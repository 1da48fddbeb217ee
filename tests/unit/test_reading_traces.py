"""Transcripts from traces have all of a person's words, and none of an application's."""

import io
import json

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agents_memory.transfer.reading.detect import detect
from agents_memory.transfer.reading.entries import grouped
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import ReadingState
from tests.tracing import OWNERS, call, message, request, span, tool_call, tool_result

ASK, ANSWER = "What does a hive cost?", "About £90."
AGAIN, MORE = "And a smoker for it?", "About £20."
ONE, TWO = [ASK, ANSWER], [ASK, ANSWER, AGAIN, MORE]
ROOT = span(0, OWNERS)


def read(document):
    content = json.dumps(document).encode()
    return list(detect([File("", 0, lambda: io.BytesIO(content))]).records(ReadingState()))


def said_in(document):
    return [[turn["text"] for turn in each.messages] for each in read(document)]


def in_one_trace(*calls):
    return [
        ROOT,
        *(each | {"traceId": ROOT["traceId"], "parentSpanId": ROOT["spanId"]} for each in calls),
    ]


def without_history(first, second):
    return [call(1, [ASK], ANSWER, system=first), call(20, [AGAIN], MORE, system=second)]


def openllmetry(asked):
    prompt = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": asked}
    return [span(1, OWNERS | prompt | {"gen_ai.completion.0.content": ANSWER})], [asked, ANSWER]


def only_the_bodies(response):
    bodies = {
        "input.value": json.dumps({"messages": [{"role": "user", "content": ASK}]}),
        "output.value": json.dumps(response),
    }
    return [span(1, OWNERS | bodies | {"openinference.span.kind": "LLM"})], ONE


def with_outputs(*outputs):
    values = {
        "gen_ai.input.messages": json.dumps([message("user", ASK)]),
        "gen_ai.output.messages": json.dumps(outputs),
    }
    return [span(1, OWNERS | values)], ONE


def wrapped(template):
    first, second = (template.format(each) for each in (ASK, AGAIN))
    return [call(1, [first], ANSWER), call(20, [ASK, ANSWER, second], MORE)], TWO


def after_a_summary(*start):
    return [call(1, [ASK], ANSWER), call(20, [*start, AGAIN], MORE)], TWO


def beside(aside):
    return [call(1, [ASK], ANSWER), aside, call(20, TWO[:3], MORE)], TWO


REACT = "Thought: I need prices.\nAction: search\nAction Input: hives"
EXAMPLES = ["I am Bob, a pilot.", "Noted, Bob."]
NAMED = [message("user", EXAMPLES[0]) | {"name": "example_user"}, message("assistant", EXAMPLES[1]) | {"name": "example_assistant"}]  # fmt: skip
REWRITE = "Given the chat history, rephrase the latest question as a standalone question."
WHOLE = "What does a smoker for a beehive cost?"
TYPED = "Observation: my bees are calm.\nQuestion: is that normal?"

CASES = {
    **{
        f"chat: {reply}": ([call(1, [ASK], reply, system=system)], [ASK, reply])
        for system in ["Plan a route, and name each category. Route billing questions to Ann."]
        for reply in ["Happy to help 😊", "好的～", '{"answer": "About £90."}']
    },
    "chat: bare": ([call(1, [ASK], "About 90", system="Find a route or a category.")], [ASK, "About 90"]),
    "chat: handed on": ([call(1, [ASK], ANSWER), call(20, TWO[:3], "Twenty", system="Sell.")], [*TWO[:3], "Twenty"]),
    "prompt sent once": (without_history("You help.", ""), TWO),
    "prompt sent once, one trace": (in_one_trace(*without_history("You help.", "")), TWO),
    "prompt changes": (without_history("Recalled: bees. You help.", "Recalled: hives. You help."), TWO),
    "only a tool's result": ([call(1, [ASK], tool_call("price")), call(2, [tool_result("£90")], ANSWER, system="")], ONE),
    "yes again": (in_one_trace(call(1, ["yes"], "Sure?"), call(9, ["yes"], "Sure?")), ["yes", "Sure?"] * 2),
    "prefill": (
        [call(1, [message("user", ASK), message("assistant", "{")], '"a": 90}'),
         call(20, [message("user", AGAIN), message("assistant", "{")], '"a": 20}')],
        [ASK, '{"a": 90}', AGAIN, '{"a": 20}'],
    ),
    "react": (
        in_one_trace(call(1, [ASK], REACT), call(2, [ASK, REACT, "Observation: £90"], f"Thought: Done.\nFinal Answer: {ANSWER}")),
        ONE,
    ),
    "typed like a template": ([call(1, [ASK], ANSWER), call(20, [*ONE, TYPED], MORE)], [*ONE, TYPED, MORE]),
    "typed after a tool": (
        [call(1, [ASK], tool_call("price")),
         call(20, [message("user", ASK), message("assistant", tool_call("price")), tool_result("Stopped."), AGAIN], MORE)],
        [ASK, AGAIN, MORE],
    ),
    "named examples": ([call(1, [*NAMED, ASK], ANSWER), call(20, [*NAMED, AGAIN], MORE)], TWO),
    "announced examples": (
        [call(at, [*EXAMPLES, *said], reply, system="Follow the examples.") for at, said, reply in [(1, [ASK], ANSWER), (20, TWO[:3], MORE)]],
        TWO,
    ),
    "context first": wrapped("Context:\nBob keeps goats.\n\nQuestion: {}\nAnswer:"),
    "context last": wrapped("Question: {}\nContext: Bob keeps goats.\nAnswer:"),
    "context in tags": wrapped("<context>Bob keeps goats.</context>\n{}"),
    "context announced": wrapped("Context information is below.\n---\nGoats.\n---\nQuery: {}\nAnswer: "),
    "suggester": beside(call(5, [*ONE, "Suggest three follow-up questions."], "Why?\nHow?\nWhen?")),
    "suggester's prompt": beside(call(5, [*ONE, "Go."], "Why?", system="Suggest follow-up questions.")),
    "translator": beside(call(5, [f"Translate:\n{ASK}"], "Environ 90 £.", system="")),
    "rewriter": beside(call(19, TWO[:3], WHOLE, system=REWRITE)),
    "rewritten request": ([call(1, [ASK], ANSWER), call(19, TWO[:3], WHOLE, system=REWRITE), call(20, [WHOLE], MORE)], TWO),
    "rewriter's template": (
        [call(1, [ASK], ANSWER), call(19, [f"{REWRITE}\nChat History:\nHuman: {ASK}\nFollow Up Input: {AGAIN}\nStandalone question:"], WHOLE, system=""), call(20, [WHOLE], MORE)],
        TWO,
    ),
    "summary": after_a_summary("Summary of the conversation: hives.", "Understood."),
    "agent's summary": after_a_summary(message("assistant", "Summary so far: hives."), message("user", "Understood.")),
    "unheaded summary": after_a_summary(message("assistant", "Hives were priced."), message("user", "Understood."), message("assistant", ANSWER)),
    "unheaded summary alone": after_a_summary(message("assistant", "Hives were priced."), message("user", "Understood.")),
    "typed list": openllmetry('[{"type": "cat", "name": "Tom"}]'),
    "typed files": openllmetry('[{"type": "file", "name": "a.txt"}]'),
    "typed rows": openllmetry('[{"id": 1, "text": "Buy wax"}]'),
    "chat body": only_the_bodies({"choices": [{"message": {"role": "assistant", "content": ANSWER}}]}),
    "responses body": only_the_bodies({"output": [{"role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}]}),
    "anthropic body": only_the_bodies({"role": "assistant", "content": [{"type": "text", "text": ANSWER}]}),
    "own operation": ([call(1, [ASK], ANSWER, owners=OWNERS | {"gen_ai.operation.name": "respond"})], ONE),
    "second output": with_outputs(message("assistant", [{"type": "reasoning", "content": "Hm."}]), message("assistant", ANSWER)),
    "second choice": with_outputs(message("assistant", ANSWER), message("assistant", MORE)),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_the_transcript_is_what_was_said(name):
    spans, expected = CASES[name]
    assert said_in(request(*spans)) == [expected]


def test_examples_are_known_by_opening_another_persons_conversation_too():
    def talk(name):
        owners = {"session.id": name, "user.id": name}
        return [
            call(n * 9, [*EXAMPLES, f"{name} {n}?"], f"Yes, {n}.", owners=owners) for n in range(5)
        ]

    first, second = said_in(request(*talk("ann"), *talk("mei")))
    assert second == [text for n in range(5) for text in (f"mei {n}?", f"Yes, {n}.")]
    assert first.count(EXAMPLES[0]) == 1


def test_two_services_in_one_trace_each_keep_their_conversation():
    root, first, second = in_one_trace(call(1, [ASK], ANSWER), call(2, [ASK], MORE, system="Sell."))
    resources = request(root, first)["resourceSpans"]
    resources += request(second, service="shop")["resourceSpans"]
    document = {"resourceSpans": resources}
    assert [each.agent for each in read(document)] == ["helper", "shop"]
    assert said_in(document) == [ONE, [ASK, MORE]]


def test_pydantic_ais_retries_and_tool_content_are_no_turns_and_its_output_is_the_reply():
    from pydantic_ai import Agent, ModelResponse, ModelRetry, TextPart, ToolCallPart, ToolReturn
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.models.instrumented import InstrumentationSettings

    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    script = iter([
        ToolCallPart("price", {}), TextPart("No idea."), ToolCallPart("final_result", {"response": [0]}),
        ToolCallPart("final_result", {"response": [90]}), ToolCallPart("final_result", {"response": [20]}),
    ])  # fmt: skip
    agent = Agent(
        FunctionModel(lambda *_: ModelResponse([next(script)])),
        output_type=list[int],
        retries=3,
        capabilities=[Instrumentation(settings=InstrumentationSettings(tracer_provider=provider))],
    )

    @agent.tool_plain
    def price():
        return ToolReturn("Found.", content="I am the catalogue.")

    @agent.output_validator
    def check(output):
        if output == [0]:
            raise ModelRetry("Nothing is free.")
        return output

    earlier = agent.run_sync(ASK, conversation_id="t").all_messages()
    agent.run_sync(AGAIN, conversation_id="t", message_history=earlier)
    assert said_in(MessageToDict(encode_spans(exporter.get_finished_spans()))) == [
        [ASK, '{"response": [90]}', AGAIN, '{"response": [20]}']
    ]


def test_an_entry_that_is_nested_very_deeply_keeps_its_words():
    reading, deep = ReadingState(), json.loads("[" * 700 + "]" * 700)
    ((entry,),) = grouped([{"text": ASK, "extra": deep}], lambda each: each["extra"], reading)
    assert entry["text"] == ASK
    assert list(reading.remarks) == ["Values nested over 100 levels deep were left out."]
