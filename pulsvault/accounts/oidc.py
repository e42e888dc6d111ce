"""OpenID Connect. The provider proves an address; only an account or an invitation for it lets someone in."""

import logging
import re
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView, OAuth2LoginView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from pulsvault.accounts import addresses, invitations
from pulsvault.accounts.models import User
from pulsvault.db import writing
from pulsvault.links import public_link

logger = logging.getLogger(__name__)
PROVIDER_ID = "oidc"


def _turn_away(request: HttpRequest, reason: str) -> HttpResponse:
    messages.error(request, reason)
    return redirect("account_login")


def _reason(cause: object) -> str:
    """allauth quotes the token endpoint's whole answer, which can hold tokens. Its error code is enough."""
    said, quotes_answer, answer = str(cause).partition("access token: ")
    return f"{type(cause).__name__}: {said}{quotes_answer}" + "".join(re.findall(r'"error": ?"([a-z_]+)"', answer))


def _failed(request: HttpRequest, cause: object) -> HttpResponse:
    if cause:
        logger.warning("Signing in through %s failed: %.300r", settings.OIDC_ISSUER, _reason(cause))
    return _turn_away(request, f"Signing in with {settings.OIDC_NAME} did not succeed. Try again.")


class _Client(OpenIDConnectOAuth2Adapter):
    @property
    def openid_config(self) -> dict[str, Any]:
        config = {"token_endpoint_auth_methods_supported": ["client_secret_basic"], **super().openid_config}
        if str(config["issuer"]).rstrip("/") != settings.OIDC_ISSUER:
            raise OAuth2Error(f"The provider calls itself {config['issuer']}, unlike PULSVAULT_OIDC_ISSUER")
        return config

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return public_link("oidc_callback")

    def complete_login(self, request: HttpRequest, app: SocialApp, token: Any, **kwargs: Any) -> Any:
        self.did_fetch_access_token = False  # or allauth would not check the ID token's signature
        return super().complete_login(request, app, token, **kwargs)


class _Provider(OpenIDConnectProvider):
    oauth2_adapter_class = _Client


def _verified_address(answers: dict[str, Any]) -> str | None:
    id_token, userinfo = answers["id_token"], answers["userinfo"]
    claims = userinfo if "email" in userinfo else id_token
    email = str(claims.get("email", ""))
    is_verified = claims.get("email_verified") in (True, "true") and userinfo["sub"] == id_token["sub"]
    # Some other letters, such as the Kelvin sign, have an ASCII one as their lower case.
    return email.lower() if is_verified and email and email.isascii() else None


def _claim(request: HttpRequest, user: User) -> None:
    with writing():
        if addresses.prove(user):
            user.set_unusable_password()
            user.save(update_fields=["password"])
            messages.warning(
                request,
                "Your address is now confirmed. The password and any API tokens from before that no longer work.",
            )


class Doorkeeper(DefaultSocialAccountAdapter):
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> _Provider:
        app = SocialApp(
            provider=_Provider.id,
            provider_id=PROVIDER_ID,
            name=settings.OIDC_NAME,
            client_id=settings.OIDC_CLIENT_ID,
            secret=settings.OIDC_CLIENT_SECRET,
            settings={"server_url": settings.OIDC_ISSUER, "oauth_pkce_enabled": True, "scope": ["openid", "email"]},
        )
        return _Provider(request, app=app)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if not (email := _verified_address(sociallogin.account.extra_data)):
            reason = f"You cannot sign in with {settings.OIDC_NAME}, because it has not verified your email address."
            raise ImmediateHttpResponse(_turn_away(request, reason))
        if not (user := User.objects.filter(email=email).first() or invitations.accept_for_proved_address(email)):
            reason = f"{email} has no account here. Ask a team's admin for an invitation."
            raise ImmediateHttpResponse(_turn_away(request, reason))
        _claim(request, user)
        # The provider's tokens would otherwise wait in the session while a second factor is asked for.
        sociallogin.user, sociallogin.token = user, None
        sociallogin.state = {"next": sociallogin.state.get("next")}

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: Any = None,
        exception: Any = None,
        extra_context: Any = None,
    ) -> None:
        raise ImmediateHttpResponse(_failed(request, exception))


def _step(view: Any, request: HttpRequest) -> HttpResponse:
    try:
        response: HttpResponse = view.adapter_view(_Client(request, PROVIDER_ID))(request)
    except (OSError, OAuth2Error, KeyError, ValueError) as error:  # it is down, or its answer lacks something
        return _failed(request, error)
    return response


def login(request: HttpRequest) -> HttpResponse:
    return _step(OAuth2LoginView, request)


def callback(request: HttpRequest) -> HttpResponse:
    return _step(OAuth2CallbackView, request)
