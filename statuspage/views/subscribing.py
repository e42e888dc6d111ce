"""Subscribing and leaving. No session is involved, so there is nothing for a CSRF token to protect.

Mail scanners follow links, so only a POST changes anything.
"""

from allauth.core import ratelimit
from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt

from channels.addresses import likely_mailbox
from pulsvault.accounts.pages import as_too_many
from pulsvault.forms import SchemaForm, fields_of, form_page
from statuspage import subscribers
from statuspage.models import StatusPage
from statuspage.views.public import published


def _say(
    request: HttpRequest, page: StatusPage | None, title: str, text: str, submit: str = "", status: int = 200
) -> HttpResponse:
    context = {"status_page": page, "title": title, "text": text, "submit": submit}
    return render(request, "statuspage/step.html", context, status=status)


@csrf_exempt
def subscribe(request: HttpRequest, slug: str) -> HttpResponse:
    page = published(slug)
    if not page.subscriptions:
        raise Http404

    def save(form: SchemaForm) -> HttpResponse:
        address = form.parsed(subscribers.Subscription).email
        if not ratelimit.consume(request, action="subscribe", key=str(page.pk)):
            return as_too_many(
                _say(request, page, "Too many requests", "Nothing was sent. Try again in an hour."), 3600
            )
        mailbox = subscribers.address_digest(page, likely_mailbox(address))
        # Past an address's own limit the answer stays the same, or it would tell who else has asked.
        if ratelimit.consume(request, action="subscribe_address", key=mailbox):
            subscribers.subscribe(page, address)
        return _say(request, page, "Check your mail", "Updates start once you confirm through the link in our mail.")

    entries = fields_of(subscribers.Subscription)
    entries["email"].field.widget = forms.TextInput(
        {"autocomplete": "email", "inputmode": "email", "autocapitalize": "off"}
    )
    form = SchemaForm(request, entries)
    text = "You get a mail when an incident or maintenance is announced, changes or ends. Each has a link to leave."
    context = {"status_page": page, "title": "Get updates by email", "text": text, "submit": "Subscribe"}
    return form_page(request, form, save, "statuspage/step.html", **context)


@csrf_exempt
def confirm(request: HttpRequest, token: str) -> HttpResponse:
    if not (subscriber := subscribers.invited_by(token)):
        text = "If you have confirmed already, you are subscribed. Otherwise subscribe again on the status page."
        return _say(request, None, "This link has been used or has expired", text, status=404)
    page = subscriber.page
    if request.method != "POST":
        text = f"You will get mail about incidents and maintenance at {page}."
        return _say(request, page, "Confirm your subscription", text, "Confirm")
    subscribers.confirm(subscriber)
    return _say(request, page, "You are subscribed", "Every mail has a link to unsubscribe.")


@csrf_exempt
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    """A mail program's one-click request (RFC 8058) is the same POST as the button's. Repeating it is no error."""
    if not (subscriber := subscribers.subscribed_with(token)):
        text = "This link belongs to no subscription. If mail still comes, use the link in the newest one."
        return _say(request, None, "Nothing to unsubscribe from", text)
    page = subscriber.page if subscriber.page.enabled else None
    if request.method != "POST":
        return _say(request, page, "Unsubscribe?", f"You will get no more mail from {subscriber.page}.", "Unsubscribe")
    subscribers.unsubscribe(subscriber)
    return _say(request, page, "You are unsubscribed", "Your address is erased, and no more mail will be sent.")
