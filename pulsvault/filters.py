"""Filters that several lists share."""

from typing import Any

import django_filters
from django import forms
from django.db.models import Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Upper
from django.db.models.lookups import Exact, GreaterThanOrEqual, LessThan

from pulsvault.inputs import clean_path, split_typed_list


class IdFilter(django_filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, min_value=1, max_value=2**63 - 1, **kwargs)


class ListFilter(django_filters.CharFilter):
    """Any of several comma-separated values."""

    def filter(self, rows: QuerySet[Any], text: str) -> QuerySet[Any]:
        return rows.filter(**{f"{self.field_name}__in": split_typed_list(text.lower())}) if text else rows


class _PathField(forms.CharField):
    def to_python(self, value: Any) -> str:
        try:
            return clean_path(super().to_python(value) or "")
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class PathKey(Func):
    """A path with its ASCII letters in capitals and a closing slash. In byte order, all under a path is one range."""

    template = "(UPPER(%(expressions)s%(in_byte_order)s) || '%(end)s')"
    output_field = TextField()

    def __init__(self, path: str | Value, end: str = "/") -> None:
        super().__init__(path, end=end, in_byte_order="")

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, in_byte_order=' COLLATE "C"')


def _under(path: str) -> Q:
    """That path and everything under it, in whole segments."""
    first, beyond = (PathKey(Value(path), end) for end in "/0")  # 0 is the character after the slash
    return Q(GreaterThanOrEqual(PathKey("path"), first), LessThan(PathKey("path"), beyond))


def _in_environment(name: str) -> Q:
    """Unlike `iexact`, this is the same expression on both databases, so that one index serves."""
    return Q(Exact(Upper("environment"), Upper(Value(name))))


_PLACE = {"environment": _in_environment, "path": _under}


class PathFilter(django_filters.Filter):
    field_class = _PathField


class PlaceFilters(django_filters.FilterSet):
    """For rows with a project, an environment and a path. Letter case is ignored."""

    project = django_filters.CharFilter("project__slug", "iexact", max_length=50, label="Project")
    environment = django_filters.CharFilter(method="by_place", max_length=100, label="Environment")
    path = PathFilter(method="by_place", max_length=255, label="Path")

    def by_place(self, rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return rows.filter(_PLACE[name](value))

    def place(self) -> Q:
        """The environment and the path, as one condition."""
        return Q(*(_PLACE[name](value) for name, value in self.active().items() if name in _PLACE))

    def active(self) -> dict[str, str]:
        """The filters in force. One that makes no sense is left out, and its field says why."""
        self.is_valid()
        return {name: value for name, value in self.form.cleaned_data.items() if value}
