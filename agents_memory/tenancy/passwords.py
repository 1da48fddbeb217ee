"""One-time links that set a forgotten password, and the audit log's record of passwords."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from agents_memory.common.problems import Conflict
from agents_memory.tenancy.access import Access, operator_accesses
from agents_memory.tenancy.audit import Action, record


class ResetTokens(PasswordResetTokenGenerator):
    """Django's tokens end with a new password or a sign-in. These end with a new role too."""

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Whoever made the link must not gain a role that the account is given afterwards.
        roles = list(user.grants.order_by("pk").values_list("integration", "role"))
        return f"{super()._make_hash_value(user, timestamp)}{roles}"


reset_tokens = ResetTokens()


def reset_path(operator: User, *, actor: str) -> str:
    if not operator.has_usable_password():
        raise Conflict(f"{operator.username} uses single sign-on, and has no password here.")
    record_for_account(operator, f"reset link for {operator.username}", actor=actor)
    account = urlsafe_base64_encode(str(operator.pk).encode())
    return reverse("reset-password", args=[account, reset_tokens.make_token(operator)])


def reset_link_hours() -> int:
    return settings.PASSWORD_RESET_TIMEOUT // 3600


def record_for_account(operator: User, what: str, *, actor: str) -> None:
    """In each integration that the account reaches."""
    for access in operator_accesses(operator):
        record(Access(access.integration, actor=actor), Action.CHANGE, what)
