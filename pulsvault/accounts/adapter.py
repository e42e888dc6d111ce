"""How django-allauth behaves here."""

import hashlib
import ipaddress
import threading
import time
from contextlib import suppress
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from pulsvault import encryption
from pulsvault.accounts import mail
from pulsvault.links import public_link

SIGNED_IN_AT = "signed_in_at"
LOCKED_OUT = "pulsvault.locked_out"


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "The email address or the password is not right.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def validation_error(self, code: str, *args: object) -> Any:
        if code in ("too_many_login_attempts", "rate_limited"):
            self.request.META[LOCKED_OUT] = True
        return super().validation_error(code, *args)

    def is_safe_url(self, url: str) -> bool:
        with suppress(ValueError):  # not a URL at all
            return bool(super().is_safe_url(url))
        return False

    def get_client_ip(self, request: HttpRequest) -> str:
        """What the limits per client count by."""
        if not settings.PROXY_COUNT:
            return str(request.META["REMOTE_ADDR"])
        with suppress(IndexError, ValueError):
            hops = request.headers.get("X-Forwarded-For", "").split(",")
            address = ipaddress.ip_address(hops[-settings.PROXY_COUNT].strip())
            if address.is_global:
                return str(address)
        # All that we know is a proxy's address. Counting by that would let one stranger lock everybody out.
        subject = request.POST.get("login") or request.POST.get("email") or request.session.session_key or ""
        return hashlib.sha256(subject.strip().lower().encode()).hexdigest()

    def login(self, request: HttpRequest, user: Any) -> None:
        super().login(request, user)
        request.session[SIGNED_IN_AT] = time.time()

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        age: float = time.time() - self.request.session.get(SIGNED_IN_AT, 0)
        return age > settings.ACCOUNT_REAUTHENTICATION_TIMEOUT

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, Any]]:
        """Someone with neither a password nor a second factor signs in at the identity provider again."""
        provider = {"id": "oidc", "description": settings.OIDC_NAME, "url": reverse("oidc_login")}
        return super().get_reauthentication_methods(user) or [provider]

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("mfa_index")

    def get_reset_password_from_key_url(self, key: str) -> str:
        return public_link("account_reset_password_from_key", *key.split("-", 1))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        # On a thread, or the time that the answer takes would tell who has an account.
        threading.Thread(target=mail.send, args=[self.render_mail(template_prefix, email, context)]).start()


class SecondFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)
