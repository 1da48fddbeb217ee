import json


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def transcripts(api):
    return {
        t["thread"]: [turn["text"] for turn in api.turns(t["thread"])] for t in api.items("threads")
    }


def reasons(refusal):
    return [line.strip() for line in str(refusal.value).splitlines()[1:]]
