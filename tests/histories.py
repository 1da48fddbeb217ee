"""One short conversation as each tool keeps it, among all that the tool adds of its own."""

import json

ASK, REPLY, MORE = "I row.", "Since when?", "Since May."
SAID = [("user", ASK), ("assistant", REPLY), ("user", MORE)]
AT = "2026-03-01T09:00:00Z"


def text(words):
    return {"type": "text", "text": words}


def claude_code(uuid, parent, kind, content, reply=None, **more):
    message = {"role": kind, "content": content, "id": reply}
    return {
        "parentUuid": parent,
        "uuid": uuid,
        "sessionId": "c1",
        "type": kind,
        "message": message,
        "timestamp": AT,
        **more,
    }


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def codex_said(role, *texts):
    content = [{"type": "input_text", "text": words} for words in texts]
    return codex("response_item", type="message", role=role, content=content)


def gemini(key, kind, content, **more):
    return {"id": key, "timestamp": AT, "type": kind, "content": content, **more}


def letta(role, words, sent=None):
    call = {
        "id": "t",
        "function": {"name": "send_message", "arguments": json.dumps({"message": sent})},
    }
    words = words if isinstance(words, str) else json.dumps(words)
    return {
        "role": role,
        "content": [text(words)],
        "tool_calls": [call] if sent else [],
        "created_at": AT,
    }


def librechat(key, parent, words, *children, **more):
    is_person = key.startswith("u")
    return {
        "messageId": key,
        "parentMessageId": parent,
        "isCreatedByUser": is_person,
        "sender": "X",
        "text": words,
        "createdAt": AT,
        "children": list(children),
        **more,
    }


def langfuse(key, minute, asked, answer):
    return {
        "id": key,
        "timestamp": f"2026-03-01T09:0{minute}:00Z",
        "sessionId": "s1",
        "userId": "mei",
        "bookmarked": False,
        "input": json.dumps(asked),
        "output": answer and json.dumps(answer),
    }


def observation(key, trace, parent, kind, asked, answer):
    return {
        "id": key,
        "traceId": trace,
        "parentObservationId": parent,
        "type": kind,
        "level": "DEFAULT",
        "startTime": f"2026-03-01T09:00:0{key}Z",
        "sessionId": "s1",
        "input": asked,
        "output": answer,
    }


def chat(*said):
    return [{"role": role, "content": words} for role, words in said]


# fmt: off
CLAUDE_CODE = [
    {"type": "file-history-snapshot", "messageId": "1", "snapshot": {"trackedFileBackups": {}}},
    {"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"},
    claude_code("1", None, "user", "Skill text", isMeta=True),
    claude_code("2", "1", "user", "<command-message>init</command-message>\n<command-name>/init</command-name>"),
    claude_code("3", "2", "user", [text("<ide_opened_file>a.py</ide_opened_file>"), text(f"{ASK}\n<system-reminder>Plan</system-reminder>")]),
    claude_code("4", "3", "assistant", [{"type": "tool_use", "id": "t1", "name": "Task", "input": {}}], "m1"),
    claude_code("s", None, "user", "Search the code", isSidechain=True),
    claude_code("5", "4", "assistant", [{"type": "tool_use", "id": "t2", "name": "Read", "input": {}}], "m1"),
    claude_code("6", "4", "user", [{"type": "tool_result", "tool_use_id": "t1", "content": "Found"}]),
    claude_code("7", "5", "user", [{"type": "tool_result", "tool_use_id": "t2", "content": [text("Read")]}]),
    claude_code("8", "7", "assistant", [text("Since")], "m2"),
    claude_code("9", "8", "assistant", [text(REPLY)], "m2"),
    claude_code("10", "9", "user", "Rewound"),
    claude_code("11", "10", "assistant", [text("Rewound too")], "m3"),
    claude_code("12", "9", "user", MORE),
    claude_code("13", "12", "assistant", [text("API Error: 529")], "m4", isApiErrorMessage=True),
    claude_code("14", "13", "user", [text("[Request interrupted by user]")]),
    claude_code("3", "2", "user", ASK),
    {"parentUuid": None, "logicalParentUuid": "14", "uuid": "15", "sessionId": "c1", "type": "system", "subtype": "compact_boundary"},
    claude_code("16", "15", "user", "They row.", isCompactSummary=True),
    claude_code("17", "16", "user", "Build done", origin={"kind": "task-notification"}),
    {"type": "custom-title", "customTitle": "Rowing", "sessionId": "c1"},
]
CODEX = [
    codex("session_meta", id="x1", source="cli"),
    codex_said("developer", "Sandbox rules"),
    codex_said("user", "# AGENTS.md instructions for /app\n\nUse tabs.", "<environment_context>\n<cwd>/app</cwd>\n</environment_context>"),
    codex_said("user", f"# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n{ASK}"),
    codex("event_msg", type="user_message", message=ASK),
    codex("response_item", type="custom_tool_call", name="exec", call_id="t", input="ls"),
    codex("response_item", type="custom_tool_call_output", call_id="t", output="a.py"),
    codex("response_item", type="ghost_snapshot"),
    codex("event_msg", type="agent_message", message=REPLY),
    codex_said("assistant", REPLY),
    codex_said("assistant", "They row."),
    codex("compacted", message="Another language model started to solve this problem.\nThey row."),
    codex_said("user", "Oops"),
    codex("event_msg", type="thread_rolled_back", num_turns=1),
    codex_said("user", "<turn_aborted>\nInterrupted.\n</turn_aborted>"),
    codex_said("user", "<image name=[Image #1]>", "</image>", MORE),
]
GEMINI_HEADER = {"sessionId": "g1", "projectHash": "ab", "startTime": AT}
GEMINI_RESULT = [{"functionResponse": {"id": "t", "name": "ls", "response": {"output": "a.py"}}}]
GEMINI_MESSAGES = [
    gemini("1", "info", "Signed in."),
    gemini("2", "user", "/model pro"),
    gemini("3", "user", [{"text": ASK}, {"text": "\n--- Content from referenced files ---"}, {"text": "a = 1"}]),
    gemini("4", "gemini", REPLY, thoughts=[{"description": "Hm"}], toolCalls=[{"id": "t", "name": "ls", "result": GEMINI_RESULT}]),
    gemini("5", "user", GEMINI_RESULT),
    gemini("6", "user", [{"text": "A command's long prompt"}], displayContent=[{"text": MORE}]),
]
GEMINI = [
    GEMINI_HEADER,
    *GEMINI_MESSAGES[:3],
    gemini("4", "gemini", "Since"),
    *GEMINI_MESSAGES[3:5],
    gemini("x", "user", "Rewound"),
    gemini("y", "gemini", "Rewound too"),
    {"$rewindTo": "x"},
    {"$set": {"messages": [gemini("7", "user", "<state_snapshot>They row.</state_snapshot>"), gemini("8", "gemini", "Got it. Thanks for the additional context!"), gemini("9", "gemini", REPLY)]}},
    GEMINI_MESSAGES[5],
]
LETTA_BLOCKS = [{"id": "b0", "label": "persona", "value": "I am Oar."}, {"id": "b1", "label": "human", "value": "Rows."}]
LETTA = {"agent_type": "memgpt_agent", "core_memory": LETTA_BLOCKS, "llm_config": {}, "name": "oar", "in_context_message_indices": [0, 6, 7], "messages": [
    letta("system", "Be brief."),
    letta("assistant", "Bootup sequence complete. Persona activated.", sent="A motto."),
    letta("user", {"type": "login"}),
    letta("user", {"type": "user_message", "message": ASK}),
    letta("assistant", "I should ask.", sent=REPLY),
    letta("tool", {"status": "OK"}),
    letta("user", {"type": "system_alert", "message": "A summary"}),
    letta("user", MORE),
    letta("assistant", "Nothing to say."),
]}
LETTA_2 = {"blocks": LETTA_BLOCKS, "agents": [
    {"name": "oar", "agent_type": "letta_v1_agent", "block_ids": ["b0"], "messages": [
        letta("user", f"<system-reminder>On a phone</system-reminder>\n{ASK}"), letta("assistant", REPLY), letta("approval", ""), letta("user", MORE),
    ]},
    {"name": "oar-sleep", "agent_type": "sleeptime_agent", "messages": [letta("user", "A transcript")]},
]}
LIBRECHAT_PARTS = [{"type": "think", "think": "Hm"}, {"type": "tool_call", "tool_call": {"id": "t", "name": "log", "args": "{}", "output": "None"}}, {"type": "text", "text": {"value": REPLY}}]
LIBRECHAT = {"conversationId": "l1", "exportAt": "09:00:00 GMT", "messagesTree": [
    librechat("u1", "0", ASK,
        librechat("a1", "u1", "Abandoned"),
        librechat("a2", "u1", "", librechat("u2", "a2", MORE, librechat("a3", "u2", "Rate limit", error=True)), content=LIBRECHAT_PARTS)),
]}
OPEN_WEBUI = [{"id": "o1", "user_id": "mei", "chat": {"history": {"currentId": "4", "messages": {
    "1": {"id": "1", "parentId": None, "role": "user", "content": ASK},
    "2": {"id": "2", "parentId": "1", "role": "assistant", "content": f'<details type="reasoning" done="true">\n> Hm\n</details>\n{REPLY}'},
    "4": {"id": "4", "parentId": "2", "role": "user", "content": MORE},
    "3": {"id": "3", "parentId": "1", "role": "assistant", "content": "Abandoned"},
}}}}]
N8N = [{"id": key, "session_id": "n1", "message": message} for key, message in [
    (11, {"type": "human", "content": MORE}),
    (7, {"type": "human", "content": ASK}),
    (8, {"type": "ai", "content": "Calling log with input: {}", "tool_calls": [{"id": "t", "name": "log", "args": {}}]}),
    (9, {"type": "tool", "content": "None", "tool_call_id": "t"}),
    (10, {"type": "ai", "content": f"[Used tools: Tool: log, Input: {{}}, Result: [1]] {REPLY}"}),
]]
LANGFUSE = [
    langfuse("a", 2, {"messages": chat(("system", "Be brief."), *SAID)}, None),
    langfuse("b", 1, {"args": [ASK], "kwargs": {}}, {"messages": chat(*SAID[:2])}),
    langfuse("c", 3, {"job": "nightly"}, "Done"),
]
LANGFUSE_OBSERVATIONS = [
    observation(2, "a", 1, "GENERATION", chat(("user", "Pick a route")), "chat"),
    observation(1, "a", None, "SPAN", {"question": ASK}, None),
    observation(3, "a", 1, "GENERATION", chat(SAID[0]), {"choices": [{"message": chat(SAID[1])[0]}]}),
    observation(4, "a", 1, "GENERATION", chat(("user", "Write a title")), "Rowing"),
    observation(5, "b", None, "GENERATION", chat(*SAID), None),
]
CLAUDE = {"uuid": "k1", "chat_messages": [
    {"sender": "human", "text": "", "attachments": [{"file_name": "paste.txt", "extracted_content": ASK}]},
    {"sender": "assistant", "text": REPLY},
    {"sender": "human", "content": [{"type": "injected_prompt_block", "text": "A reminder"}, text(MORE)]},
]}
# Each is a name, and the values on the file's lines.
HISTORIES = [
    ("Claude Code session", CLAUDE_CODE),
    ("Codex session", CODEX),
    ("Codex session", [{"id": "x0", "timestamp": AT}, {"record_type": "state"}, *(codex_said(*each)["payload"] for each in SAID)]),
    ("Gemini CLI session", GEMINI),
    ("Gemini CLI session", [GEMINI_HEADER | {"messages": GEMINI_MESSAGES}]),
    ("Letta agent file", [LETTA]),
    ("Letta agent file", [LETTA_2]),
    ("Letta agent file", [json.dumps(LETTA_2)]),
    ("LibreChat export", [LIBRECHAT]),
    ("Open WebUI export", [OPEN_WEBUI]),
    ("n8n chat histories", [N8N]),
    ("Langfuse export", LANGFUSE),
    ("Langfuse export", [{"id": "s1", "projectId": "p", "traces": LANGFUSE}]),
    ("Langfuse export", [{"data": LANGFUSE_OBSERVATIONS}]),
    ("Claude export", [[CLAUDE]]),
    ("chat messages", [[{"sender": role, "message": words} for role, words in SAID]]),
    ("chat messages", [{"Author": "Jo", "type": side, "body": words} for side, words in [("customer", ASK), ("bot", REPLY), ("customer", MORE)]]),
]
# fmt: on
