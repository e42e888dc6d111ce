"""The base of every input schema, and the kinds of text that they share.

A schema is declared once. The API validates with it, and `pulsvault.forms` draws its form from it.
"""

import ipaddress
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import idna
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from pulsvault.errors import Invalid, as_invalid

YEAR_SECONDS = 366 * 86400
MAX_PATH = 255
MAX_FIELDS = 50
_LONGEST_COMPOSED = 1024
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: object) -> object:
        """Naming each of a million unknown fields would take many seconds."""
        if isinstance(given, dict) and len(given) > MAX_FIELDS:
            raise ValueError(f"This has more than {MAX_FIELDS} fields.")
        return given

    def given(self, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
        """The fields that the caller named, which is what a PATCH changes."""
        return {name: getattr(self, name) for name in self.model_fields_set.difference(without)}


InputType = TypeVar("InputType", bound=Input)


def all_optional(schema: type[InputType]) -> type[InputType]:
    """Makes a PATCH schema: any field may be left out, and the others keep their rules."""
    for field in schema.model_fields.values():
        field.default, field.default_factory = None, None
    schema.model_rebuild(force=True)
    return schema


@contextmanager
def nested(parent: str) -> Iterator[None]:
    """Reports what is invalid inside this block as a part of `parent`."""
    try:
        yield
    except (Invalid, ValidationError) as error:
        raise as_invalid(error).under(parent) from None


def without_nul(text: str) -> str:
    if "\x00" in text:
        raise ValueError("Text cannot contain a NUL character.")
    return text


def on_one_line(text: str) -> str:
    if _CONTROL_CHARACTERS.search(without_nul(text)):
        raise ValueError("This must be one line, without tabs or control characters.")
    return text


def composed(value: object) -> object:
    """An accent can be typed in two ways that look the same. This can lengthen text, so it comes before the limit."""
    # Composing a long run of accents takes minutes, and so long a text is over every limit however it is composed.
    if isinstance(value, str) and len(text := value.strip()) <= _LONGEST_COMPOSED:
        return unicodedata.normalize("NFC", text)
    return value


def clean_path(text: str) -> str:
    return "/".join(filter(None, (segment.strip() for segment in on_one_line(str(composed(text))).split("/"))))


def _required_path(text: str) -> str:
    if path := clean_path(text):
        return path
    raise ValueError("A path needs at least one name, as in payments/stripe.")


def _prefix(text: str) -> str:
    """A prefix covers what is under it anyway, so payments/* means payments."""
    return re.sub(r"(^|/)\*+$", "", clean_path(text))


def host_name(text: str) -> str:
    """An IP address or a name, in ASCII and lower case."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(text.strip("[]")))
    with suppress(UnicodeError):
        name = (text if text.isascii() else idna.encode(text, uts46=True).decode()).lower().removesuffix(".")
        labels = name.split(".")
        well_formed = all(re.fullmatch(r"(?!-)[\w-]{1,63}(?<!-)", label) for label in labels)
        # Or it is a mistyped address.
        ends_in_a_word = labels[-1][:1].isalpha() if len(labels) > 1 else not name.isdecimal()
        if well_formed and ends_in_a_word and len(name) <= 253:
            return name
    raise ValueError("Enter a host name such as example.com, or an IP address.")


def web_address(text: str) -> str:
    try:
        parts = urlsplit(on_one_line(text))
        host_name(parts.hostname or "")
        usable = parts.scheme in ("http", "https") and parts.port != 0 and not re.search(r":$|\\", parts.netloc)
    except ValueError:
        usable = False
    if not usable or " " in text:
        raise ValueError("Enter a full address that starts with https://, without spaces inside it.")
    return text


def matching(pattern: str, otherwise: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(otherwise)
        return text

    return check


@cache
def time_zones() -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def _time_zone(name: str) -> str:
    if zone := time_zones().get(name.lower().replace(" ", "_")):
        return zone
    raise ValueError("Choose a time zone such as Europe/Berlin.")


def in_utc(moment: datetime) -> datetime:
    """If it has an offset, since PostgreSQL refuses one of 16 hours or more."""
    return moment.astimezone(UTC) if moment.tzinfo else moment


def any_case(value: object) -> object:
    """For enumerations, which are lower case."""
    return value.strip().lower() if isinstance(value, str) else value


def split_typed_list(value: object) -> object:
    """A list may also be typed as text, with commas, semicolons or spaces between its entries."""
    return re.findall(r"[^,;\s]+", value) if isinstance(value, str) else value


_Composed = BeforeValidator(composed)
Name = Annotated[str, StringConstraints(min_length=1, max_length=100), _Composed, AfterValidator(on_one_line)]
OptionalName = Annotated[str, StringConstraints(max_length=100), _Composed, AfterValidator(on_one_line)]
Keyword = Annotated[str, StringConstraints(max_length=64, to_lower=True), AfterValidator(on_one_line)]
SourcePath = Annotated[str, StringConstraints(max_length=MAX_PATH), _Composed, AfterValidator(_required_path)]
PathPrefix = Annotated[str, StringConstraints(max_length=MAX_PATH), _Composed, AfterValidator(_prefix)]
Paragraph = Annotated[str, StringConstraints(max_length=2000), AfterValidator(without_nul)]
OptionalLink = Annotated[
    str, StringConstraints(max_length=2000), AfterValidator(lambda text: text and web_address(text))
]
TimeZone = Annotated[str, StringConstraints(max_length=64), AfterValidator(_time_zone)]
Seconds = Annotated[int, Field(ge=1, le=YEAR_SECONDS)]
RowId = Annotated[int, Field(ge=1, lt=2**63)]
TypedList = BeforeValidator(split_typed_list)
