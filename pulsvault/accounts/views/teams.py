"""Switching, leaving and setting up a team."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from pulsvault.accounts import members, teams
from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, enter_team, member_page
from pulsvault.forms import SchemaForm, confirm_page, fields_of, form_page
from pulsvault.inputs import time_zones


class ZoneSelect(forms.Select):
    template_name = "accounts/zone_select.html"  # Django's renders two more templates for each of 600 options


@member_page
@require_POST
def switch_team(request: PageRequest, team_id: int) -> HttpResponse:
    enter_team(request, team_id)
    return redirect("home")


@member_page
def edit_team(request: PageRequest, team_id: int) -> HttpResponse:
    enter_team(request, team_id)
    request.actor.require(Permission.MANAGE)

    def save(form: SchemaForm) -> HttpResponse:
        teams.change_team(request.actor, form.parsed(teams.TeamSettings))
        messages.success(request, "Saved.")
        return redirect("members")

    entries = fields_of(teams.TeamSettings, stored=vars(request.actor.team))
    entries["time_zone"].field.widget = ZoneSelect(choices=[(zone, zone) for zone in time_zones().values()])
    return form_page(request, SchemaForm(request, entries), save, title="Team settings", submit="Save")


@member_page
def leave_team(request: PageRequest, team_id: int) -> HttpResponse:
    enter_team(request, team_id)
    if request.method == "POST":
        members.remove_member(request.actor, request.actor.membership)
        messages.success(request, f"You have left {request.actor.team}.")
        return redirect("home" if len(request.memberships) > 1 else "mfa_index")
    warning = "Your API tokens for it stop working. To come back, you need a new invitation."
    return confirm_page(request, f"Leave {request.actor.team}?", warning, "Leave team")
