"""Reads and writes whole tables on either database, a batch at a time.

It goes by the tables and not by the models, so it works on any release's schema and never decrypts.
A row's values are in the form in which Django keeps them in SQLite.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.core.management.color import no_style
from django.db import connection, transaction

BATCH_ROWS = 500
Rows = list[Any]


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def _on_sqlite() -> bool:
    return connection.vendor == "sqlite"


def names() -> list[str]:
    return connection.introspection.table_names()


def column_types(table: str) -> dict[str, Any]:
    with connection.cursor() as cursor:
        return {each.name: each.type_code for each in connection.introspection.get_table_description(cursor, table)}


def has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {_quoted(table)} LIMIT 1")
        return bool(cursor.fetchone())


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees one moment, and holds up no writer."""
    with connection.cursor() as cursor:
        if _on_sqlite():
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock
            try:
                yield
            finally:
                connection.connection.rollback()
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield


def as_in_sqlite(value: object) -> str | int:
    """For the values from PostgreSQL that JSON has no form for."""
    match value:
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None))
        case date():
            return str(value)
        case timedelta():
            return value // timedelta(microseconds=1)
        case UUID():
            return value.hex
    raise TypeError(f"A backup has no form for a {type(value).__name__}")


def read(table: str, columns: list[str]) -> Iterator[Rows]:
    # A plus makes SQLite hand a value over as it is stored, without Django's parsing.
    selected = ", ".join(("+" if _on_sqlite() else "") + _quoted(column) for column in columns)
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {selected} FROM {_quoted(table)}")
        while rows := cursor.fetchmany(BATCH_ROWS):
            yield rows


def write(table: str, columns: list[str], batches: Iterable[Rows]) -> None:
    target = f"{_quoted(table)} ({', '.join(map(_quoted, columns))})"
    with connection.cursor() as cursor:
        if _on_sqlite():
            for rows in batches:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        types, interval = column_types(table), connection.connection.adapters.types["interval"].oid
        durations = [index for index, column in enumerate(columns) if types.get(column) == interval]
        with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for rows in batches:
                for row in rows:
                    for index in durations:
                        row[index] = None if row[index] is None else timedelta(microseconds=row[index])
                    copy.write_row(row)


def _sequence(table: str) -> str | None:
    with connection.cursor() as cursor:
        found = connection.introspection.get_sequences(cursor, table)
    return _quoted(found[0]["name"]) if found else None


def last_id(table: str) -> int | None:
    """The highest ever given out. Rows name deleted ones by id, so an id must never come round again."""
    with connection.cursor() as cursor:
        if _on_sqlite():
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(%s::regclass)", [_sequence(table)])
        last: int | None = cursor.fetchone()[0]
    return last


def set_last_id(table: str, last: int) -> None:
    with connection.cursor() as cursor:
        if _on_sqlite():
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
        else:
            cursor.execute("SELECT setval(%s::regclass, %s)", [_sequence(table), last])


def empty(tables: list[str]) -> None:
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables, allow_cascade=True))


def drop(tables: list[str]) -> None:
    with connection.schema_editor() as editor:
        for table in tables:
            editor.execute(editor.sql_delete_table % {"table": _quoted(table)})


def analyse() -> None:
    """PostgreSQL would plan for empty tables until its next automatic look."""
    if not _on_sqlite():
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(map(_quoted, names()))}")
