"""Who holds which role. Nobody changes an operator whose reach is wider than their own."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from agents_memory.common.problems import Conflict, Forbidden, Invalid, Stale
from agents_memory.models import AuditEntry, Grant
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import record
from agents_memory.tenancy.credentials import create_operator, operators_named
from agents_memory.tenancy.sql import global_role

# By integration. None stands for every integration that has no role of its own.
Roles = dict[int | None, str]
_BEYOND_REACH = "has a role where you are not an admin, so ask an admin of all their integrations."


def grants_in(access: Access) -> QuerySet[Grant]:
    reaching = Grant.objects.filter(Q(integration=access.integration) | Q(integration=None))
    return reaching.select_related("operator").order_by("operator__username", "integration")


def is_global_admin(operator: User) -> bool:
    return global_role(operator.pk) == Grant.Role.ADMIN


def roles_of(operator: User) -> Roles:
    return {grant.integration_id: grant.role for grant in operator.grants.all()}


def oversees(own: Roles, theirs: Roles) -> bool:
    """Whether one is an admin wherever the other has any role."""
    places = theirs | own if None in theirs else theirs
    return all(own.get(place, own.get(None)) == Grant.Role.ADMIN for place in places)


@transaction.atomic
def add_operator(access: Access, by: User, *, name: str, password: str | None, role: str) -> None:
    """One who exists already gains the role here, and keeps their password."""
    _check_role(role)
    _lock_roles()
    known = next(iter(operators_named(User.normalize_username(name))), None)
    if known is None:
        create_operator(
            name=name, password=password, role=role, integration=access.integration.name
        )
    elif password:
        raise Conflict(
            "is taken. To give that operator a role here, leave the password empty.", field="name"
        )
    elif known == by or known.grants.filter(integration=access.integration).exists():
        raise Conflict("has a role here already.", field="name")
    elif not oversees(roles_of(by), roles_of(known)):
        # A role here would override one that holds everywhere. And whoever made that account
        # chose its password, and would gain this role with it.
        raise Conflict(_BEYOND_REACH, field="name")
    else:
        Grant.objects.create(operator=known, integration=access.integration, role=role)
    record(access, AuditEntry.Action.CHANGE, f"role of {name}: {role}")


def grant_to_change(access: Access, by: User, grant_id: str) -> Grant:
    """Nobody changes their own, so an admin is always left."""
    grant = one(grants_in(access), "operator", pk=grant_id)
    if grant.operator == by:
        raise Forbidden("Ask another admin to change your own account.")
    if not oversees(roles_of(by), roles_of(grant.operator)):
        raise Forbidden(f"{grant.operator.username} {_BEYOND_REACH}")
    return grant


@transaction.atomic
def change_role(
    access: Access, by: User, *, grant_id: str, role: str | None, seen: str | None = None
) -> None:
    """None removes it. `seen` is the role that it had when the admin last looked."""
    _lock_roles()
    grant = grant_to_change(access, by, grant_id)
    name = grant.operator.username
    if seen and grant.role not in (seen, role):
        raise Stale(f"Somebody else has changed the role of {name} from {seen} to {grant.role}.")
    if role is None:
        grant.delete()
    else:
        _check_role(role)
        Grant.objects.filter(pk=grant.pk).update(role=role)
    record(access, AuditEntry.Action.CHANGE, f"role of {name}: {role or 'none'}")
    if not grant.operator.grants.exists():
        grant.operator.delete()


def _lock_roles() -> None:
    """Two admins must not remove each other."""
    list(Grant.objects.select_for_update().order_by("pk"))


def _check_role(role: str) -> None:
    if role not in Grant.Role.values:
        raise Invalid(f"must be one of {', '.join(Grant.Role.values)}.", field="role")
