"""Queries that are turned into SQL once. Building a queryset takes several times as long as running a small one."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.query import ModelIterable, get_related_populators

from pulsvault.db.rows import sqlite_time

P = ParamSpec("P")
Row = TypeVar("Row")


def prepared(build: "Callable[P, models.QuerySet[Any, Row]]") -> Callable[P, list[Row]]:
    """For a function that only hands its arguments to filters. Calling it then gives the rows.

    It runs once, with stand-ins for its positional arguments, and again for each new value of a keyword argument.
    An empty collection gives no rows at all, so use one only in an `__in` that must hold.
    """
    statements: dict[tuple[object, ...], _Statement] = {}

    @wraps(build)
    def rows(*arguments: P.args, **constants: P.kwargs) -> list[Row]:
        key = tuple(constants.items())
        if key not in statements:
            slots: Any = map(_Slot, range(len(arguments)))
            statements[key] = _Statement(build(*slots, **constants))
        return statements[key].run(arguments)

    return rows


class _Slot(models.Expression):
    def __init__(self, position: int) -> None:
        super().__init__(output_field=models.Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class _Statement:
    def __init__(self, queryset: "models.QuerySet[Any, Any]") -> None:
        self.compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = self.compiler.as_sql()
        selected = [column for column, *_ in self.compiler.select]
        self.converters = self.compiler.get_converters(selected)
        self.is_sqlite = connection.vendor == "sqlite"
        self.model = queryset.model if queryset._iterable_class is ModelIterable else None
        if self.model:
            own = self.compiler.klass_info["select_fields"]
            self.own = slice(own[0], own[-1] + 1)
            self.names = [column.target.attname for column in selected[self.own]]
            self.related = get_related_populators(self.compiler.klass_info, self.compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def run(self, arguments: tuple[Any, ...]) -> list[Any]:
        marks, values = list[str](), list[Any]()
        for parameter in self.parameters:
            value = arguments[parameter.position] if isinstance(parameter, _Slot) else parameter
            if isinstance(value, Collection) and not isinstance(value, str):
                if not value:
                    return []
                marks.append(",".join(["%s"] * len(value)))
                values += value
            else:
                marks.append("%s")
                values.append(sqlite_time(value) if self.is_sqlite and isinstance(value, datetime) else value)
        with connection.cursor() as cursor:
            cursor.execute(self.sql % tuple(marks), values)
            rows: Iterable[Any] = cursor.fetchall()
        if self.converters:
            rows = self.compiler.apply_converters(rows, self.converters)
        return list(map(self._instance if self.model else tuple, rows))

    def _instance(self, row: list[Any]) -> Any:
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])  # type: ignore[union-attr]
        for related in self.related:
            related.populate(row, instance)
        for name, position in self.compiler.annotation_col_map.items():
            setattr(instance, name, row[position])
        return instance
