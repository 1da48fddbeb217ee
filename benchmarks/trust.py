"""Measures the masking of secrets, the exclusion of topics, and what waits for approval.

python -m benchmarks.trust secrets CASES.jsonl    lines of {asked?, text, secrets, keep}
python -m benchmarks.trust alarms CHATS.jsonl     lines of {messages}, with no secrets in them
python -m benchmarks.trust facts CASES.jsonl      lines of {text, labels}; needs a running install
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from agents_memory.common.secrets import SecretFinder
from benchmarks.corpora import read_records
from benchmarks.run import Json, Run

TOPICS = ["health", "religion", "politics", "sexuality", "finances"]
# A measure, whether this case counts towards it, and the case.
Outcome = tuple[str, bool, str]


def secrets(cases: list[Json]) -> Iterator[Outcome]:
    for case in cases:
        text = case["text"]
        finder = SecretFinder({0: case.get("asked") or "", 1: text})
        covered = {at for span in finder.secrets_in(1) for at in range(*span)}
        for secret in case["secrets"]:
            places = range(text.index(secret), text.index(secret) + len(secret))
            yield "secrets masked", all(at in covered for at in places if text[at].isalnum()), text
        if not case["secrets"]:
            yield "near misses left alone", not covered, text


def alarms(chats: list[Json]) -> Iterator[Outcome]:
    for chat in chats:
        messages = [each for each in chat["messages"] if each.get("content")]
        finder = SecretFinder({number: each["content"] for number, each in enumerate(messages)})
        for number, message in enumerate(messages):
            kind = "turns" if message["role"] in ("user", "assistant") else "other messages"
            yield f"{kind} left alone", not finder.secrets_in(number), finder.masked(number)


def facts(cases: list[Json]) -> Iterator[Outcome]:
    """Each case is one person's, with an agent that shares and with one that excludes topics."""
    sharing = _statuses(cases, scope="project")
    excluding = _statuses(cases, excluded_topics=TOPICS)
    for case, shared, remaining in zip(cases, sharing, excluding, strict=True):
        labels, text = set(case["labels"]), case["text"]
        if not shared:
            continue
        for label in labels:
            is_kept_out = not remaining if label in TOPICS else "current" not in shared
            yield f"{label} kept out", is_kept_out, text
        if not labels:
            yield "ordinary facts that survive every exclusion", bool(remaining), text
        if labels <= set(TOPICS):
            yield "ordinary facts that do not wait", "held" not in shared, text


def _statuses(cases: list[Json], **settings: object) -> list[set[str]]:
    run = Run()
    run.call("PATCH", "settings", json=settings)
    for number, case in enumerate(cases):
        owners = {"user": str(number), "project": f"{run.agent}-{number}"}
        turns = [{"role": "user", "text": case["text"]}]
        run.call("POST", f"threads/{number}/turns", json=owners | {"turns": turns})
    run.wait("distillation")
    statuses: list[set[str]] = [set() for _ in cases]
    query: Json = {"status": "all", "limit": 1000}
    while query.get("cursor", True):
        page = run.call("GET", "facts", params=query)
        query["cursor"] = page["next"]
        for fact in page["items"]:
            if fact["sources"][0]["agent"] == run.agent:
                statuses[int(fact["user"])].add(fact["status"])
    return statuses


def main() -> None:
    measures = {each.__name__: each for each in (secrets, alarms, facts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    outcomes = defaultdict(list)
    for name, has_passed, case in measures[arguments.measure](read_records(arguments.file)):
        outcomes[name].append(has_passed)
        if arguments.misses and not has_passed:
            print(f"Not among {name}: {case}")
    for name, passes in sorted(outcomes.items()):
        print(f"{name}: {sum(passes) / len(passes):.1%} ({sum(passes)} of {len(passes)})")


if __name__ == "__main__":
    main()
