"""Daily notes: digests that came from another tool. Nothing here can write them again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from django.utils import timezone

from agents_memory.models import Agent, Bucket, Digest, Fact, Integration, Tombstone
from agents_memory.search.passages import index_digest
from agents_memory.search.words import telling_words, words
from agents_memory.tenancy.hashes import keyed_hash

# The share of a fact's words that a line must have to count as saying it.
SAYS_IT = 0.75


def write_note(agent: Agent, bucket: Bucket, day: date, text: str) -> bool:
    """Without the lines that were forgotten. Returns whether anything changed."""
    lines = text.split("\n")
    hashes = [_line_hash(agent.integration, bucket, line) for line in lines]
    gone = set(Tombstone.objects.filter(subject__in=hashes).values_list("subject", flat=True))
    text = "\n".join(line for line, hashed in zip(lines, hashes, strict=True) if hashed not in gone)
    if bucket.digests.filter(day=day, text=text).exists():
        return False
    fields = {"integration": agent.integration, "agent": agent, "model": "import", "text": text}
    note, _ = Digest.objects.update_or_create(
        fields | {"updated_at": timezone.now()}, bucket=bucket, day=day, is_note=True
    )
    index_digest(note)
    return True


def strike_from_notes(buckets: Sequence[Bucket], facts: Sequence[Fact]) -> list[str]:
    """Removes the lines that say these facts. Returns their hashes, for tombstones."""
    said = [{word.stem for word in telling_words(fact.text[:1000])} for fact in facts]
    holding = defaultdict(list)
    for index, stems in enumerate(said):
        for stem in stems:
            holding[stem].append(index)
    struck = []
    for note in Digest.objects.filter(bucket__in=buckets, is_note=True):
        kept = []
        for line in note.text.split("\n"):
            stems = {word.stem for word in words(line)}
            shared = Counter(index for stem in stems for index in holding.get(stem, ()))
            if any(count >= SAYS_IT * len(said[index]) for index, count in shared.items()):
                struck.append(_line_hash(note.integration, note.bucket, line))
            else:
                kept.append(line)
        if (text := "\n".join(kept)) != note.text:
            note.text = text
            note.save(update_fields=["text"])
            index_digest(note)
    return struck


def _line_hash(integration: Integration, bucket: Bucket, line: str) -> str:
    return keyed_hash(integration, "note", bucket.user or "", line.strip())
