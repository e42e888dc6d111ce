"""What stands between our URLs and django-allauth's pages."""

from collections.abc import Callable
from typing import Any

from allauth.account import views as allauth
from allauth.account.forms import ResetPasswordKeyForm
from allauth.core import context
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.module_loading import import_string

from pulsvault.accounts import addresses
from pulsvault.accounts.adapter import LOCKED_OUT
from pulsvault.accounts.pages import as_too_many, member_page

View = Callable[..., HttpResponse]


def _call(dotted_name: str, request: HttpRequest) -> HttpResponse:
    """Imports a view at its first use, so that its libraries take no memory where nobody uses it."""
    view: View = import_string(dotted_name)
    return _answer(view, request)


def _answer(view: Callable[..., Any], request: HttpRequest) -> HttpResponse:
    """After too many failures allauth shows the form again with a message, but as a 200."""
    response: HttpResponse = view(request)
    return as_too_many(response, 300) if LOCKED_OUT in request.META else response


def provider_name() -> str:
    return settings.OIDC_NAME if settings.OIDC_ISSUER else ""


def account_page(dotted_name: str) -> View:
    """One of allauth's pages for signed-in users, with the navigation for those who are in a team."""

    def page(request: HttpRequest) -> HttpResponse:
        return _call(dotted_name, request)

    def page_for_anyone(request: HttpRequest) -> HttpResponse:
        is_in_no_team = request.user.is_authenticated and not request.user.memberships.exists()
        return page(request) if is_in_no_team else member_page(page)(request)

    return page_for_anyone


def login(request: HttpRequest) -> Any:
    return _answer(allauth.LoginView.as_view(extra_context={"provider_name": provider_name()}), request)


def second_factor(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and "code" not in request.POST:
        return redirect("mfa_authenticate")  # allauth would take it for a security key's answer
    return _call("allauth.mfa.base.views.authenticate", request)


def oidc(request: HttpRequest, step: str) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    return _call(f"pulsvault.accounts.oidc.{step}", request)


def reset_password(request: HttpRequest) -> Any:
    if not settings.EMAIL_HOST:
        return render(request, "account/password_reset_without_email.html")
    return allauth.password_reset(request)


class NewPasswordForm(ResetPasswordKeyForm):
    """The end of a reset. Its link was mailed, so it proves the address."""

    def save(self) -> None:
        super().save()
        if addresses.prove(self.user):
            messages.warning(context.request, "Your address is now confirmed. Any earlier API tokens are revoked.")


def too_many_requests(request: HttpRequest) -> HttpResponse:
    """allauth does not say which limit it was, so this names the longest wait that the page can have."""
    is_reset = request.resolver_match and request.resolver_match.url_name == "account_reset_password"
    return as_too_many(render(request, "account/too_many_requests.html"), 3600 if is_reset else 60)
