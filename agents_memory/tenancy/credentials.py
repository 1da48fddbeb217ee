"""API keys and operators' accounts."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Conflict, Invalid, NotFound, Unauthenticated
from agents_memory.models import ApiKey, Grant, Integration
from agents_memory.tenancy import sql
from agents_memory.tenancy.access import COMMAND_LINE, Access, key_access
from agents_memory.tenancy.audit import Action, record

PREFIX_LENGTH = 13
LAST_USE_PRECISION = timedelta(minutes=1)
SETUP_LINK_SECONDS = 24 * 3600
_SETUP_SALT = "first admin"
_FIRST_ADMIN_LOCK = 0x61646D696E


def ensure_integration(name: str) -> Integration:
    return Integration.objects.get_or_create(name=limits.clean_integration_name(name))[0]


@transaction.atomic
def create_key(
    *,
    integration: str,
    scopes: Iterable[str],
    name: str | None = None,
    agent: str | None = None,
    user: str | None = None,
    project: str | None = None,
    actor: str = COMMAND_LINE,
) -> str:
    """Returns the key. Only its hash is kept, so this is the one time that it is known."""
    wanted = set(scopes)
    if not wanted or wanted - set(ApiKey.Scope):
        raise Invalid(f"must be one or more of {', '.join(ApiKey.Scope)}.", field="scopes")
    key = f"mc_{secrets.token_hex(24)}"
    made = ApiKey.objects.create(
        integration=ensure_integration(integration),
        prefix=key[:PREFIX_LENGTH],
        name=limits.optional_identifier((name or "").strip() or None, "name"),
        digest=_digest(key),
        scopes=[scope for scope in ApiKey.Scope if scope in wanted],
        agent=None if agent is None else limits.clean_agent_name(agent),
        user=limits.optional_user(user),
        project=limits.optional_identifier(project, "project"),
    )
    record(Access(made.integration, actor=actor), Action.CHANGE, f"created key {made.prefix}")
    return key


def access_by_key(key: str, *, agent: str = "", thread: str = "") -> Access:
    """Reads the agent and the thread that the request names as well, which saves two queries."""
    found = sql.find_key(_digest(key), agent=limits.storable(agent), thread=limits.storable(thread))
    if found is None:
        raise Unauthenticated("This key is not known.")
    if found.key.revoked_at:
        raise Unauthenticated("This key has been revoked.")
    _note_use(found.key)
    access = key_access(found.key)
    if found.agent and found.key.agent in (None, agent):
        access.known_agents[agent] = found.agent
        if found.thread:
            access.named_threads[agent, found.thread.thread.key] = found.thread
    return access


def _note_use(key: ApiKey) -> None:
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at >= LAST_USE_PRECISION:
        # Of several requests at once, only the first still finds the time that it read.
        ApiKey.objects.filter(pk=key.pk, last_used_at=key.last_used_at).update(last_used_at=now)


@transaction.atomic
def revoke_key(key_or_prefix: str, *, actor: str = COMMAND_LINE) -> None:
    keys = ApiKey.objects.filter(prefix=key_or_prefix[:PREFIX_LENGTH])
    if not keys.exists():
        raise NotFound("No key starts like that. `listkeys` shows their prefixes.")
    for key in keys.filter(revoked_at=None):
        record(Access(key.integration, actor=actor), Action.CHANGE, f"revoked key {key.prefix}")
    keys.filter(revoked_at=None).update(revoked_at=timezone.now())


def _digest(key: str) -> str:
    # Keys are long and random, so a slow password hash would add cost and no safety.
    return hashlib.sha256(key.encode()).hexdigest()


@transaction.atomic
def create_operator(
    *, name: str, password: str | None, role: str, integration: str | None = None
) -> User:
    """One with no password signs in through the OIDC provider."""
    if password is None and not settings.MEMORY_OIDC_ISSUER:
        raise Invalid("is needed for a new operator.", field="password")
    operator = User(username=User.normalize_username(name))
    if operators_named(operator.username):
        raise Conflict("an operator with this name exists already.", field="name")
    operator.set_password(password)
    try:
        operator.full_clean()
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="name") from None
    try:
        if password is not None:
            validate_password(password, operator)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from None
    operator.save()
    reach = None if integration is None else ensure_integration(integration)
    Grant.objects.create(operator=operator, role=role, integration=reach)
    return operator


def operators_named(name: str) -> list[User]:
    """In any letter case. The one with exactly this name comes first."""
    # Not in SQL, where case depends on the database's locale. Both ways are compared, since either
    # alone takes some other letters for ASCII ones, such as the dotless i and the Kelvin sign.
    cases = (name.lower(), name.upper())
    names = User.objects.values_list("username", flat=True)
    alike = [each for each in names if (each.lower(), each.upper()) == cases]
    return sorted(User.objects.filter(username__in=alike), key=lambda each: each.username != name)


def has_admin() -> bool:
    return Grant.objects.filter(role=Grant.Role.ADMIN).exists()


def setup_token() -> str:
    return signing.dumps(secrets.token_hex(4), salt=_SETUP_SALT)


def check_setup_token(token: str) -> None:
    """A token is spent as soon as there is an admin."""
    if has_admin():
        raise NotFound("This link has been used: there is an admin already. Sign in instead.")
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=SETUP_LINK_SECONDS)
    except signing.BadSignature:
        raise NotFound(
            "This link is incomplete or has expired. Start Memory Console again for a new one."
        ) from None


@transaction.atomic
def create_first_admin(*, token: str, name: str, password: str) -> User:
    sql.advisory_lock(_FIRST_ADMIN_LOCK, is_exclusive=True)  # two tabs, one admin
    check_setup_token(token)
    return create_operator(name=name, password=password, role=Grant.Role.ADMIN)
