"""Filters that several lists share."""

from typing import Any

import django_filters
from django import forms
from django.db.models import Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Upper
from django.db.models.lookups import GreaterThanOrEqual, In, LessThan

from pulsvault.inputs import clean_path, composed, split_typed_list


class IdFilter(django_filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, min_value=1, max_value=2**63 - 1, **kwargs)


class ListFilter(django_filters.CharFilter):
    """Any of several comma-separated values."""

    def filter(self, rows: QuerySet[Any], text: str) -> QuerySet[Any]:
        return rows.filter(**{f"{self.field_name}__in": split_typed_list(text.lower())}) if text else rows


class _ChoiceField(django_filters.fields.ChoiceField):
    def to_python(self, value: Any) -> Any:
        return str(value or "").strip().lower()


class ChoiceFilter(django_filters.ChoiceFilter):
    """In any letter case."""

    field_class = _ChoiceField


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
    """A database may know the capitals of ASCII alone, so other names are tried in the ways that people write them."""
    name = str(composed(name))
    spellings = [name] if name.isascii() else [name, name.lower(), name.upper(), name.capitalize(), name.title()]
    return Q(In(Upper("environment"), [Upper(Value(each)) for each in spellings]))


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
