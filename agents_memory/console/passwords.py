"""Changing a password, and choosing one at a reset link. Either ends the other sessions."""

from typing import Any

from axes.utils import reset as lift_locks
from django.contrib.auth.views import PasswordChangeView, PasswordResetConfirmView
from django.http import HttpResponse
from django.urls import reverse_lazy

from agents_memory.console.confirmations import confirm
from agents_memory.console.errors import error_page
from agents_memory.console.lockout import locked_name
from agents_memory.console.oidc import BACKEND
from agents_memory.tenancy.passwords import record_for_account, reset_tokens


class ChangePassword(PasswordChangeView):
    template_name = "password.html"
    extra_context = {"heading": "Change your password"}
    success_url = reverse_lazy("home")

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        record_for_account(form.user, "own password", actor=form.user.username)
        confirm(self.request, "Your password is changed.")
        return response


class ResetPassword(PasswordResetConfirmView):
    template_name = "password.html"
    extra_context = {"heading": "Choose a new password"}
    success_url = reverse_lazy("home")
    token_generator = reset_tokens
    post_reset_login = True
    post_reset_login_backend = BACKEND

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        name = form.user.username
        record_for_account(form.user, "own password, by a reset link", actor=name)
        lift_locks(username=locked_name(self.request, {"username": name}))
        confirm(self.request, "Your password is changed.")
        return response

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if not self.validlink:
            detail = "This link has been used or has expired. Ask an admin for a new one."
            return error_page(self.request, 404, detail)
        return super().render_to_response(context, **options)
