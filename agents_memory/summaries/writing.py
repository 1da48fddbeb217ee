"""The worker's side of summaries and digests."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents_memory.jobs.enqueue import queue_reviews
from agents_memory.jobs.runner import Batch, LanguageQueue
from agents_memory.models import Agent, Bucket, Digest, SummaryJob, Thread
from agents_memory.search.passages import index_digest, index_summary
from agents_memory.summaries.context import latest_summary
from agents_memory.summaries.digests import digest_facts, digest_turns
from agents_memory.summaries.folding import fold, fold_point
from agents_memory.summaries.invalidation import QUEUE, digest_delay
from agents_memory.summaries.summarisers.extractive import ExtractiveSummariser
from agents_memory.summaries.summarisers.interface import Summariser


class SummaryQueue(LanguageQueue[SummaryJob]):
    name = QUEUE
    table = SummaryJob
    local_batch_rows = 16

    def undone(self) -> QuerySet[SummaryJob]:
        folds = Q(thread__isnull=False, agent__strategy__in=Agent.SUMMARISING)
        return SummaryJob.objects.filter(folds | Q(thread=None, agent__long_term=True))

    def in_order(self, due: QuerySet[SummaryJob]) -> list[QuerySet[SummaryJob]]:
        # A fold's time is now and a digest's is its day, so live conversations come first.
        return [due.order_by("-at", "-id")]

    def processor(self) -> Callable[[Batch], None]:
        return self._work_through

    def _work_through(self, batch: Batch) -> None:
        for job in SummaryJob.objects.filter(pk__in=batch).select_related(
            "agent", "thread", "bucket"
        ):
            with self.attempting(job.pk, batch[job.pk]):
                self.renew_lease(job.pk)
                (self._fold if job.thread else self._digest)(job)

    def _llm(self, job: SummaryJob) -> Summariser | None:
        if not settings.MEMORY_LLM_URL:
            return None
        # Imported here because only workers need it, and it is heavy.
        from agents_memory.common.llm import configured_llm
        from agents_memory.summaries.summarisers.llm import LlmSummariser

        return LlmSummariser(configured_llm(), partial(self.renew_lease, job.pk))

    def _fold(self, job: SummaryJob) -> None:
        thread = cast(Thread, job.thread)
        earlier, summary = latest_summary(thread), None
        point = None if thread.erasure_id else job.fold_to or fold_point(job.agent, thread, earlier)
        if point and point > (earlier.last_seq if earlier else 0):
            summary = fold(
                job.agent, thread, earlier, point, self._llm(job) or ExtractiveSummariser()
            )
        with transaction.atomic():
            locked = Thread.objects.select_for_update(no_key=True).filter(pk=thread.pk).first()
            if not (locked and self._still_ours(job) and latest_summary(thread) == earlier):
                return
            summary = None if locked.erasure_id else summary
            if summary:
                thread.summaries.filter(collection=None).delete()
                summary.model, summary.thread = self.model, locked
                summary.save()
                index_summary(summary)
                queue_reviews([locked])
            job.fold_to = point if summary and point and summary.last_seq < point else None
            self._finish(job, has_more=bool(job.fold_to))

    def _digest(self, job: SummaryJob) -> None:
        bucket = cast(Bucket, job.bucket)
        key: dict[str, Any] = {"bucket": bucket, "day": job.day, "is_note": False}
        digest = Digest.objects.filter(**key).first() or Digest(
            **key, integration_id=job.integration_id
        )
        digest.agent, read_at, has_more = job.agent, digest.pk and digest.updated_at, False
        before, llm = digest.text, self._llm(job) if bucket.is_private else None
        model = self.model if llm else "local"
        if llm and read_at and not job.is_under_way:
            due = digest.updated_at + digest_delay(digest.updates)
            if due > timezone.now():
                SummaryJob.objects.filter(pk=job.pk).update(attempts=0, retry_at=due)
                return
        if digest.model != model:  # one kind cannot carry on from the other's text
            digest.text, digest.sources, digest.read_to, digest.model = "", [], {}, model
        if bucket.is_private:
            has_more = digest_turns(digest, bucket, llm)
        else:
            digest_facts(digest, bucket)
        with transaction.atomic():
            stored = Digest.objects.filter(**key).values_list("updated_at", flat=True)
            if not (self._still_ours(job) and stored.first() == read_at):
                return
            digest.updates, digest.updated_at = digest.updates + (not has_more), timezone.now()
            if digest.text or digest.read_to:
                digest.save()
                if digest.text != before:
                    index_digest(digest)
            elif digest.pk:
                digest.delete()
            self._finish(job, has_more=has_more)

    def _still_ours(self, job: SummaryJob) -> bool:
        return SummaryJob.objects.select_for_update().filter(pk=job.pk).first() is not None

    def _finish(self, job: SummaryJob, *, has_more: bool) -> None:
        row = SummaryJob.objects.filter(pk=job.pk)
        if has_more or not row.filter(version=job.version).delete()[0]:
            wait = None if has_more or job.thread else timezone.now() + digest_delay()
            row.update(
                attempts=0, retry_at=wait, error=None, fold_to=job.fold_to, is_under_way=has_more
            )


SUMMARY = SummaryQueue()
