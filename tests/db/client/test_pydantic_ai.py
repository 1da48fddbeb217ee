"""Real Pydantic AI on the real client. Only the model is scripted."""

import asyncio
import json
from dataclasses import dataclass

import pytest

NAMES = {"conversation_id": "t", "user_id": "mei"}


# It takes seconds to import, so only the process that runs these tests does.
@pytest.fixture
def ai():
    import pydantic_ai

    return pydantic_ai


@pytest.fixture
def instructions():
    return []


@pytest.fixture
def agent_saying(ai, memory, instructions):
    from pydantic_ai.models.function import FunctionModel

    from memory_console_client.pydantic_ai import MemoryCapability

    def make(*replies, before=(), **options):
        script = iter(replies)

        def answer(_, info):
            instructions.append(info.instructions)
            reply = next(script)
            if isinstance(reply, Exception):
                raise reply
            return ai.ModelResponse([ai.TextPart(reply)] if isinstance(reply, str) else reply)

        capabilities = [*before, MemoryCapability(memory)]
        return ai.Agent(FunctionModel(answer), capabilities=capabilities, **options)

    return make


def run(agent, said, history=None):
    return asyncio.run(agent.run(said, message_history=history, **NAMES))


def test_runs_with_a_tool_a_retry_and_an_edit(
    ai, agent_saying, instructions, memory, carried, transcript, api
):
    def weather():
        return ai.ToolReturn("Drizzle", content="The tool's own remark.")

    api.remember("Keeps bees.", user="mei")
    looking = [ai.TextPart("Let me look."), ai.ToolCallPart("weather", {})]
    replies = (looking, "Too rude.", "Wet there.", "Good.", "Good.", "Oh.")
    agent = agent_saying(*replies, tools=[weather], instructions="Be brief.")

    @agent.output_validator
    def polite(output):
        if output == "Too rude.":
            raise ai.ModelRetry("Be polite.")
        return output

    picture = ai.BinaryContent(b"\xff\xfe", media_type="image/png")
    first = run(agent, [ai.TextContent("Can bees fly today?"), picture]).all_messages()
    second = run(agent, "yes", first).all_messages()
    run(agent, "yes", second)
    edited = run(agent, "no", first)

    assert "Keeps bees." not in json.dumps(carried()) + edited.all_messages_json().decode()
    said = ["Can bees fly today?", "Let me look.", "Wet there.", "yes", "Good.", "yes", "Good."]
    assert transcript("t") == [*said, "no", "Oh."]
    assert api.items("threads")[0]["user"] == "mei"
    assert all("Be brief." in sent and "Keeps bees." in sent for sent in instructions[:3])
    read_back = ai.ModelMessagesTypeAdapter.validate_json(memory.working_memory("t").data)
    assert ai.ModelMessagesTypeAdapter.dump_json(read_back) == edited.all_messages_json()


def test_a_summary_is_no_turn_and_a_failed_run_keeps_the_question(
    ai, agent_saying, carried, transcript
):
    from pydantic_ai.capabilities import ProcessHistory

    def summarise(messages):
        summary = ai.ModelRequest([ai.UserPromptPart("They said hello.")])
        return [summary, messages[-1]] if len(messages) > 1 else messages

    agent = agent_saying("Hello.", OSError("down"), before=[ProcessHistory(summarise)])
    history = run(agent, "Hi.").all_messages()
    with pytest.raises(OSError, match="down"):
        run(agent, "Still there?", history)
    held = [part["content"] for message in carried() for part in message["parts"]]
    assert held == ["They said hello.", "Still there?"]
    assert transcript("t") == ["Hi.", "Hello.", "Still there?"]


def test_streamed_and_structured_answers(ai, memory, transcript):
    from pydantic_ai.models.test import TestModel

    from memory_console_client.pydantic_ai import MemoryCapability

    @dataclass
    class Place:
        city: str

    capability = MemoryCapability(memory, thread=lambda ctx: ctx.deps, user="mei")
    agent = ai.Agent(capabilities=[capability])

    async def converse():
        model = TestModel(custom_output_text="Word by word.")
        async with agent.run_stream("Hi.", model=model, deps="t") as streamed:
            await streamed.get_output()
        model = TestModel(custom_output_args={"city": "Leeds"})
        await agent.run("Where?", model=model, output_type=Place, deps="t")

    asyncio.run(converse())
    assert memory.flush()
    assert transcript("t") == ["Hi.", "Word by word.", "Where?", '{"city": "Leeds"}']


def test_the_client_takes_its_dataclasses_as_they_are(ai, memory, transcript):
    from pydantic_ai.messages import SpeechPart

    picture = ai.BinaryContent(b"\xff\xfe", media_type="image/png")
    prompt = [ai.TextContent("What is this?"), picture, ai.CachePoint()]
    messages = [
        ai.ModelRequest([ai.SystemPromptPart("Be brief."), ai.UserPromptPart(prompt)]),
        ai.ModelResponse([ai.ThinkingPart("Stripes."), ai.TextPart("A bee.")]),
        ai.ModelRequest([SpeechPart(speaker="user", transcript="Does it sting?")]),
    ]
    memory.record("t", messages)
    memory.save_working_memory("t", messages)
    assert memory.flush()
    assert transcript("t") == ["What is this?", "A bee.", "Does it sting?"]
    read_back = ai.ModelMessagesTypeAdapter.validate_json(memory.working_memory("t").data)
    dump = ai.ModelMessagesTypeAdapter.dump_json
    assert dump(read_back) == dump(messages)
