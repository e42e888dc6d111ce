from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, enter_team, follow_link_into, member_page
from pulsvault.errors import Conflict, Invalid
from pulsvault.forms import Entry, SchemaForm, confirm_page, fields_of, form_page
from pulsvault.history_paging import page_of_history
from statuspage import announcements
from statuspage.editing import page_of_team
from statuspage.models import Announcement, Stage


def _find(request: PageRequest, pk: int) -> Announcement:
    follow_link_into(request, Announcement.objects.filter(pk=pk).values_list("team", flat=True))
    return get_object_or_404(Announcement.objects.visible_to(request.actor), pk=pk)


def _for_prose(entries: dict[str, Entry]) -> dict[str, Entry]:
    """These are read by customers, so unlike other fields they want capitals and a spelling check."""
    entries["message"].field.widget = forms.Textarea({"rows": 5})
    if "title" in entries:
        entries["title"].field.widget = forms.TextInput()
    return entries


def _audience(request: PageRequest) -> str:
    page = page_of_team(request.actor.team)
    if not page.enabled:
        return "The status page is off, so for now only the team's default route hears this."
    return f"This goes to the public page{', its subscribers' if page.subscriptions else ''} and the default route."


@member_page
def announcement_list(request: PageRequest) -> HttpResponse:
    page = page_of_history(request, *Announcement.objects.visible_to(request.actor).prefetch_related(None).runs())
    return render(request, "statuspage/announcements.html", {"page": page})


@member_page
def new_announcement(request: PageRequest, team_id: int) -> HttpResponse:
    enter_team(request, team_id)
    request.actor.require(Permission.RESPOND)

    def save(form: SchemaForm) -> HttpResponse:
        announcement = announcements.announce(request.actor, form.parsed(announcements.NewAnnouncement))
        return redirect("announcement", announcement.pk)

    entries = _for_prose(fields_of(announcements.NewAnnouncement))
    entries["status"].field.widget = forms.Select(choices=[each for each in Stage.choices if each[0] != Stage.RESOLVED])
    form = SchemaForm(request, entries)
    return form_page(request, form, save, title="Announce an incident", lead=_audience(request), submit="Publish")


@member_page
def announcement_page(request: PageRequest, pk: int) -> HttpResponse:
    announcement = _find(request, pk)

    def save(form: SchemaForm) -> HttpResponse:
        try:
            announcements.add_update(request.actor, announcement, form.parsed(announcements.NewUpdate))
        except Conflict as conflict:  # a colleague was quicker; what was typed stays on the page
            raise Invalid({"status": str(conflict)}) from None
        return redirect("announcement", pk)

    form = SchemaForm(request, _for_prose(fields_of(announcements.NewUpdate, stored=vars(announcement))))
    template = "statuspage/announcement.html"
    return form_page(request, form, save, template, announcement=announcement, audience=_audience(request))


@member_page
def correct_announcement(request: PageRequest, pk: int) -> HttpResponse:
    announcement = _find(request, pk)
    request.actor.require(Permission.RESPOND)

    def save(form: SchemaForm) -> HttpResponse:
        announcements.correct(request.actor, announcement, form.parsed(announcements.Correction))
        return redirect("announcement", pk)

    entries = fields_of(announcements.NewAnnouncement, stored=vars(announcement), without=["status", "message"])
    lead = "The page changes at once. Nobody is told until the next update."
    return form_page(request, SchemaForm(request, entries), save, title="Edit announcement", lead=lead, submit="Save")


@member_page
def delete_announcement(request: PageRequest, pk: int) -> HttpResponse:
    announcement = _find(request, pk)
    request.actor.require(Permission.RESPOND)
    if request.method == "POST":
        announcements.delete(request.actor, announcement)
        messages.success(request, "Deleted.")
        return redirect("announcements")
    warning = "It leaves the status page and the feed. Mail that is sent or queued is not taken back."
    return confirm_page(request, f"Delete “{announcement}”?", warning, "Delete")
