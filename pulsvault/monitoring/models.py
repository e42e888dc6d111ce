from django.db import connection, models


class Tally(models.Model):
    """A count that every process adds to: of attempts for the metrics, or of requests for a rate limit."""

    name = models.CharField(max_length=100, unique=True)
    period = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return self.name


# A machine whose clock is a little behind adds to the newer period, and does not start its own again.
_SAME_PERIOD = "tally.period - excluded.period IN (0, 1)"
_ADD = f"""
    INSERT INTO monitoring_tally AS tally (name, period, total) VALUES (%s, %s, %s)
    ON CONFLICT (name) DO UPDATE SET
        total = excluded.total + CASE WHEN {_SAME_PERIOD} THEN tally.total ELSE 0 END,
        period = CASE WHEN {_SAME_PERIOD} THEN tally.period ELSE excluded.period END
    RETURNING total
"""


def add_to_tally(name: str, amount: int, period: int = 0) -> int:
    """Gives the new total, which starts from 0 in each period. It locks the row, so call it late in `writing()`."""
    with connection.cursor() as cursor:
        cursor.execute(_ADD, [name, period, amount])
        return int(cursor.fetchone()[0])


class WebPresence(models.Model):
    """The one row that says when a request could last have been taken and stored."""

    beat_at = models.DateTimeField()
    # The latest gap in that, until a worker has drawn its conclusions.
    away_from = models.DateTimeField(null=True, blank=True)
    away_until = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return "Web presence"
