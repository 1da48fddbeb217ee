"""The real frameworks on the real client. Only the model is scripted."""

import asyncio
import json
import re
import runpy
import sys
from types import SimpleNamespace

import pytest

from tests.support import ROOT, eventually

MOVED = "I live in Leeds."


# The frameworks take seconds to import, so only the process that runs these tests does.
@pytest.fixture
def run_agent():
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    @function_tool
    def weather() -> str:
        return "Drizzle, 9 degrees"

    def run(session, said, reply, *, with_tool=False):
        call = [[function_call("weather", {}, call_id="c1")]] * with_tool
        model = ScriptedModel([*call, [assistant_message(reply)]])
        agent = Agent(name="Helper", instructions="Be brief.", model=model, tools=[weather])
        config = RunConfig(call_model_input_filter=session.with_recall)
        asyncio.run(Runner.run(agent, said, session=session, run_config=config))
        return model.last_call

    return run


@pytest.fixture
def session(memory):
    from memory_console_client.openai_agents import MemorySession

    return lambda thread="t": MemorySession(memory, thread, user="mei")


@pytest.fixture
def scripted():
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel

    class Scripted(GenericFakeChatModel):
        sent: list = []

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *args, **kwargs):
            self.sent.append(messages)
            return super()._generate(messages, *args, **kwargs)

    return lambda *replies: Scripted(messages=iter(replies))


def test_a_session_leaves_a_transcript_working_memory_and_facts(
    run_agent, session, carried, transcript, api
):
    run_agent(session(), MOVED, "Wet there.", with_tool=True)
    run_agent(session(), "yes", "Good.")
    assert len(run_agent(session(), "yes", "Good.").input) == 7
    assert "Drizzle" in json.dumps(carried())
    said = [MOVED, "Wet there.", "yes", "Good.", "yes", "Good."]
    assert transcript("t") == said
    api.wait_until(lambda: any("Leeds" in fact for fact in api.facts(user="mei")))

    assert "Leeds" in run_agent(session("u"), "Where do I live?", "There.").system_instructions
    assert "Leeds" not in json.dumps(carried("u"))
    assert transcript("u") == ["Where do I live?", "There."]

    kept = session()
    assert asyncio.run(kept.pop_item())["role"] == "assistant"
    assert asyncio.run(kept.get_items(limit=1))[0]["content"] == "yes"
    asyncio.run(kept.clear_session())
    assert (carried()["items"], transcript("t")) == ([], said)
    run_agent(kept, "yes", "Good.")
    assert len(carried()["items"]) == 2
    assert transcript("t") == [*said, "yes", "Good."]


def compact(session, *kept):
    from agents.memory import OpenAIResponsesCompactionSession

    async def answer(**_):
        said = [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
            for text in kept
        ]
        return SimpleNamespace(output=[*said, {"type": "compaction", "encrypted_content": "x"}])

    model = SimpleNamespace(responses=SimpleNamespace(compact=answer))
    compacting = OpenAIResponsesCompactionSession("t", session, client=model)
    asyncio.run(compacting.run_compaction({"force": True, "compaction_mode": "input"}))


def test_compaction_repeats_no_turn(run_agent, session, carried, transcript):
    one = session()
    run_agent(one, "yes", "One.")
    run_agent(one, "yes", "Two.")
    compact(one, "yes", "yes")
    assert len(carried()["items"]) == 3
    run_agent(one, "yes", "Three.")

    async def summarise_by_hand():
        items = await one.get_items()
        await one.clear_session()
        await one.add_items([{"role": "user", "content": "Summary: they agree."}, *items[-2:]])

    asyncio.run(summarise_by_hand())
    assert len(carried()["items"]) == 3
    assert transcript("t") == ["yes", "One.", "yes", "Two.", "yes", "Three."]


def test_an_edit_of_a_sessions_history_is_a_new_turn(run_agent, session, transcript, memory):
    one = session()
    run_agent(one, "I live in Leeds.", "One.")
    run_agent(one, "I am 30.", "Two.")

    async def edit_the_first_and_take_back_the_last():
        _, *rest = await one.get_items()
        await one.clear_session()
        await one.add_items([{"role": "user", "content": "I live in York."}, *rest])
        await one.pop_item()
        await one.pop_item()

    asyncio.run(edit_the_first_and_take_back_the_last())
    run_agent(one, "I am 31.", "Three.")
    assert memory.flush()
    assert transcript("t")[4:] == ["I live in York.", "I am 31.", "Three."]


def test_the_sdks_items_from_a_chat_completions_model_are_recorded(memory, session, transcript):
    from agents.models.chatcmpl_converter import Converter
    from openai.types.chat import ChatCompletionMessage

    replies = [ChatCompletionMessage(role="assistant", content=text) for text in ("One.", "Two.")]
    items = [item for reply in replies for item in Converter.message_to_output_items(reply)]
    assert items[0].id == items[1].id
    items.insert(1, {"type": "reasoning_deadline", "id": "d1", "reason": "slow"})
    memory.record("t", items)
    asyncio.run(session("u").add_items([items[0].model_dump(), items[1], items[2].model_dump()]))
    assert memory.flush()
    assert transcript("t") == transcript("u") == ["One.", "Two."]


def test_an_outage_neither_shortens_nor_repeats_a_sessions_history(
    run_agent, session, carried, transcript, relay
):
    run_agent(session(), "First.", "One.")
    before, relay.mode = carried()["items"], "down"
    run_agent(session(), "Second.", "Two.")
    blind = session()
    assert len(run_agent(blind, "Third.", "Three.").input) == 3
    compact(blind, "Third.")
    relay.mode = "up"
    after = carried()["items"]
    assert (after[:2], len(after)) == (before, 4)
    assert transcript("t") == ["First.", "One.", "Second.", "Two.", "Third.", "Three."]

    relay.mode = "deaf"
    asyncio.run(blind.add_items([{"role": "system", "content": "Once."}]))
    eventually(lambda: relay.unanswered)
    relay.mode = "up"
    assert len(asyncio.run(session().get_items())) == len(carried()["items"]) == 5


def weather() -> str:
    """Today's weather."""
    return "Drizzle, 9 degrees"


def checking_weather():
    from langchain_core.messages import AIMessage

    calls = [{"name": "weather", "args": {}, "id": id} for id in ("c1", "c2")]
    return AIMessage("Let me look.", tool_calls=calls)


CONFIG = {"configurable": {"thread_id": "t", "user_id": "mei"}}


@pytest.mark.parametrize("is_async", [False, True])
def test_middleware_with_tools_a_checkpointer_and_summarisation(
    is_async, memory, scripted, carried, transcript, api
):
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware
    from langgraph.checkpoint.memory import InMemorySaver

    from memory_console_client.langchain import MemoryMiddleware

    api.remember("Keeps bees.", user="mei")
    model = scripted(checking_weather(), "Wet there.", "Good.", "Fine.")
    summariser = SummarizationMiddleware(
        scripted("They discussed the rain."), trigger=("messages", 8), keep=("messages", 3)
    )
    agent = create_agent(
        model,
        [weather],
        system_prompt="Be brief.",
        middleware=[summariser, MemoryMiddleware(memory)],
        checkpointer=(saver := InMemorySaver()),
    )
    for said in (f"{MOVED} Can bees fly today?", "yes", "yes"):
        question = {"messages": [{"role": "user", "content": said}]}
        asyncio.run(agent.ainvoke(question, CONFIG)) if is_async else agent.invoke(question, CONFIG)

    system, summary, *rest = [message["content"] for message in carried()]
    assert (system, rest) == ("Be brief.", ["yes", "Good.", "yes", "Fine."])
    assert "They discussed the rain." in summary
    assert transcript("t")[1:] == ["Let me look.", "Wet there.", "yes", "Good.", "yes", "Fine."]
    assert all("Keeps bees." in sent[0].text for sent in model.sent[:2])
    assert "Keeps bees." not in repr(list(saver.list(CONFIG)))
    api.wait_until(lambda: any("Leeds" in fact for fact in api.facts(user="mei")))


def test_middleware_with_trimming_redaction_and_history_from_the_caller(
    memory, scripted, carried, transcript, relay
):
    from langchain.agents import create_agent
    from langchain.agents.middleware import PIIMiddleware, wrap_model_call

    from memory_console_client.langchain import MemoryMiddleware

    @wrap_model_call
    def trim(request, handler):
        return handler(request.override(messages=request.messages[-1:]))

    ours = MemoryMiddleware(memory, thread="t", user=lambda runtime: runtime.context["who"])
    agent = create_agent(scripted("One.", "Two."), middleware=[PIIMiddleware("email"), trim, ours])
    relay.mode = "down"
    for messages in (["Hi."], ["Hi.", ("ai", "One."), "It is mei@example.com"]):
        agent.invoke({"messages": messages}, context={"who": "mei"})
    relay.mode = "up"
    assert [message["content"] for message in carried()] == ["It is [REDACTED_EMAIL]", "Two."]
    assert transcript("t") == ["Hi.", "One.", "It is [REDACTED_EMAIL]", "Two."]


def test_middleware_across_an_interrupt(memory, scripted, carried, transcript):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    from memory_console_client.langchain import MemoryMiddleware

    agent = create_agent(
        scripted(checking_weather(), "Wet."),
        [weather],
        middleware=[HumanInTheLoopMiddleware({"weather": True}), MemoryMiddleware(memory)],
        checkpointer=InMemorySaver(),
    )
    agent.invoke({"messages": ["Is it dry?"]}, CONFIG)
    resume = Command(resume={"decisions": [{"type": "approve"}] * 2})
    streamed = [m.text for m, _ in agent.stream(resume, CONFIG, stream_mode="messages")]
    assert "Is it dry?" not in streamed
    assert [message["type"] for message in carried()] == ["human", "ai", "tool", "tool", "ai"]
    assert transcript("t") == ["Is it dry?", "Let me look.", "Wet."]


def graph_with_nodes(memory, model, checkpointer=None):
    from langchain_core.messages import SystemMessage
    from langgraph.graph import START, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from memory_console_client.langgraph import MemoryNodes, MemoryState

    def answer(state):
        system = SystemMessage(state.get("recalled", ""))
        return {"messages": [model.invoke([system, *state["messages"]])]}

    nodes = MemoryNodes(memory)
    graph = StateGraph(MemoryState).add_sequence([nodes.recall, answer])
    graph.add_node(nodes.record).add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "recall").add_edge("tools", "answer")
    graph.add_conditional_edges("answer", tools_condition, {"tools": "tools", "__end__": "record"})
    return graph.compile(checkpointer)


def agent_with_middleware(memory, model, checkpointer):
    from langchain.agents import create_agent

    from memory_console_client.langchain import MemoryMiddleware

    return create_agent(model, middleware=[MemoryMiddleware(memory)], checkpointer=checkpointer)


@pytest.mark.parametrize("build", [agent_with_middleware, graph_with_nodes])
def test_an_edit_in_a_graph_is_a_new_turn_and_a_notice_is_none(build, memory, scripted, transcript):
    from langchain_core.messages import HumanMessage, add_notification_metadata
    from langgraph.checkpoint.memory import InMemorySaver

    agent = build(memory, scripted("One.", "Two.", "Three.", "Four."), InMemorySaver())
    notice = add_notification_metadata(HumanMessage("Task 7 is done."), source="async_subagent")
    for message in (
        HumanMessage("I live in Leeds.", id="m1"),
        notice,
        HumanMessage("I live in York.", id="m1"),
        HumanMessage("Thanks."),
    ):
        state = agent.invoke({"messages": [message]}, CONFIG)
    memory.record("t", [notice])
    assert memory.flush()
    assert "memory_console_seen" not in state
    said = ["I live in Leeds.", "One.", "Two.", "I live in York.", "Three.", "Thanks.", "Four."]
    assert transcript("t") == said


def test_nodes_with_tools_a_checkpointer_and_an_interrupt(
    memory, scripted, carried, transcript, api
):
    from langgraph.checkpoint.memory import InMemorySaver

    api.remember("Keeps bees.", user="mei")
    model = scripted(checking_weather(), "Wet there.", "Good.", "Good.")
    graph = graph_with_nodes(memory, model, saver := InMemorySaver())
    graph.invoke({"messages": ["Can bees fly today?"]}, CONFIG, interrupt_before=["tools"])
    graph.invoke(None, CONFIG)
    graph.invoke({"messages": ["yes"]}, CONFIG)
    asyncio.run(graph.ainvoke({"messages": ["yes"]}, CONFIG))

    assert [message["type"] for message in carried()][:5] == ["human", "ai", "tool", "tool", "ai"]
    said = ["Can bees fly today?", "Let me look.", "Wet there.", "yes", "Good.", "yes", "Good."]
    assert transcript("t") == said
    assert api.items("threads")[0]["user"] == "mei"
    assert "Keeps bees." in model.sent[0][0].text
    assert "Keeps bees." not in repr(list(saver.list(CONFIG))) + json.dumps(carried())


def test_nodes_with_history_from_the_caller_and_a_model_that_fails(memory, scripted, transcript):
    graph = graph_with_nodes(memory, scripted("One.", "Two."))
    history = ["Hi.", ("ai", "One."), "Hi.", ("ai", "Two."), "Still there?"]
    graph.invoke({"messages": history[:1]}, CONFIG)
    graph.invoke({"messages": history[:3]}, CONFIG)
    with pytest.raises((StopIteration, RuntimeError)):  # the script has run out
        graph.invoke({"messages": history}, CONFIG)
    assert memory.flush()
    assert transcript("t") == ["Hi.", "One.", "Hi.", "Two.", "Still there?"]


def test_the_mcp_server_serves_one_person_even_with_an_unpinned_key(
    environment, api, relay, transcript
):
    from mcp import Client, StdioServerParameters

    private = api.remember("Is allergic to bees.", user="bo")
    command = ["-m", "memory_console_client.mcp_command", "--agent=helper", "--user=mei"]
    server = StdioServerParameters(command=sys.executable, args=command, env=environment)

    async def converse(client):
        async def call(tool, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error == fails, result
            return result.content[0].text

        tools = {
            t.name: set(t.input_schema["properties"]) for t in (await client.list_tools()).tools
        }
        assert tools == {
            "recall": {"query"},
            "remember": {"text", "name", "said"},
            "forget": {"fact_id"},
        }
        await call("remember", text="Lives in Leeds", said=MOVED)
        (thread,) = api.items("threads", user="mei")
        assert transcript(thread["thread"]) == [MOVED]
        assert "Lives in Leeds" in api.get_memory(thread["thread"]).text
        # With a reply it is distilled at once, into a twin that forget must also remove.
        api.append(thread["thread"], [{"role": "assistant", "text": "Noted."}])
        api.wait_for_facts()
        written = api.remember("Lives in Leeds.", name="home", user="mei")

        recalled = await call("recall", query="bees in Leeds", user="bo")
        assert "allergic" not in recalled
        await call("forget", fails=True, fact_id=private["id"])
        assert re.search(r"- (\S+): 'Lives in", recalled)[1] in {
            fact["id"] for fact in api.items("facts", user="mei")
        }
        await call("forget", fact_id=written["id"])
        assert "Leeds" not in await call("recall", query="Leeds")
        assert api.facts(user="mei") == []

        api.configure(scope="agent")
        shared = api.remember("Sells honey.", user="bo")
        await call("forget", fails=True, fact_id=shared["id"])
        assert {private["text"], shared["text"]} <= set(api.facts())
        api.remember("The hives are in Hull.", name="hives", user="bo")
        moved = api.remember("The hives are in York.", name="hives", user="mei")
        await call("forget", fact_id=moved["id"])
        assert [fact for fact in api.facts() if "hives" in fact] == ["The hives are in Hull."]

        relay.mode = "down"
        assert "unavailable" in await call("recall", query="bees")
        assert "not stored" in await call("remember", fails=True, text="Has a cat.")
        assert "not forgotten" in await call("forget", fails=True, fact_id=shared["id"])

    async def main():
        async with Client(server) as client:
            await converse(client)

    asyncio.run(main())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_manuals_examples_run(environment, api, scripted, monkeypatch, tmp_path, capsys):
    from agents.testing import ScriptedModel, assistant_message
    from pydantic_ai.models.test import TestModel

    for name in ("MEMORY_URL", "MEMORY_KEY"):
        monkeypatch.setenv(name, environment[name])
    model = ScriptedModel([[assistant_message("From the SDK.")]])
    monkeypatch.setattr("agents.MultiProvider.get_model", lambda *_: model)
    monkeypatch.setattr(
        "langchain.agents.factory.init_chat_model", lambda *_, **__: scripted("From LangChain.")
    )
    monkeypatch.setattr(
        "langchain.chat_models.init_chat_model", lambda _: scripted("From a graph.")
    )
    monkeypatch.setattr(
        "pydantic_ai.models.infer_model",
        lambda *_, **__: TestModel(custom_output_text="From Pydantic AI."),
    )
    for page in ("docs/connect.md", "client/README.md"):
        for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            (tmp_path / "example.py").write_text(example)
            runpy.run_path(str(tmp_path / "example.py"))

    assert capsys.readouterr().out.endswith(
        "From the SDK.\nFrom LangChain.\nFrom a graph.\nFrom Pydantic AI.\n"
    )
    expected = {f"chat-{number}": 2 for number in range(1, 6)}
    eventually(
        lambda: {t["thread"]: t["turn_count"] for t in api.items("../support/threads")} == expected
    )
    assert "Prefers email to calls." in str(api.items("../support/facts"))
