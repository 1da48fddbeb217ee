"""A person's page, across all of the integration's agents and all of their ids."""

from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.problems import NotFound, Problem
from agents_memory.console.confirmations import confirm
from agents_memory.console.forms import ConsoleForm, TextField
from agents_memory.console.pages import Visit, page
from agents_memory.facts.across_buckets import outdated_in_recall
from agents_memory.inspection.troubles import ANY
from agents_memory.models import Agent, Bucket, Fact, Thread
from agents_memory.models.facts import BucketQuerySet
from agents_memory.people.aliases import link_alias, unlink_alias
from agents_memory.people.overview import PersonOverview
from agents_memory.privacy.held_data import HeldData
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.hashes import user_hash

THREADS, FACTS, ERASURES = 10, 25, 10


class FindPersonForm(ConsoleForm):
    id = TextField(strip=False)


class AliasForm(ConsoleForm):
    link = TextField()
    unlink = TextField(strip=False)


@page
def find_person(visit: Visit) -> HttpResponse:
    """For links that know an id. It stays out of the browser's history, which keeps the target."""
    user = FindPersonForm(visit.request.GET).cleaned["id"]
    for each in visit.access.ids_of(user):
        hashed = user_hash(visit.access.integration, each)
        if bucket := _people(visit).filter(user_hash=hashed).order_by("pk").first():
            return redirect("person-page", visit.integration, bucket.pk)
    if not HeldData.of_person(visit.access, user, None).is_empty():
        raise NotFound(
            "This person has no conversation or fact, only logged recalls, links or keys. "
            "Erase those with DELETE /api/v1/users/{user}."
        )
    raise NotFound("Nothing is held on this person. They may have been erased.")


@page
def person_page(visit: Visit, bucket_id: int) -> HttpResponse:
    bucket = one(_people(visit).select_related("agent"), "person", pk=bucket_id)
    user, form, error = bucket.user or "", AliasForm(visit.request.POST), None
    if visit.is_post:
        visit.require_support()
        try:
            if form.was_sent("unlink"):
                unlink_alias(visit.access, alias=form.cleaned["unlink"])
                confirm(visit.request, "The link is undone.")
            else:
                link_alias(visit.access, user=user, alias=form.cleaned["link"])
                confirm(visit.request, "The ids are linked.")
            return redirect(visit.request.path)
        except Problem as problem:
            error = str(problem)

    person = PersonOverview(visit.access, user)
    record(visit.access, Action.READ, "person", user=user)
    threads = person.threads.select_related("agent").order_by(*Thread.LATEST_FIRST)
    troubled = list(threads.filter(person.troubles.condition(ANY))[:THREADS])
    others = list(threads.exclude(pk__in=[each.pk for each in troubled])[:THREADS])
    person.troubles.mark(troubled + others)
    facts = person.facts.select_related("agent").order_by(*Fact.LATEST_FIRST)
    return visit.render(
        "person_page.html",
        person=person,
        bucket=bucket,
        form=form,
        error=error,
        troubled=troubled,
        threads=others,
        thread_count=sum(each.threads for each in person.agents) - len(troubled),
        facts=facts[:FACTS],
        fact_count=sum(each.facts for each in person.agents),
        outdated=_outdated_facts(person),
        erasures=person.erasures[:ERASURES],
    )


def _people(visit: Visit) -> BucketQuerySet:
    return Bucket.objects.filter(integration=visit.access.integration, scope=Agent.Scope.PERSON)


def _outdated_facts(person: PersonOverview) -> set[object]:
    agents = (each.agent for each in person.agents)
    return {fact for agent in agents for fact in outdated_in_recall(agent, person.ids)}
