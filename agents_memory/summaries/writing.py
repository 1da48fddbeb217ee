"""The worker's side of summaries and digests.

Each is written with no lock held, since an LLM is slow, and stored only if nothing changed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents_memory.common.models_in_use import LOCAL, language_model
from agents_memory.jobs.batch import Batch
from agents_memory.jobs.enqueue import digest_delay, enqueue_reviews
from agents_memory.models import Bucket, Digest, SummaryJob, Thread
from agents_memory.search.passages import index_digest, index_summary
from agents_memory.summaries.context import latest_summary
from agents_memory.summaries.digests import digest_facts, digest_turns
from agents_memory.summaries.folding import fold, fold_point
from agents_memory.summaries.summarisers.extractive import ExtractiveSummariser
from agents_memory.summaries.summarisers.interface import Summariser


def write_summaries(batch: Batch[SummaryJob]) -> None:
    for job in batch.jobs.select_related("agent", "thread", "bucket"):
        with batch.attempting(job.pk):
            batch.renew_lease(job.pk)
            llm = _llm_summariser(partial(batch.renew_lease, job.pk))
            if job.thread:
                _write_fold(batch, job, job.thread, llm or ExtractiveSummariser())
            elif job.bucket:
                # A shared bucket's digest only lists its facts.
                _write_digest(batch, job, job.bucket, llm if job.bucket.is_private else None)


def _llm_summariser(renew_lease: Callable[[], None]) -> Summariser | None:
    if not settings.MEMORY_LLM_URL:
        return None
    # Imported here because only workers need it, and it is heavy.
    from agents_memory.common.llm import configured_llm
    from agents_memory.summaries.summarisers.llm import LlmSummariser

    return LlmSummariser(configured_llm(), renew_lease)


def _write_fold(
    batch: Batch[SummaryJob], job: SummaryJob, thread: Thread, summariser: Summariser
) -> None:
    earlier = latest_summary(thread)
    folded_to = earlier.last_seq if earlier else 0
    target = 0
    if not thread.erasure_id:
        target = job.fold_to or fold_point(job.agent, thread, earlier) or 0
    summary = fold(job.agent, thread, earlier, target, summariser) if target > folded_to else None

    with batch.storing(job.pk):
        locked = Thread.objects.select_for_update(no_key=True).filter(pk=thread.pk).first()
        if not (locked and _lock_job(job) and latest_summary(thread) == earlier):
            return
        job.fold_to = None
        if summary and not locked.erasure_id:
            thread.summaries.filter(collection=None).delete()
            summary.model = language_model()
            summary.thread = locked
            summary.save()
            index_summary(summary)
            enqueue_reviews([locked])
            if summary.last_seq < target:
                job.fold_to = target
        _finish(job, has_more=job.fold_to is not None)


def _write_digest(
    batch: Batch[SummaryJob], job: SummaryJob, bucket: Bucket, llm: Summariser | None
) -> None:
    key: dict[str, Any] = {"bucket": bucket, "day": job.day, "is_note": False}
    stored = Digest.objects.filter(**key).first()
    if llm and stored and not job.is_under_way:
        due = stored.updated_at + digest_delay(stored.updates)
        if due > timezone.now():
            SummaryJob.objects.filter(pk=job.pk).update(attempts=0, retry_at=due)
            return

    updated_before = stored.updated_at if stored else None
    digest = stored or Digest(**key, integration_id=job.integration_id)
    text_before = digest.text
    digest.agent = job.agent
    model = language_model() if llm else LOCAL
    if digest.model != model:  # one kind cannot carry on from the other's text
        digest.model = model
        digest.text, digest.sources, digest.read_to = "", [], {}
    has_more = False
    if bucket.is_private:
        has_more = digest_turns(digest, bucket, llm)
    else:
        digest_facts(digest, bucket)

    with batch.storing(job.pk):
        updated = Digest.objects.filter(**key).values_list("updated_at", flat=True)
        if not (_lock_job(job) and updated.first() == updated_before):
            return
        digest.updated_at = timezone.now()
        if not has_more:
            digest.updates += 1
        if digest.text or digest.read_to:
            digest.save()
            if digest.text != text_before:
                index_digest(digest)
        elif stored:
            stored.delete()
        _finish(job, has_more=has_more)


def _lock_job(job: SummaryJob) -> bool:
    """Returns False if an erasure has removed it."""
    return SummaryJob.objects.select_for_update().filter(pk=job.pk).first() is not None


def _finish(job: SummaryJob, *, has_more: bool) -> None:
    """Deletes the job, unless it has more to do or was asked for again meanwhile."""
    row = SummaryJob.objects.filter(pk=job.pk)
    if not has_more:
        deleted, _ = row.filter(version=job.version).delete()
        if deleted:
            return
    is_due_now = has_more or job.thread_id is not None
    row.update(
        attempts=0,
        retry_at=None if is_due_now else timezone.now() + digest_delay(),
        error=None,
        fold_to=job.fold_to,
        is_under_way=has_more,
    )
