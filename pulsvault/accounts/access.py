"""Who may do what. Services take an `Actor` and ask it; reads start from the projects that it can open."""

from enum import StrEnum
from functools import cached_property

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404

from pulsvault.accounts.models import Membership, Project, Role, Scope
from pulsvault.db import prepared
from pulsvault.errors import Invalid


class Permission(StrEnum):
    READ = "read"
    UNQUIET = "alerts:unquiet"
    REPORT = "results:report"
    RESPOND = "secrets:validation:trigger"
    MANAGE = "team:manage"


_BY_ROLE: dict[str, set[Permission]] = {
    Role.VIEWER: {Permission.READ, Permission.UNQUIET},
    Role.RESPONDER: set(Permission) - {Permission.MANAGE},
    Role.ADMIN: set(Permission),
}
_BY_SCOPE: dict[str, set[Permission]] = {
    Scope.FULL: set(Permission),
    Scope.READ: {Permission.READ},
    Scope.REPORT: {Permission.REPORT},
}


@prepared
def _open_projects(team_id: int, membership_id: int, *, is_admin: bool) -> QuerySet[Project]:
    projects = Project.objects.filter(team=team_id).order_by("name", "pk")
    named = Project.members.through.objects.filter(membership=membership_id).values("project")
    return projects if is_admin else projects.filter(Q(restricted=False) | Q(pk__in=named))


class Actor:
    """A user at work in one team, through the pages or through a token of some scope."""

    def __init__(self, membership: Membership, scope: str = Scope.FULL) -> None:
        self.membership, self.scope = membership, scope
        self.team, self.email = membership.team, membership.user.email
        self.permissions = _BY_ROLE[membership.role] & _BY_SCOPE[scope]

    @property
    def can_respond(self) -> bool:
        return Permission.RESPOND in self.permissions

    @property
    def can_manage(self) -> bool:
        return Permission.MANAGE in self.permissions

    @property
    def is_admin(self) -> bool:
        """Admins see every project and the recipients, through a reading token too."""
        return self.membership.role == Role.ADMIN

    def require(self, permission: Permission) -> None:
        if permission in self.permissions:
            return
        if permission in _BY_ROLE[self.membership.role]:
            raise PermissionDenied(f"This needs the {permission} permission, which a {self.scope} token lacks.")
        least = next(role for role, permissions in _BY_ROLE.items() if permission in permissions)
        raise PermissionDenied(
            f"This needs the {permission} permission, which comes with the {least} role. "
            f"Your role in {self.team} is {self.membership.role}."
        )

    @cached_property
    def projects(self) -> list[Project]:
        projects = _open_projects(self.team.pk, self.membership.pk, is_admin=self.is_admin)
        for project in projects:
            project.team = self.team
        return projects

    def project(self, slug: str) -> Project:
        """The project that a URL names."""
        for project in self.projects:
            if project.slug == slug.lower():
                return project
        raise Http404("There is no such project.")

    def named_project(self, slug: str, field: str = "project") -> Project:
        """The project that a request's body names. A hidden one reads like one that does not exist."""
        try:
            return self.project(slug)
        except Http404:
            raise Invalid({field: f"There is no project {slug!r} in this team."}) from None
