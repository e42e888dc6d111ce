"""Queries that are turned into SQL once. Building a queryset takes several times as long as running a small one."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from functools import wraps
from operator import methodcaller
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState
from django.db.models.expressions import Col
from django.db.models.query import ModelIterable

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
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        self.is_sqlite = connection.vendor == "sqlite"
        columns = [column for column, *_ in compiler.select]
        self.decoders = [
            (position, _decoder(converters, column, compiler.connection))
            for position, (converters, column) in compiler.get_converters(columns).items()
        ]
        self.make: Callable[[list[Any]], Any] = tuple
        if queryset._iterable_class is ModelIterable:
            self.make = _maker(compiler.klass_info, columns, compiler.annotation_col_map)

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
            rows = list(map(list, cursor.fetchall()))
        for position, decode in self.decoders:
            for row in rows:
                if row[position] is not None:
                    row[position] = decode(row[position])
        return list(map(self.make, rows))


def _decoder(converters: list[Any], column: Any, database: Any) -> Callable[[Any], Any]:
    if isinstance(column, Col) and isinstance(column.target, models.DateTimeField):
        return methodcaller("replace", tzinfo=UTC)  # all that SQLite's converter comes to

    def decode(value: Any) -> Any:
        for convert in converters:
            value = convert(value, column, database)
        return value

    return decode


def _maker(selected: dict[str, Any], columns: list[Any], annotations: dict[str, int]) -> Callable[[list[Any]], Any]:
    """Makes a model and those selected with it as unpickling does, which is far quicker than `__init__`."""
    positions = {columns[position].target.attname: position for position in selected["select_fields"]} | annotations
    model, pk_at = selected["model"], positions[selected["model"]._meta.pk.attname]
    related = [(each["local_setter"], _maker(each, columns, {})) for each in selected.get("related_klass_infos", ())]

    def make(row: list[Any]) -> Any:
        if row[pk_at] is None:  # an outer join found nothing
            return None
        instance, state = model.__new__(model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(instance).update(zip(positions, map(row.__getitem__, positions.values()), strict=True), _state=state)
        for attach, make_related in related:
            attach(instance, make_related(row))
        return instance

    return make
