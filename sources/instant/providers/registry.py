"""Every trigger definition, by its name in the API."""

from sources.instant.providers import google, microsoft
from sources.instant.providers.definition import Definition
from sources.instant.providers.github import events, issues

DEFINITIONS: dict[str, type[Definition]] = {
    "google.calendar": google.Calendar,
    "google.drive": google.Drive,
    "microsoft.mail": microsoft.Mail,
    "github.issues": issues.Issues,
    "github.events": events.Events,
}
