"""A terminal chat agent that remembers you between runs.

    pip install ./client openai
    export MEMORY_KEY=$(memory-console createkey --integration acme)
    python client/examples/chat.py --base-url http://127.0.0.1:11434/v1 --model qwen3:8b

Any OpenAI-compatible endpoint will do. Set OPENAI_API_KEY if it needs a key.
"""

import getpass
import os
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any
from uuid import uuid4

from openai import OpenAI, OpenAIError

from memory_console_client import Memory

INSTRUCTIONS = "You are a friendly assistant. Answer briefly."
MESSAGES_CARRIED = 20


def chat(llm: OpenAI, model: str, memory: Memory, user: str) -> None:
    thread = f"chat-{uuid4().hex[:8]}"
    carried: list[Any] = []
    while True:
        if not (said := input("you> ").strip()):
            continue
        recalled = memory.recall(said, user=user, thread=thread)
        system: Any = {"role": "system", "content": f"{INSTRUCTIONS}\n\n{recalled.prompt}"}
        question: Any = {"role": "user", "content": said}
        memory.record(thread, [question], user=user)
        try:
            reply = llm.chat.completions.create(model=model, messages=[system, *carried, question])
        except OpenAIError as error:
            print(f"The model did not answer: {error}")
            continue
        answer = {"role": "assistant", "content": reply.choices[0].message.content or ""}
        print(f"agent> {answer['content']}")
        carried = [*carried, question, answer][-MESSAGES_CARRIED:]
        memory.record(thread, [answer], user=user)
        memory.save_working_memory(thread, carried, user=user)


def main() -> None:
    parser = ArgumentParser(description="A chat agent that remembers you. Ctrl-D ends it.")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", help="default: OPENAI_BASE_URL, or OpenAI")
    parser.add_argument("--user", help="default: your login name")
    options = parser.parse_args()
    try:
        memory = Memory("terminal-chat")
    except ValueError as error:
        parser.error(str(error))
    llm = OpenAI(base_url=options.base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none")
    with suppress(EOFError, KeyboardInterrupt):
        chat(llm, options.model, memory, options.user or getpass.getuser())


if __name__ == "__main__":
    main()
