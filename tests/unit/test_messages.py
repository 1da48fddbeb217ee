"""One exchange, as each provider and framework writes it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.inspection.summary_detection import looks_like_summary
from agents_memory.messages import decode_message, decode_payload

ASK, ARGUMENTS, RESULT, ANSWER = "Is it raining?", {"city": "Leeds"}, "heavy rain", "Yes, heavily."
CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "weather", "arguments": json.dumps(ARGUMENTS)},
}
LANGCHAIN = [
    ("Human", "human", {"content": ASK}),
    (
        "AI",
        "ai",
        {
            "content": "",
            "tool_calls": [{"name": "weather", "args": ARGUMENTS, "id": "c1"}],
            "additional_kwargs": {"tool_calls": [CALL]},
        },
    ),
    ("Tool", "tool", {"content": RESULT, "tool_call_id": "c1"}),
    ("AI", "ai", {"content": ANSWER}),
]
OCTO = [
    {"Role": "user", "Text": ASK, "ToolCalls": None},
    {
        "Role": "assistant",
        "Text": "",
        "Thinking": "Look it up",
        "ToolCalls": [{"ID": "c1", "Name": "weather", "Input": ARGUMENTS}],
    },
    {"role": "tool", "toolResults": [{"toolCallId": "c1", "tool": "weather", "content": RESULT}]},
    {"Role": "assistant", "Text": ANSWER},
]
STEPS = [
    {"type": "thought", "summary": [{"type": "text", "text": "Look it up"}]},
    {"type": "function_call", "id": "c1", "name": "weather", "arguments": ARGUMENTS},
    {"type": "function_result", "call_id": "c1", "result": [{"type": "text", "text": RESULT}]},
    {"type": "model_output", "content": [{"type": "text", "text": ANSWER}]},
]


def openai(call, result):
    return [
        {"role": "user", "content": ASK},
        call,
        result,
        {"role": "assistant", "content": ANSWER},
    ]


def vercel(tool):
    answer = [{"type": "step-start"}, tool, {"type": "text", "text": ANSWER}]
    return [
        {"role": "user", "parts": [{"type": "text", "text": ASK}]},
        {"role": "assistant", "parts": answer},
    ]


SAMPLES = [
    ("OpenAI chat", openai({"role": "assistant", "content": None, "tool_calls": [CALL]}, {"role": "tool", "tool_call_id": "c1", "content": RESULT})),
    ("OpenAI chat", openai({"role": "assistant", "function_call": CALL["function"]}, {"role": "function", "name": "weather", "content": RESULT})),
    ("OpenAI Responses", {"input": openai({"type": "function_call", "call_id": "c1", **CALL["function"]}, {"type": "function_call_output", "call_id": "c1", "output": RESULT})}),
    ("Anthropic", {"system": "Be brief.", "messages": openai(
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Look it up"}, {"type": "tool_use", "id": "c1", "name": "weather", "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": RESULT}]}]},
    )}),
    ("Bedrock", {"system": [{"text": "Be brief."}], "messages": [
        {"role": "user", "content": [{"guardContent": {"text": {"text": ASK}}}, {"cachePoint": {"type": "default"}}]},
        {"role": "assistant", "content": [{"reasoningContent": {"reasoningText": {"text": "Look it up"}}}, {"toolUse": {"toolUseId": "c1", "name": "weather", "input": ARGUMENTS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"json": {"sky": RESULT}}]}}]},
        {"role": "assistant", "content": [{"text": "Yes, "}, {"citationsContent": {"content": [{"text": "heavily."}], "citations": []}}]},
    ]}),
    ("Gemini", {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [
        {"parts": [{"text": ASK}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
        {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"function_response": {"name": "weather", "response": {"sky": RESULT}}}]},
        {"role": "model", "parts": [{"text": ANSWER}]},
    ]}),
    ("Gemini Interactions", [{"type": "user_input", "content": [{"type": "text", "text": ASK}]}, *STEPS]),
    ("Gemini Interactions", {"input": ASK, "steps": STEPS}),
    ("Gemini Interactions", {"input": [{"type": "user_input", "content": ASK}], "steps": STEPS}),
    ("Gemini Interactions", {"input": ASK, "steps": [{"type": "user_input", "content": ASK}, *STEPS]}),
    ("LangChain", [{"type": kind, **fields} for _, kind, fields in LANGCHAIN]),
    ("LangChain", [{"type": kind, "data": fields} for _, kind, fields in LANGCHAIN]),
    ("LangChain", {"channel_values": {"messages": [
        {"lc": 1, "type": "constructor", "id": ["messages", f"{name}Message"], "kwargs": fields} for name, _, fields in LANGCHAIN
    ]}}),
    ("Pydantic AI", [
        {"kind": "request", "parts": [{"part_kind": "system-prompt", "content": "Be brief."}, {"part_kind": "user-prompt", "content": ASK}]},
        {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "weather", "args": ARGUMENTS}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "tool_name": "weather", "content": RESULT}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": ANSWER}]},
    ]),
    ("Pydantic AI", [
        {"kind": "request", "parts": [{"part_kind": "speech", "speaker": "user", "transcript": ASK}]},
        {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "weather", "args": ARGUMENTS}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "tool_name": "weather", "content": RESULT}]},
        {"kind": "response", "parts": [{"part_kind": "speech", "speaker": "assistant", "transcript": ANSWER}]},
    ]),
    ("Vercel AI", vercel({"type": "tool-weather", "toolCallId": "c1", "input": ARGUMENTS, "output": RESULT})),
    ("Vercel AI", vercel({"type": "tool-invocation", "toolInvocation": {"toolName": "weather", "args": ARGUMENTS, "result": RESULT}})),
    ("Vercel AI", openai(
        {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c1", "toolName": "weather", "input": ARGUMENTS}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c1", "toolName": "weather", "output": {"type": "text", "value": RESULT}}]},
    )),
    ("Octo", OCTO),
    ("Octo", {"v": 1, "tokens": 40, "messages": OCTO}),
]  # fmt: skip


def decode(document):
    return decode_payload(json.dumps(document).encode())


def parts(decoded, kind):
    return [part for message in decoded.messages for part in message.parts if part.kind == kind]


@pytest.mark.parametrize(
    "fields",
    [
        {"content": [{"type": "input_audio", "transcript": ASK}]},
        {"content": [{"type": "input_audio", "input_audio": {"data": "", "transcript": ASK}}]},
        {"content": None, "audio": {"id": "a", "transcript": ASK}},
        {"parts": [{"type": "blob", "modality": "audio", "content": "", "transcript": ASK}]},
    ],
)
def test_the_transcript_of_audio_is_what_was_said(fields):
    assert decode([{"role": "assistant", **fields}]).messages[0].text == ASK


@pytest.mark.parametrize(("name", "document"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_every_format_decodes_to_the_same_exchange(name, document):
    decoded = decode(document)
    assert decoded.format == name
    assert [(m.role, m.text) for m in decoded.messages if m.is_turn] == [
        ("user", ASK),
        ("assistant", ANSWER),
    ]
    (call,), (result,) = parts(decoded, "call"), parts(decoded, "result")
    assert (call.name, json.loads(call.text), result.name) == ("weather", ARGUMENTS, "weather")
    assert RESULT in result.text


def test_results_are_named_even_when_call_ids_repeat():
    messages = []
    for name in ("first", "second"):
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": "same", "function": {"name": name}}]}
        )
        messages.append({"role": "tool", "tool_call_id": "same", "content": "ok"})
    assert [result.name for result in parts(decode(messages), "result")] == ["first", "second"]


@pytest.mark.parametrize(
    ("item", "label"),
    [
        ({"type": "human", "content": "Done.", "additional_kwargs": {"lc_source": "async_subagent"}}, "notice"),
        ({"type": "human", "data": {"content": "Done.", "additional_kwargs": {"lc_source": "summarization"}}}, "summary"),
        ({"kind": "request", "parts": [{"part_kind": "retry-feedback", "content": "Done."}]}, "retry prompt"),
        ({"kind": "request", "parts": [{"part_kind": "retry-prompt", "content": "Done."}]}, "retry prompt"),
        ({"kind": "request", "parts": [{"part_kind": "capability", "content": "Done."}]}, "notice"),
        ({"kind": "request", "parts": [{"part_kind": "user-prompt", "content": [{"kind": "structured-content", "content": "Done."}]}]}, "notice"),
    ],
)  # fmt: skip
def test_what_a_framework_writes_in_the_persons_role_is_no_turn(item, label):
    message = decode_message(item)
    assert not message.is_turn
    assert [(part.label, part.text) for part in message.parts] == [(label, "Done.")]


@pytest.mark.parametrize(
    ("item", "is_error"),
    [
        ({"kind": "request", "parts": [{"part_kind": "tool-return", "content": "No.", "outcome": "retried"}]}, True),
        ({"type": "google_search_result", "call_id": "c1", "result": "No.", "is_error": True}, True),
        ({"type": "program_output", "call_id": "c1", "result": "No."}, False),
    ],
)  # fmt: skip
def test_a_tools_result_is_read_with_its_outcome(item, is_error):
    message = decode_message(item)
    assert message.role == "tool"
    assert [(part.text, part.is_error) for part in message.parts] == [("No.", is_error)]


def test_a_sentence_that_citations_cut_up_is_whole_again():
    blocks = [{"text": "It is "}, {"text": "raining", "citations": [{}]}, {"text": "."}]
    assert decode_message({"role": "assistant", "content": blocks}).text == "It is raining."


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"plain text",
        b"\x80\x04pickle",
        b'{"state": 1}',
        b'["Repr()"]',
        b"[1, 2]",
        b"[" * 100_000,
        b'{"role": "user"}',
    ],
    ids=range(8),
)
def test_anything_else_is_left_raw(payload):
    assert decode_payload(payload) is None


KEYS = (
    "role type kind content parts text tool_calls function data kwargs id messages part_kind system"
)
WORDS = "user assistant tool ai constructor request text tool_use tool_result function_call tool-x"
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=300)
@given(sample=st.sampled_from(SAMPLES), damage=ANY_JSON, data=st.data())
def test_damage_anywhere_in_a_payload_never_breaks_a_decoder(sample, damage, data):
    node = document = json.loads(json.dumps(sample[1]))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.integers(0, 3))):
            break
        node = node[key]
    node[key] = damage
    decoded = decode(document)
    for message in decoded.messages if decoded else []:
        assert all(isinstance(getattr(part, "text", ""), str) for part in message.parts)
        assert looks_like_summary(message) in (True, False)


def test_a_very_long_list_is_read_the_same_a_page_at_a_time():
    exchange = [
        {"role": "user", "content": ASK},
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": RESULT},
    ]

    def messages(count):
        body = {"system": "Be brief.", "messages": exchange * count}
        return decode_payload(json.dumps(body).encode()).messages

    (prompt, *once), many = messages(1), messages(1500)
    assert list(many) == [prompt, *once * 1500]
    assert (len(many), many[-1], many[1000:1003]) == (4501, once[-1], once)
