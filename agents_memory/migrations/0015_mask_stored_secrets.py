"""Marks the secrets in stored turns and facts, and masks them in what was made from those."""

from itertools import groupby
from typing import Any

from django.db import migrations

from agents_memory.common.secrets import SecretFinder, find_secrets, with_repeats, without_secrets
from agents_memory.common.spans import Span

TURNS_AT_ONCE = 500


def mask_stored_secrets(apps: Any, _editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("agents_memory", model).objects

    turns = rows("Turn").order_by("thread", "seq").values_list("thread", "seq", "pk", "text")
    for thread, own in groupby(turns.iterator(TURNS_AT_ONCE), key=lambda turn: turn[0]):
        texts: dict[int, str] = {}
        finder, values = SecretFinder(texts), set()
        for _, seq, pk, text in own:
            texts[seq] = text
            texts.pop(seq - 10, None)
            if secrets := finder.secrets_in(seq):
                _mark(rows("Passage").filter(turn=pk), secrets)
                values |= {text[start:stop] for start, stop in secrets}
        if values:
            _mask_derived(rows, thread, values)
    for pk, text in rows("Fact").values_list("pk", "text").iterator(TURNS_AT_ONCE):
        if secrets := find_secrets(text):
            _mark(rows("Passage").filter(fact=pk), secrets)


def _mark(passages: Any, secrets: list[Span]) -> None:
    for passage in passages.defer("terms"):
        if own := [(a, b) for a, b in secrets if a < passage.stop and b > passage.start]:
            passages.filter(pk=passage.pk).update(secrets=own)


def _mask_derived(rows: Any, thread_id: int, values: set[str]) -> None:
    def blotted(text: str) -> str:
        """Of the same length, so that its passages' offsets still hold."""
        for start, stop in with_repeats(text, [], values):
            text = text[:start] + "•" * (stop - start) + text[stop:]
        return text

    thread = rows("Thread").get(pk=thread_id)
    # An opening may end in the middle of a secret.
    opening = blotted(without_secrets(thread.opening))
    for value in values:
        starts = (value[:length] + "…" for length in range(len(value), 0, -1))
        opening = next((opening[: -len(x)] + "…" for x in starts if opening.endswith(x)), opening)
    rows("Thread").filter(pk=thread_id).update(
        opening=opening, title=thread.title and blotted(thread.title)
    )
    for summary in rows("Summary").filter(thread=thread_id):
        summary.text, summary.passes = blotted(summary.text), list(map(blotted, summary.passes))
        summary.save()
    buckets = rows("Turn").filter(thread=thread_id).values("bucket")
    for digest in rows("Digest").filter(bucket__in=buckets, is_note=False):
        digest.text = blotted(digest.text)
        digest.sources = [each | {"line": blotted(each["line"])} for each in digest.sources]
        digest.save()
    said = rows("Fact").filter(sources__thread=thread_id).values_list("pk", "text")
    for pk, text in said:
        if secrets := with_repeats(text, [], values):
            _mark(rows("Passage").filter(fact=pk), secrets)


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0014_secrets_and_approvals")]

    operations = [migrations.RunPython(mask_stored_secrets, migrations.RunPython.noop)]
