"""Saved recall checks: the list, and saving, running and deleting them."""

from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.console.confirmations import confirm
from agents_memory.console.forms import NumberField
from agents_memory.console.pages import Visit, page
from agents_memory.console.recall_test import RecallTestForm
from agents_memory.models import RecallCheck
from agents_memory.recall.checks import checks_of, delete_check, run_checks, save_check
from agents_memory.recall.verdicts import HEADLINES, Cause
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record


class CheckForm(RecallTestForm):
    # Each is a row's id. With neither, all the checks run.
    save = NumberField(max_digits=18)  # the bucket of a Recall test
    delete = NumberField(max_digits=18)


@page
def checks(visit: Visit) -> HttpResponse:
    saved = checks_of(visit.access, visit.agent)
    if visit.is_post:
        visit.require_support()
        form = CheckForm(visit.request.POST)
        if form.cleaned["save"]:
            bucket = one(visit.access.buckets(visit.agent), "bucket", pk=form.cleaned["save"])
            asked = {name: form.cleaned[name] for name in ("query", "expected", "budget")}
            asked |= form.asked_as(bucket) | {"metadata_filter": form.cleaned["metadata"]}
            run_checks(
                visit.access, [save_check(visit.access, agent=visit.agent, bucket=bucket, **asked)]
            )
            confirm(visit.request, "The check is saved.")
        elif form.cleaned["delete"]:
            delete_check(visit.access, one(saved, "check", pk=form.cleaned["delete"]))
            confirm(visit.request, "The check is deleted.")
        else:
            run_checks(visit.access, saved)
            confirm(visit.request, "Every check has run.")
        return redirect(visit.url("checks"))
    record(visit.access, Action.READ, "recall checks", agent=visit.agent)
    failing_first = sorted(saved, key=lambda check: check.cause == Cause.RECALLED)
    return visit.render(
        "quality/checks.html",
        tab="quality",
        section="checks",
        rows=[
            (each, HEADLINES.get(each.cause or ""), _test_url(visit, each))
            for each in failing_first
        ],
        failing=sum(each.cause not in (None, Cause.RECALLED) for each in failing_first),
    )


def _test_url(visit: Visit, check: RecallCheck) -> str:
    asked = {
        "query": check.query,
        "expected": check.expected,
        "budget": check.budget,
        "metadata": check.metadata_filter,
        "as": None if check.bucket.user else check.user,
        "project": check.project,
    }
    given = {name: value for name, value in asked.items() if value}
    return visit.url("facts", check.bucket_id, view="recall", **given)
