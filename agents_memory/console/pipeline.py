from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.console.pages import Visit, page
from agents_memory.paging import page_of


@page
def pipeline(visit: Visit) -> HttpResponse:
    if visit.request.method == "POST":
        visit.require(visit.may_configure, "admin")
        visit.pipeline.retry_failures()
        return redirect("pipeline", visit.integration)
    failures = visit.pipeline.failures.select_related(
        "passage__agent", "passage__turn", "passage__fact"
    )
    failures = failures.defer("passage__turn__text", "passage__fact__text")
    return visit.render(
        "pipeline.html", failures=page_of(failures, order=["-pk"], cursor=visit.text("cursor"))
    )


@page
def pipeline_state(visit: Visit) -> HttpResponse:
    return visit.render("pipeline_state.html", pipeline=visit.pipeline)
