"""The dialogs that forget one fact or many."""

from dataclasses import dataclass
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents_memory.console.erasure import dialog, posted_reason
from agents_memory.console.forms import ConsoleForm, TextListField
from agents_memory.console.pages import Visit, page
from agents_memory.console.review import SelectionForm
from agents_memory.console.snippets import Piece, marked_snippet
from agents_memory.conversations.secrets import masked_turns
from agents_memory.facts.history import later_versions
from agents_memory.models import Fact, Turn
from agents_memory.privacy.forget import forget_fact, forget_facts, index_turns_of
from agents_memory.privacy.forgetting import Forgetting
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record

MOST_TURNS_LISTED = 100
# Of a longer turn, the dialog shows only words from its start.
SEARCHED_CHARACTERS = 20_000


class ForgetForm(ConsoleForm):
    # The turns that were listed, and those that are still ticked.
    offered = TextListField()
    withhold = TextListField()
    copy = TextListField()

    @property
    def spared(self) -> set[int]:
        unticked = set(self.cleaned["offered"]) - set(self.cleaned["withhold"])
        return {int(each) for each in unticked if each.isdecimal() and len(each) < 19}


@dataclass
class ListedTurn:
    turn: Turn
    snippet: list[Piece]
    is_source: bool
    # Those that go if it is withheld.
    facts: list[Fact]

    @property
    def shows(self) -> tuple[Turn, list[Fact]]:
        return self.turn, self.facts


@page
def forget(visit: Visit, fact_id: UUID) -> HttpResponse:
    visit.require_support()
    if not visit.is_post:
        return _forget_dialog(visit, _forgetting(visit, fact_id))
    form, reason, chosen = ForgetForm(visit.request.POST), posted_reason(visit), []
    if form.cleaned["copy"] and visit.access.facts(visit.agent).filter(pk=fact_id).exists():
        copies = _forgetting(visit, fact_id).copies
        chosen = [each for each in copies if str(each.pk) in form.cleaned["copy"]]
    receipt = forget_fact(
        visit.access, agent=visit.agent, fact_id=str(fact_id), reason=reason, spared=form.spared
    )
    if others := forget_facts(visit.access, chosen, reason=reason, spared=form.spared):
        return redirect(visit.url("receipts", id=[str(each.pk) for each in (receipt, *others)]))
    return redirect(visit.url("receipt", receipt.pk))


def _forgetting(visit: Visit, fact_id: UUID) -> Forgetting:
    fact = one(visit.access.facts(visit.agent), "fact", pk=fact_id)
    index_turns_of(visit.access, fact)
    return Forgetting(visit.access, visit.agent, fact)


def _forget_dialog(visit: Visit, forgetting: Forgetting) -> HttpResponse:
    fact = forgetting.fact
    record(visit.access, Action.READ, "facts", agent=visit.agent, user=fact.user)
    return dialog(
        visit,
        "forget.html",
        tab="facts",
        fact=fact,
        earlier=[version for version in forgetting.versions if version != fact],
        later_count=len(later_versions(fact)),
        turns=_listed_turns(forgetting),
        unlisted_count=max(len(forgetting.turns) - MOST_TURNS_LISTED, 0),
        copies=forgetting.copies,
        core_sections=forgetting.core_sections(),
    )


def _listed_turns(forgetting: Forgetting) -> list[ListedTurn]:
    rows = Turn.objects.filter(pk__in=forgetting.turns).select_related("thread", "agent")
    turns = list(rows.defer("metadata").order_by("at", "thread", "seq")[:MOST_TURNS_LISTED])
    texts = masked_turns({(t.thread_id, t.seq): t.text[:SEARCHED_CHARACTERS] for t in turns})
    stems = forgetting.key_stems
    return [
        ListedTurn(
            turn,
            marked_snippet(text, stems),
            is_source=turn.pk in forgetting.source_turns,
            facts=[fact for fact, source in forgetting.retellings.items() if source == turn.pk],
        )
        for turn, text in zip(turns, texts.values(), strict=True)
    ]


@require_POST
@page
def forget_many(visit: Visit) -> HttpResponse:
    """The dialog, and once that is confirmed, the receipts."""
    visit.require_support()
    form = SelectionForm(visit.request.POST)
    held = visit.access.facts(visit.agent).select_related("agent")
    facts = [one(held, "fact", pk=each) for each in form.cleaned["fact"]]
    forgettings = Forgetting.of_many(visit.access, visit.agent, facts)
    if not form.was_sent("reason"):
        return _forget_many_dialog(visit, facts, forgettings)
    if form.was_sent("copies"):
        facts += {copy for each in forgettings for copy in each.copies} - set(facts)
    receipts = forget_facts(visit.access, facts, reason=posted_reason(visit))
    return redirect(visit.url("receipts", id=[str(each.pk) for each in receipts]))


def _forget_many_dialog(
    visit: Visit, facts: list[Fact], forgettings: list[Forgetting]
) -> HttpResponse:
    return dialog(
        visit,
        "forget_many.html",
        tab="review",
        facts=facts,
        people=len({fact.user for fact in facts}),
        others=len({other for each in forgettings for other in each.leaving} - set(facts)),
        copies=len({copy for each in forgettings for copy in each.copies} - set(facts)),
        turns=len({turn for each in forgettings for turn in each.turns}),
    )
