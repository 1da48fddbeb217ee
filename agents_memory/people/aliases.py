"""Links two ids of one person, and undoes that. Nothing that was stored is rewritten."""

from datetime import datetime
from typing import Any

from django.db import transaction

from agents_memory.common import limits
from agents_memory.common.problems import Conflict, Invalid, TooLarge
from agents_memory.jobs.enqueue import enqueue_comparisons
from agents_memory.models import Alias, AuditEntry, Bucket, Statement, StatementLink
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.tombstones import lock_aliases, refuse_if_just_erased

# Of an alias's statements, so many of the latest are compared with the person's others.
MOST_COMPARED = 1000
_UNLINKED = "unlinked ids"


@transaction.atomic
def link_alias(access: Access, *, user: Any, alias: Any) -> Alias:
    """Linking again changes nothing."""
    access.aliases()  # refuses a key that may not
    user, alias = _clean_id(user, "user"), _clean_id(alias, "alias")
    if user == alias:
        raise Invalid("must differ from `user`.", field="alias")
    integration = access.integration
    lock_aliases(integration, to_change=True)
    access.known_people.clear()
    links = Alias.objects.filter(integration=integration)
    theirs, aliases = access.ids_of(user), access.ids_of(alias)
    if alias in theirs:
        return links.filter(alias=alias).first() or links.get(alias=user)
    # Two people who used one browser must not become one.
    if links.filter(alias=alias).exists():
        raise Conflict("is linked to another person. Undo that link first.", field="alias")
    if len(theirs) + len(aliases) > limits.ALIASES_OF_PERSON + 1:
        raise TooLarge(f"a person may have {limits.ALIASES_OF_PERSON} at most.", field="alias")
    for each in (user, alias):
        refuse_if_just_erased(integration, agent=access.agent_pin or hashes.EVERY_AGENT, user=each)

    main_id = links.filter(alias=user).values_list("main_id", flat=True).first() or user
    links.filter(main_id=alias).update(main_id=main_id)
    link = Alias.objects.create(
        integration=integration,
        alias=alias,
        user=user,
        main_id=main_id,
        agent=access.agent_pin,
        project=access.project_pin,
    )
    _compare_across_ids(access, aliases, theirs)
    _finish(access, link, "linked ids")
    return link


@transaction.atomic
def unlink_alias(access: Access, *, alias: Any) -> None:
    """Each id keeps the threads that it began, whole, with their facts."""
    lock_aliases(access.integration, to_change=True)
    link = one(access.aliases(), "alias", alias=_clean_id(alias, "alias"))
    link.delete()
    others = Alias.objects.filter(integration=access.integration, main_id=link.main_id)
    parents = dict(others.values_list("alias", "user"))
    leaving = [link.alias]
    for each in leaving:
        leaving += [alias for alias, user in parents.items() if user == each]
    others.filter(alias__in=leaving).update(main_id=link.alias)

    staying = [each for each in (link.main_id, *parents) if each not in leaving]
    for ours, theirs in [(leaving, staying), (staying, leaving)]:
        said = Statement.objects.filter(bucket__in=_buckets(access, ours))
        for end, other in [("later", "earlier"), ("earlier", "later")]:
            across = {f"{end}__in": said, f"{other}__user__in": theirs}
            StatementLink.objects.filter(**across).exclude(**{f"{other}__in": said}).delete()
    _finish(access, link, _UNLINKED)


def was_unlinked(access: Access, user: str, alias: str, *, since: datetime) -> bool:
    """By the audit log, so that an old archive does not join two people again."""
    undone = AuditEntry.objects.filter(
        integration=access.integration, what=_UNLINKED, at__gte=since
    )
    hashed = [hashes.user_hash(access.integration, each) for each in (user, alias)]
    return all(undone.filter(user_hash=each).exists() for each in hashed)


def _compare_across_ids(access: Access, ids: list[str], other_ids: list[str]) -> None:
    """So that recall can tell which fact under one id is outdated by one under another."""
    if Statement.objects.filter(bucket__in=_buckets(access, other_ids)).exists():
        said = Statement.objects.filter(bucket__in=_buckets(access, ids), agent__long_term=True)
        enqueue_comparisons(list(said.reverse().only("integration", "at")[:MOST_COMPARED]))


def _buckets(access: Access, ids: list[str]) -> list[int]:
    hashed = [hashes.user_hash(access.integration, each) for each in ids]
    return list(Bucket.objects.filter(user_hash__in=hashed).values_list("pk", flat=True))


def _clean_id(value: Any, field: str) -> str:
    return limits.clean_identifier(value, field, limits.USER_ROUTES)


def _finish(access: Access, link: Alias, what: str) -> None:
    access.known_people.clear()
    for user in (link.user, link.alias):
        record(access, Action.CHANGE, what, agent=access.agent_pin, user=user)
