"""An expiry date as people type it."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator

from pulsvault.inputs import in_utc


def _typed(value: object) -> datetime | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, str) and re.match(r"(19[7-9]|2\d\d)\d-\d\d-\d\d", text := value.strip().upper()):
        with suppress(ValueError):
            return in_utc(datetime.fromisoformat(text))
    raise ValueError("Write the date as YYYY-MM-DD, such as 2027-03-04. A time may follow, as in 2027-03-04 15:30.")


# Without an offset it is in the team's time zone, and without a time it is the start of its day.
TypedDate = Annotated[datetime | None, BeforeValidator(_typed)]
