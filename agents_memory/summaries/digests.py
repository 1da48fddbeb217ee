"""Writes a bucket's day: a private one from its turns, a shared one from its facts alone."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Func, IntegerField, JSONField, Q, TextField, Value
from django.db.models.functions import Cast, Coalesce, Left

from agents_memory.common.own_words import own_words
from agents_memory.common.secrets import without_secrets
from agents_memory.conversations.secrets import masked_turns
from agents_memory.models import Agent, Bucket, Digest, Fact, Thread, Turn
from agents_memory.search.withheld import withheld_turns
from agents_memory.summaries.summarisers.interface import Summariser, TurnText
from agents_memory.summaries.summarisers.salience import LONGEST_SENTENCE, sentences, term_weights

MOST_LINES = 10
MOST_FACTS = 30
MOST_SOURCES = 200
DIGEST_TOKENS = 300
TURNS_PER_STEP = 500
TURN_CHARACTERS = 8000
LEAST_WORTH = 0.3


@dataclass
class DigestSource:
    """A turn or a fact behind a digest, with its line there unless an LLM wrote the text."""

    line: str = ""
    thread: int | None = None
    turn: int | None = None
    seq: int | None = None
    fact: str | None = None
    at: float = 0
    # Its place within the turn.
    sentence: int = 0
    worth: float = 0


def sources_of(digest: Digest) -> list[DigestSource]:
    return [DigestSource(**each) for each in digest.sources]


def day_span(agent: Agent, day: date) -> tuple[datetime, datetime]:
    zone = agent.zone
    return datetime.combine(day, time.min, zone), datetime.combine(day, time.max, zone)


def digest_facts(digest: Digest, bucket: Bucket) -> None:
    """Lists the day's latest facts, each by its own agent's clock."""
    start, end = day_span(digest.agent, digest.day)
    around = (start - timedelta(days=2), end + timedelta(days=2))
    facts = Fact.objects.accepted().filter(bucket=bucket, valid_from__range=around)
    that_day = Q(pk__in=[])
    for agent in Agent.objects.filter(pk__in=facts.values("agent")):
        that_day |= Q(agent=agent, valid_from__range=day_span(agent, digest.day))
    latest = facts.filter(that_day).order_by("-valid_from", "-text")[:MOST_FACTS]
    sources = [
        DigestSource(line=f"{fact.user or 'Noted'}: {_one_line(fact.text)}", fact=str(fact.pk))
        for fact in reversed(latest)
    ]
    _write(digest, sources)


def digest_turns(digest: Digest, bucket: Bucket, llm: Summariser | None) -> bool:
    """Takes in turns that it has not read yet. Returns whether more are waiting."""
    of_the_day = bucket.turns.visible().filter(at__range=day_span(digest.agent, digest.day))
    turns = of_the_day.filter(seq__gt=_last_seq_read(digest))
    page = turns.annotate(start=Left("text", TURN_CHARACTERS)).defer("text", "metadata")
    found = list(page.order_by("thread", "seq")[: TURNS_PER_STEP + 1])
    withheld = withheld_turns(Thread.objects.filter(pk__in={turn.thread_id for turn in found}))
    texts = masked_turns({(turn.thread_id, turn.seq): turn.start for turn in found})
    read: dict[Turn, TurnText] = {}
    size = count = 0
    for turn in found[:TURNS_PER_STEP]:
        if llm and read and size + len(turn.start) > llm.most_characters:
            break
        digest.read_to[str(turn.thread_id)] = turn.seq
        count += 1
        if turn.pk not in withheld:
            read[turn] = TurnText(turn.role, texts[turn.thread_id, turn.seq])
            size += len(turn.start)
    if llm and read:
        digest.text = llm.summarise(digest.text, list(read.values()), DIGEST_TOKENS)
        cited = [*sources_of(digest), *map(_source, read)][-MOST_SOURCES:]
        digest.sources = [asdict(source) | {"line": ""} for source in cited]
    elif read:
        new = [
            _source(turn, line=line, sentence=n, worth=round(sum(term_weights(line).values()), 3))
            for turn, said in read.items()
            for n, line in enumerate(sentences(_own(said)))
        ]
        _write(digest, _best([*sources_of(digest), *new]))
    return count < len(found)


def _last_seq_read(digest: Digest) -> Coalesce:
    """Of a turn's thread. A condition for each thread would be checked against every turn."""
    read_to, thread = Value(digest.read_to, JSONField()), Cast("thread", TextField())
    seq = Func(read_to, thread, function="jsonb_extract_path_text", output_field=TextField())
    return Coalesce(Cast(seq, IntegerField()), 0)


def _own(turn: TurnText) -> TurnText:
    """An extract has no way to say that a line was pasted."""
    return TurnText(turn.role, own_words(turn.text)) if turn.role == Turn.Role.USER else turn


def _source(turn: Turn, line: str = "", sentence: int = 0, worth: float = 0) -> DigestSource:
    return DigestSource(
        line, turn.thread_id, turn.pk, turn.seq, None, turn.at.timestamp(), sentence, worth
    )


def _best(sources: list[DigestSource]) -> list[DigestSource]:
    """A line's worth is its own, so the result is the same in whatever steps the day is read."""

    def when(source: DigestSource) -> tuple[float, int, int, str]:
        return source.at, source.seq or 0, source.sentence, source.line

    once: dict[object, DigestSource] = {}
    for source in sorted(sources, key=when):
        if source.line and source.worth >= LEAST_WORTH:
            once.setdefault((source.thread, source.line), source)
    taken, ranked = Counter[int | None](), []
    for source in sorted(once.values(), key=lambda source: -source.worth):
        # Each further line of one conversation counts for less, so that all get a word in.
        ranked.append((source.worth / (1 + taken[source.thread] / 3), source))
        taken[source.thread] += 1
    ranked.sort(key=lambda pair: (-pair[0], when(pair[1])))
    return sorted((source for _, source in ranked[:MOST_LINES]), key=when)


def _write(digest: Digest, sources: list[DigestSource]) -> None:
    digest.sources = list(map(asdict, sources))
    digest.text = "\n".join(dict.fromkeys(source.line for source in sources))


def _one_line(text: str) -> str:
    line = " ".join(without_secrets(text[: LONGEST_SENTENCE * 2]).split())
    return f"{line[:LONGEST_SENTENCE]} …" if len(line) > LONGEST_SENTENCE else line
