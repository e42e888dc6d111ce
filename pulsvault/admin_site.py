"""Django admin for the installation's staff. It shows every model of ours, and changes rows only through services.

A model needs no code here. An app's `admin` module is only for its actions.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from allauth.account.decorators import secure_admin_login
from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse_lazy
from django.utils.html import format_html
from django.utils.module_loading import module_has_submodule

from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Membership, Project, Team
from pulsvault.encryption import EncryptedJSONField
from pulsvault.errors import Conflict

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
    Field = models.Field[Any, Any]
else:
    _ModelAdmin, Field = admin.ModelAdmin, models.Field

MAX_COLUMNS = 8
MAX_SEARCH = 200
STRETCH = 10_000  # a list searches, sorts and counts within so many ids, and links to the ones before
_SECRET_NAME = re.compile(r"password|secret|token|digest|hash")


def is_secret(field: Field) -> bool:
    holds_text = not isinstance(field, models.BooleanField | models.DateField | models.ForeignKey)
    return isinstance(field, EncryptedJSONField) or (holds_text and bool(_SECRET_NAME.search(field.name)))


def _shown(model: type[models.Model]) -> list[Field]:
    return [field for field in model._meta.fields if not is_secret(field)]


def _with_parents(model: type[models.Model]) -> list[tuple[str, Field]]:
    """Its fields and those of the rows that it points to, by their lookups."""
    own = [(field.name, field) for field in _shown(model)]
    parents = [(name, field.related_model) for name, field in own if isinstance(field, models.ForeignKey)]
    return own + [(f"{name}__{field.name}", field) for name, parent in parents for field in _shown(parent)]


def _column_rank(field: Field) -> int:
    """What tells rows apart at a glance comes first."""
    if field.primary_key or field.name in ("name", "email", "path", "status", "created_at"):
        return 0
    return 1 if field.is_relation or field.choices else 2 if not field.blank else 3


class ReadOnlyAdmin(_ModelAdmin):
    ordering = ["-pk"]
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def __init__(self, model: type[models.Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        shown, reachable = _shown(model), _with_parents(model)
        brief = [field for field in shown if not isinstance(field, models.JSONField | models.TextField)]
        vars(self).update(
            fields=[field.name for field in (*shown, *model._meta.many_to_many)],
            list_display=[field.name for field in sorted(brief, key=_column_rank)[:MAX_COLUMNS]],
            list_select_related=[lookup for lookup, field in reachable if field.is_relation],
            search_fields=["=id"]
            + [lookup for lookup, field in reachable if isinstance(field, models.CharField | models.TextField)],
            list_filter=[
                field.name
                for field in sorted(shown, key=_column_rank)
                if field.choices
                or isinstance(field, models.BooleanField | models.DateField)
                or field.related_model in (Team, Project)
            ],
        )

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        # Django allows any column in the address, and ?digest__startswith= would spell a secret out.
        is_a_filter = re.sub(r"(__id)?__(exact|isnull|gte|lt)$", "", lookup) in self.list_filter
        return (is_a_filter or lookup == "id__lt") and "\x00" not in value  # PostgreSQL cannot compare with a NUL

    def get_search_results(
        self, request: HttpRequest, queryset: models.QuerySet[Any], search_term: str
    ) -> tuple[models.QuerySet[Any], bool]:
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        if not (start := self._start_of_stretch(request)):
            return found, may_repeat
        if search_term.strip().isdecimal() and (named := queryset.filter(pk=search_term)).exists():
            return named, False
        if request.method == "GET":
            query = request.GET.copy()
            query.pop("p", None)
            query["id__lt"] = str(start)
            note = 'This covers {} ids, from {} on. <a href="?{}">Go on with the older rows</a>.'
            self.message_user(request, format_html(note, f"{STRETCH:,}", start, query.urlencode()))
        return found.filter(pk__range=(start, start + STRETCH - 1)), may_repeat

    def _start_of_stretch(self, request: HttpRequest) -> int | None:
        """None when it reaches back to the first row."""
        ids = self.model._default_manager.order_by("pk").values_list("pk", flat=True)
        newest = (ids.filter(pk__lt=request.GET["id__lt"]) if "id__lt" in request.GET else ids).last() or 0
        return newest - STRETCH + 1 if newest > STRETCH and ids.filter(pk__lte=newest - STRETCH).exists() else None

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        try:
            if len(request.GET.get("q", "")) > MAX_SEARCH:
                raise ValueError
            response = super().changelist_view(request, extra_context)
            return response.render() if isinstance(response, TemplateResponse) else response
        except (ValueError, OverflowError):
            self.message_user(request, "That filter, search or selection makes no sense here.", "error")
            return redirect(request.path)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.admin_site.has_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return self.admin_site.has_permission(request)

    def has_add_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def act_as_member(
        self, request: HttpRequest, rows: Iterable[tuple[int, int]], act: Callable[[Actor, list[int]], str]
    ) -> None:
        """For (team id, row id) pairs: acts with the staff user's own role in each team, and says how it went."""
        by_team = defaultdict(list)
        for team_id, pk in rows:
            by_team[team_id].append(pk)
        for team in Team.objects.filter(pk__in=by_team).order_by("pk"):
            try:
                if not (membership := Membership.objects.filter(team=team, user=request.user.pk).first()):
                    raise PermissionDenied("You are not a member of this team.")
                self.message_user(request, f"{team}: {act(Actor(membership), by_team[team.pk])}")
            except (PermissionDenied, Conflict) as refusal:
                self.message_user(request, f"{team}: {refusal}", "error")


class StaffSite(admin.AdminSite):
    site_header = site_title = "PulsVault administration"
    index_title = "Every team's data, read-only"
    enable_nav_sidebar = False  # the tables need the width
    site_url: Any = reverse_lazy("home")

    def login(self, request: HttpRequest, extra_context: object = None) -> HttpResponse:
        """There is one sign-in page, with its rate limit and its second factor."""
        response: HttpResponse = secure_admin_login(lambda _: redirect("admin:index"))(request)
        return response

    def password_change(self, request: HttpRequest, extra_context: object = None) -> Any:
        return redirect("account_change_password")


site = StaffSite()


def site_with_every_model() -> StaffSite:
    ours = [app for app in apps.get_app_configs() if app.name in settings.OWN_APPS]
    for app in ours:
        if module_has_submodule(app.module, "admin"):
            import_module(f"{app.name}.admin")
    site.register([model for app in ours for model in app.get_models() if not site.is_registered(model)], ReadOnlyAdmin)
    return site
