"""One reading of metadata values for every store: as text, as a number and as a period."""

import math
import re
from calendar import isleap, monthrange
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from openbook.records import Value

_LONGEST_KEY = 200
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


def as_text(value: object) -> str:
    """Values compare as text, so that 2021 typed in a shell equals 2021 passed from Python."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value.isoformat() if isinstance(value, date) else str(value)
    return text.lower() if text.lower() in ("true", "false") else valid_text(text)


def valid_text(text: str) -> str:
    """What every store can hold: no half of a surrogate pair, and no NUL."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", " ")


def as_number(text: str) -> float | None:
    with suppress(ValueError):
        if "_" not in text and math.isfinite(number := float(text)):
            return number
    return None


def as_period(text: str) -> tuple[float, float] | None:
    """The start and end of a year, month, day or second, in seconds since 1970. Without a zone it is UTC."""
    with suppress(ValueError, OverflowError):
        if found := _DATE.fullmatch(text):
            year, month, day = (int(part or 0) for part in found.groups())
            start = datetime(year, month or 1, day or 1, tzinfo=UTC)
            days = 1 if day else monthrange(year, month)[1] if month else 365 + isleap(year)
            return start.timestamp(), start.timestamp() + days * 86_400
        if _DATE.match(text) and text[4:5] == "-":
            moment = datetime.fromisoformat(text)
            second = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return second, second + 1
    return None


def clean_metadata(given: Mapping[Any, Any], prefix: str = "") -> dict[str, Value | list[Value]]:
    """Keys in lower case, with dots for two levels of nesting; values plain, or lists of plain values."""
    found: dict[str, Value | list[Value]] = {}
    for key, value in given.items():
        name = prefix + valid_text(str(key)).strip().lower()[:_LONGEST_KEY]
        if isinstance(value, Mapping):
            found |= {} if prefix else clean_metadata(value, f"{name}.")
        elif isinstance(value, list | tuple | set):
            found[name] = [_plain(item) for item in value if not isinstance(item, Mapping | list | None)]
        elif value is not None:
            found[name] = _plain(value)
    return found


def _plain(value: object) -> Value:
    return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else as_text(value)
