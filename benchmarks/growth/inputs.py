"""What the steps send: ordinary talk, and the texts and checkpoints that are hardest to read."""

import json
from datetime import timedelta
from functools import cache
from itertools import cycle, islice
from random import Random

from django.utils import timezone

from benchmarks.run import Json
from benchmarks.training.examples import sentence_lines

ROLES = ("user", "assistant")
# Each is repeated to fill a turn.
AWKWARD_TEXTS = {
    "brackets": "[",
    "links": "[a](",
    "spaces": " ",
    "stars": "*a ",
    "ticks": "`a``",
    "quotes": "> ",
    "lists": "- a\n",
    "tables": "|a|b|\n|-|-|\n",
    "digits": "1 ",
    "labels": "password a1 ",
    "letters": "a",
    "chinese": "我住在北京",
}


@cache
def sentences(kind: str) -> list[str]:
    """Of "facts" or of "junk"."""
    return [line for line in sentence_lines(kind) if line[:1].isalpha()]


def exchanges(texts: list[str]) -> list[Json]:
    return [{"role": role, "content": text} for role, text in zip(cycle(ROLES), texts)]


def talk(count: int, seed: str, *, days_ago: int = 0) -> list[Json]:
    """Turns a second apart. In one exchange of five, the person states a fact."""
    chance, start = Random(seed), timezone.now() - timedelta(days=days_ago, seconds=count)
    texts = [chance.choice(sentences("junk" if n % 10 else "facts")) for n in range(count)]
    return [
        turn | {"at": (start + timedelta(seconds=n)).isoformat()}
        for n, turn in enumerate(exchanges(texts))
    ]


def repeated(text: str, length: int) -> str:
    return f"A {''.join(islice(cycle(text), length - 4))} z"


def repeating_threads(count: int) -> dict[str, tuple[list[Json], list[Json]]]:
    """Transcripts in which the person keeps saying "continue", each with its working memory."""
    same = exchanges(["continue", "Done."] * (count // 2))
    steps = exchanges([text for n in range(count // 2) for text in ("continue", f"Step {n}.")])
    stamped = [each | {"content": f"[12:00] {each['content']}"} for each in steps]
    return {
        "repeats_with_gaps": (same, [each for n, each in enumerate(same) if n % 7]),
        "repeats_without_replies": (steps, steps[::2]),
        "repeats_reworded": (steps, stamped),
        "repeats_reversed": (steps, steps[::-1]),
        "repeats_in_a_prompt": (steps, exchanges(["\n".join(each["content"] for each in steps)])),
    }


def tiny_messages(size: int) -> dict[str, list[Json]]:
    """Checkpoints of about so many bytes."""
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "f"}}]}
    kinds: dict[str, list[Json]] = {
        "tiny_messages": exchanges(["a", "b"]),
        "tiny_calls": [call, {"role": "tool"}],
    }
    return {name: pair * (size // len(json.dumps(pair))) for name, pair in kinds.items()}


def spans(count: int, *, thread: str) -> Json:
    """One model call for each exchange, in OTLP's JSON. Each is sent the last ten turns."""
    said = [
        {"role": turn["role"], "parts": [{"type": "text", "content": turn["content"]}]}
        for turn in talk(2 * count, thread)
    ]
    chance, start = Random(), int(timezone.now().timestamp()) - 2 * count

    def span(n: int) -> Json:
        values = {
            "gen_ai.operation.name": "chat",
            "gen_ai.conversation.id": thread,
            "gen_ai.input.messages": json.dumps(said[max(n - 9, 0) : n]),
            "gen_ai.output.messages": json.dumps([said[n]]),
        }
        return {
            "traceId": chance.randbytes(16).hex(),
            "spanId": chance.randbytes(8).hex(),
            # Until its parent comes, a span waits in the queue.
            "parentSpanId": chance.randbytes(8).hex() if n > count else "",
            "startTimeUnixNano": str((start + n) * 10**9),
            "endTimeUnixNano": str((start + n) * 10**9 + 1),
            "attributes": _attributes(values),
        }

    resource = {"attributes": _attributes({"service.name": "plain"})}
    scope = {"spans": [span(n) for n in range(1, 2 * count, 2)]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}


def _attributes(values: dict[str, str]) -> list[Json]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
