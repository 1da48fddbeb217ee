"""Who holds which role. An admin of one integration cannot touch a role that reaches beyond it."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from agents_memory.common import limits
from agents_memory.common.problems import Conflict, Forbidden, Invalid
from agents_memory.models import AuditEntry, Grant
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import record
from agents_memory.tenancy.credentials import create_operator


def grants_in(access: Access) -> QuerySet[Grant]:
    reaching = Grant.objects.filter(Q(integration=access.integration) | Q(integration=None))
    return reaching.select_related("operator").order_by("operator__username", "integration")


def is_global_admin(operator: User) -> bool:
    return operator.grants.filter(integration=None, role=Grant.Role.ADMIN).exists()


@transaction.atomic
def add_operator(access: Access, by: User, *, name: str, password: str | None, role: str) -> None:
    """One who exists already gains the role here, and keeps their password."""
    _check_role(role)
    known = User.objects.filter(username__iexact=limits.storable(name)).first()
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
    elif known.has_usable_password() and not _oversees(by, known):
        # Whoever made that account chose its password, and would gain this role with it.
        raise Conflict("belongs to an integration in which you are not an admin.", field="name")
    else:
        Grant.objects.create(operator=known, integration=access.integration, role=role)
    record(access, AuditEntry.Action.CHANGE, f"role of {name}: {role}")


@transaction.atomic
def change_role(access: Access, by: User, *, grant_id: str, role: str | None) -> None:
    """None removes it. Nobody changes their own, so an admin is always left."""
    list(Grant.objects.select_for_update().order_by("pk"))  # two admins must not remove each other
    grant = one(grants_in(access), "operator", pk=grant_id)
    if not grants_in(access).filter(operator=by, role=Grant.Role.ADMIN).exists():
        raise Forbidden("You are no longer an admin here.")
    if grant.operator == by:
        raise Forbidden("Ask another admin to change your own role.")
    if grant.integration_id is None and not is_global_admin(by):
        raise Forbidden(
            "That role holds in every integration, so only an admin of all can change it."
        )
    if role is None:
        grant.delete()
    else:
        _check_role(role)
        Grant.objects.filter(pk=grant.pk).update(role=role)
    record(access, AuditEntry.Action.CHANGE, f"role of {grant.operator.username}: {role or 'none'}")
    if not grant.operator.grants.exists():
        grant.operator.delete()


def _oversees(admin: User, operator: User) -> bool:
    theirs = set(admin.grants.filter(role=Grant.Role.ADMIN).values_list("integration", flat=True))
    needed = set(operator.grants.exclude(integration=None).values_list("integration", flat=True))
    return None in theirs or needed <= theirs


def _check_role(role: str) -> None:
    if role not in Grant.Role.values:
        raise Invalid(f"must be one of {', '.join(Grant.Role.values)}.", field="role")
