"""Writing many rows in one statement.

`bulk_create` spends more on each value than the database does on a row, and `bulk_update` builds a CASE for each.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState

from pulsvault.encryption import EncryptedJSONField

M = TypeVar("M", bound=models.Model)

SQLITE_VARIABLES = 32_000


def assign(row: models.Model, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, name, value)


@cache
def _defaults(model: Any) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    """Those that are fixed, and those that are made for each row."""
    fields = model._meta.concrete_fields
    made = {field.attname: field.default for field in fields if field.has_default() and callable(field.default)}
    return {field.attname: field.get_default() for field in fields if field.attname not in made}, made


def new_row(model: type[M], **values: Any) -> M:
    """As `model(**values)`, in a third of the time."""
    row, (fixed, made) = model.__new__(model), _defaults(model)
    columns = vars(row)
    columns.update(fixed, _state=ModelState())
    for name in made.keys() - values.keys():
        columns[name] = made[name]()
    for name, value in values.items():
        if name in fixed:
            columns[name] = value
        else:
            setattr(row, name, value)
    return row


def insert_rows(rows: Collection[models.Model], *, on_conflict: str = "") -> None:
    """Saves new rows and gives them their ids, which rise in their order. `on_conflict` is SQL, and forgoes the ids."""
    if not rows:
        return
    table = _table(type(next(iter(rows))), None)
    ids: list[int] = []
    with connection.cursor() as cursor:
        for source, values, count in table.sources(rows):
            statement = f"INSERT INTO {table.name} ({', '.join(table.columns)}) {source}"
            if on_conflict:
                cursor.execute(f"{statement} ON CONFLICT {on_conflict}", values)
            elif table.is_sqlite:  # whose only writer gets consecutive ids
                cursor.execute(statement, values)
                ids += range(cursor.lastrowid - count + 1, cursor.lastrowid + 1)
            else:
                cursor.execute(f"{statement} RETURNING id", values)
                ids += [pk for (pk,) in cursor.fetchall()]
    for row, pk in zip(rows, ids, strict=False):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def update_rows(rows: Collection[models.Model], field_names: Sequence[str]) -> None:
    """Saves those fields of each row."""
    if not rows:
        return
    table = _table(type(next(iter(rows))), ("id", *field_names))
    with connection.cursor() as cursor:
        for source, values, _ in table.sources(rows):
            cursor.execute(table.update.format(source), values)


@lru_cache(maxsize=256)  # a batch repeats the same few times
def sqlite_time(moment: datetime) -> str:
    return str(moment.astimezone(UTC).replace(tzinfo=None))


class _Table:
    """Some of a model's columns, and how rows of them are handed to the database."""

    def __init__(self, model: type[models.Model], names: tuple[str, ...] | None) -> None:
        meta: Any = model._meta
        quote = connection.ops.quote_name
        every = [field for field in meta.concrete_fields if not field.primary_key]
        self.fields: list[Any] = every if names is None else [meta.get_field(name) for name in dict.fromkeys(names)]
        self.name, self.columns = quote(meta.db_table), [quote(field.column) for field in self.fields]
        self.is_sqlite = connection.vendor == "sqlite"
        self.attributes = [field.attname for field in self.fields]
        self.encoders = [(at, encode) for at, field in enumerate(self.fields) if (encode := self._encoder(field))]
        new = [f"column{at + 1}" for at in range(len(self.fields))] if self.is_sqlite else self.columns
        assignments = ", ".join(f"{own} = new.{other}" for own, other in zip(self.columns[1:], new[1:], strict=True))
        self.update = f"UPDATE {self.name} SET {assignments} FROM ({{}}) AS new WHERE {self.name}.id = new.{new[0]}"

    def _encoder(self, field: "models.Field[Any, Any]") -> Callable[[Any], Any] | None:
        if isinstance(field, EncryptedJSONField):
            return field.get_prep_value
        if self.is_sqlite and isinstance(field, models.DateTimeField):
            return sqlite_time
        if self.is_sqlite and isinstance(field, models.JSONField):
            return json.JSONEncoder().encode
        if self.is_sqlite and isinstance(field, models.DateField):
            return str
        if self.is_sqlite and isinstance(field, models.DurationField):
            return partial(field.get_db_prep_save, connection=connections[DEFAULT_DB_ALIAS])
        return None

    def _values(self, row: models.Model) -> list[Any]:
        values = list(map(vars(row).__getitem__, self.attributes))
        for at, encode in self.encoders:
            if values[at] is not None:
                values[at] = encode(values[at])
        return values

    def sources(self, rows: Collection[models.Model]) -> Iterator[tuple[str, list[Any], int]]:
        """The rows as queries, each with its parameters and its number of rows."""
        values = list(map(self._values, rows))
        if self.is_sqlite:
            step, row = SQLITE_VARIABLES // len(self.fields), f"({','.join(['%s'] * len(self.fields))})"
            for chunk in (values[start : start + step] for start in range(0, len(values), step)):
                yield f"VALUES {','.join([row] * len(chunk))}", list(chain.from_iterable(chunk)), len(chunk)
        else:
            columns = [field.column for field in self.fields]
            records = json.dumps([dict(zip(columns, each, strict=True)) for each in values], default=str)
            source = f"SELECT {', '.join(self.columns)} FROM json_populate_recordset(NULL::{self.name}, %s)"
            yield source, [records], len(values)


_table = cache(_Table)
