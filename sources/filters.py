"""The source list's filters, which its page and the API share."""

from pulsvault.filters import ChoiceFilter, PlaceFilters
from sources.check import Outcome
from sources.kinds import kind_choices
from sources.models import SourceQuerySet


class SourceFilters(PlaceFilters):
    outcome = ChoiceFilter("last_outcome", choices=Outcome.choices, label="Last result", empty_label="Any")
    kind = ChoiceFilter(choices=kind_choices(), label="Kind", empty_label="Any")
    state = ChoiceFilter(choices=[("unverified", "Unverified")], label="State", empty_label="Any", method="by_state")

    def by_state(self, sources: SourceQuerySet, _name: str, _state: str) -> SourceQuerySet:
        return sources.unverified()
