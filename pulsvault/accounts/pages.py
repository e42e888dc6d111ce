"""How a page learns who is asking, in which team and in which time zone."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import trigger_client_event

from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Membership
from pulsvault.errors import Conflict, Invalid, TooMany

P = ParamSpec("P")
TEAM_SESSION_KEY = "team"
TEAM_FIELD = "drawn_for_team"
TIME_ZONE_COOKIE = "pulsvault_zone"


class PageRequest(HttpRequest):
    actor: Actor
    memberships: list[Membership]
    htmx: Any


def browser_zone(request: HttpRequest) -> ZoneInfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(unquote(request.COOKIES.get(TIME_ZONE_COOKIE, "")))
    return None


def came_from(request: HttpRequest) -> str:
    """The page that an action was taken on."""
    target = request.POST.get("next") or request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(target, {request.get_host(), urlsplit(settings.PUBLIC_URL).netloc})
    return target if is_ours else reverse("home")


def go_back(request: PageRequest) -> HttpResponse:
    """Ends an action. With htmx the page never left, so it is only told to refresh itself."""
    if not request.htmx:
        return HttpResponseRedirect(came_from(request))
    said = [{"text": str(message), "level": message.level_tag} for message in messages.get_messages(request)]
    return trigger_client_event(HttpResponse(status=204), "acted", {"messages": said})


def as_too_many(response: HttpResponse, retry_after: int) -> HttpResponse:
    response.status_code, response["Retry-After"] = 429, retry_after
    return response


def follow_link_into(request: PageRequest, team_ids: Iterable[object]) -> None:
    """Acts in that team if it is one of the user's, since a link must work without switching first."""
    if len(request.memberships) > 1:
        wanted = {str(team_id) for team_id in team_ids}
        for membership in request.memberships:
            if str(membership.team_id) in wanted and membership != request.actor.membership:
                request.actor = Actor(membership)
                # A page that refreshes itself in another tab must not undo Switch team.
                if not (request.htmx and request.method == "GET"):
                    request.session[TEAM_SESSION_KEY] = membership.team_id


def enter_team(request: PageRequest, team_id: object) -> None:
    follow_link_into(request, [team_id])
    if str(request.actor.team.pk) != str(team_id):
        raise Http404


def member_page(view: Callable[Concatenate[PageRequest, P], HttpResponse]) -> Callable[..., HttpResponse]:
    """For signed-in members. The view finds `request.actor`; the services that it calls check permissions."""

    @wraps(view)
    def page(request: PageRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.htmx:
                return HttpResponse("Your session has expired.", status=401, content_type="text/plain")
            return redirect_to_login(request.get_full_path() if request.method == "GET" else came_from(request))
        request.memberships = list(request.user.memberships.select_related("team").order_by("pk"))
        if not request.memberships:
            raise PermissionDenied("You are not a member of any team. Ask an admin to add you.")
        by_team = {membership.team_id: membership for membership in request.memberships}
        request.actor = Actor(by_team.get(request.session.get(TEAM_SESSION_KEY, 0), request.memberships[0]))
        follow_link_into(request, request.GET.getlist("team"))
        # A page stays in the team that it was drawn for, whatever has been chosen in another tab since.
        if drawn_for := request.headers.get("X-Team") or request.POST.get(TEAM_FIELD):
            enter_team(request, drawn_for)
        with timezone.override(browser_zone(request) or request.actor.team.zone):
            try:
                return view(request, *args, **kwargs)
            except Conflict as conflict:
                messages.error(request, str(conflict))
            except Invalid as invalid:
                messages.error(request, " ".join(invalid.problems.values()))
            except TooMany as refusal:
                refused = render(request, "refused.html", {"title": "Too many requests", "problem": refusal})
                return as_too_many(refused, refusal.retry_after)
            return go_back(request)

    return page
