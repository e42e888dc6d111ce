"""Copying rows in SQL, on either database."""

from django.db import connection, models

ON_SQLITE = connection.vendor == "sqlite"


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def plan(name, columns, rows):
    """A temporary table of rows worked out in Python."""
    sql(f"CREATE TEMPORARY TABLE {name} ({columns})")
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
    sql(f"ANALYZE {name}")


def earlier(time, seconds):
    if ON_SQLITE:
        return f"datetime(substr({time}, 1, 19), -({seconds}) || ' seconds') || substr({time}, 20)"
    return f"{time} - ({seconds}) * interval '1 second'"


def day_of(time):
    return f"date({time})" if ON_SQLITE else f"CAST({time} AS date)"


def replaced(column, *pairs):
    """For a JSON column."""
    text = f"CAST({column} AS text)"
    for old, new in pairs:
        text = f"replace({text}, {old}, {new})"
    return text if ON_SQLITE else f"CAST({text} AS jsonb)"


def copy(model, tables, where, order, ago="plan.ago", **changed):
    """Inserts the row `seed` once for each row of the join, with its times moved back and those columns changed."""
    values = {}
    for field in model._meta.concrete_fields:
        own = f'seed."{field.column}"'
        if not field.primary_key:
            values[field.column] = earlier(own, ago) if isinstance(field, models.DateTimeField) else own
    values |= changed
    columns, table = ", ".join(f'"{column}"' for column in values), model._meta.db_table
    select = f"SELECT {', '.join(values.values())} FROM {tables} CROSS JOIN {table} seed"
    sql(f"INSERT INTO {table} ({columns}) {select} WHERE {where} ORDER BY {order}")


def number_copies(name, model, parent_plan, where, carried):
    """Plans a copy of each row `seed` that belongs to a planned parent, with ids that rise in time."""
    table = model._meta.db_table
    number = f"(SELECT MAX(id) FROM {table}) + ROW_NUMBER() OVER (ORDER BY plan.id, seed.id)"
    columns = f"{number} AS id, seed.id AS seed_id, plan.id AS parent_id, plan.ago, {carried}"
    select = f"SELECT {columns} FROM {parent_plan} plan CROSS JOIN {table} seed WHERE {where}"
    sql(f"CREATE TEMPORARY TABLE {name} AS {select}")
    sql(f"ANALYZE {name}")
