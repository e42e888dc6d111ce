"""Refusals that services raise, and that pages and the API show to the user."""

from typing import Any, Self

from pydantic import ValidationError

_PLAIN_WORDING = {"missing": "This is required.", "extra_forbidden": "Unknown field."}


class Invalid(Exception):
    """Input that cannot be accepted, as a message for each dotted field name."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("; ".join(f"{field}: {message}" for field, message in problems.items()))
        self.problems = problems

    @classmethod
    def of(cls, errors: list[Any]) -> Self:
        """From pydantic's errors, leaving out the input that they carry: it may be a secret."""
        problems = {}
        for error in errors:
            field = ".".join(str(part)[:100] for part in error["loc"]) or "body"
            problems[field] = _PLAIN_WORDING.get(error["type"], error["msg"].removeprefix("Value error, "))
        return cls(problems)

    def under(self, parent: str) -> "Invalid":
        return Invalid({f"{parent}.{field}": message for field, message in self.problems.items()})


class Conflict(Exception):
    """A valid request that the present state does not allow."""


def as_invalid(error: Invalid | ValidationError) -> Invalid:
    return error if isinstance(error, Invalid) else Invalid.of(error.errors())


class Overloaded(Exception):
    """There is no room for this request just now, and it should be sent again."""


class TooMany(Exception):
    """A rate limit has been reached, and nothing was done."""

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after
