"""The `where` language: one parser for every interface, and one reading of values for every store."""

import math
import os
import re
from calendar import isleap, monthrange
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from openbook.errors import UsageError
from openbook.records import Value

EXACTLY = "exactly:"
"""Marks a path that is no glob, whatever characters it holds."""
_TYPED = re.compile(r"([^=!<>]+?)\s*(==?|!=|>=|<=|>|<)\s*(.*)", re.DOTALL)
_OPERATORS = {"==": "=", "eq": "=", "in": "=", "ne": "!=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LONGEST_KEY = 200
_BETWEEN_STARS = re.compile(r"\[\^/\]\*((?:\\.|\[\^?\]?[^]]*\]|[^/\\\[(|])*?)(?=\[\^/\]\*)")
_MOST_DOUBLE_STARS, _LONGEST_GLOB = 4, 2000
_MOST_PATHS = 5000
_RANGES = (">", ">=", "<", "<=")
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


@dataclass(frozen=True)
class Condition:
    key: str
    operator: str
    values: tuple[str, ...]
    """With "=", any of them; with "!=", none of them. A range has one."""

    def __str__(self) -> str:
        """As it would be typed."""
        return self.key + self.operator + ",".join(value.replace(",", "\\,") for value in self.values)


Where = Mapping[str, Any] | str | Condition | Iterable[str | Mapping[str, Any] | Condition] | None


def parse_where(where: Where) -> tuple[Condition, ...]:
    if where is None:
        return ()
    if isinstance(where, Condition):
        return (where,)
    if isinstance(where, Mapping):
        return tuple(
            _condition(str(key), str(operator), value)
            for key, test in where.items()
            for operator, value in (test.items() if isinstance(test, Mapping) and test else [("=", test)])
        )
    if isinstance(where, str):
        return (_typed(where),)
    return tuple(condition for part in where for condition in parse_where(part))


def _typed(text: str) -> Condition:
    if not (found := _TYPED.fullmatch(str(text).strip())):
        raise UsageError(f"The filter {text!r} is not of the form KEY=VALUE, KEY!=VALUE or KEY>=VALUE.")
    key, operator, values = found.groups()
    return _condition(key, operator, [value.strip().replace("\\,", ",") for value in re.split(r"(?<!\\),", values)])


def _condition(key: str, operator: str, given: Any) -> Condition:
    operator = _OPERATORS.get(operator.removeprefix("$"), operator)
    if operator not in ("=", "!=", *_RANGES):
        raise UsageError(f"The filter on {key} has the operator {operator!r}; use =, !=, >, >=, < or <=.")
    values = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not all(isinstance(value, str | int | float | date | Path) for value in values):
        raise UsageError(f"The filter on {key} needs text, a number or a date, not {given!r}.")
    if key.lower() == "path" and len(values) > _MOST_PATHS:
        raise UsageError(f"A filter takes at most {_MOST_PATHS:,} paths, not {len(values):,}.")
    texts = tuple(sorted(as_text(value) for value in values))
    if operator in _RANGES and (len(texts) != 1 or (as_number(texts[0]) is None and as_period(texts[0]) is None)):
        raise UsageError(f"{key}{operator} needs one number or one date such as 2024-03-31, not {', '.join(texts)!r}.")
    return Condition(valid_text(key).lower(), operator, texts)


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


def glob_matches(pattern: str, name: str) -> bool:
    return regex_matches(glob_regex(pattern), name)


def regex_matches(expression: str, name: str) -> bool:
    return bool(_without_backtracking(expression).match(name.replace(os.sep, "/")))


@lru_cache(1024)
def _without_backtracking(expression: str) -> re.Pattern[str]:
    """Between two stars the first match will do, as in fnmatch. Trying the others takes exponential time."""
    return re.compile(_BETWEEN_STARS.sub(r"(?>[^/]*?\1)", expression))


@lru_cache(1024)
def glob_regex(pattern: str) -> str:
    """As in .gitignore, a folder stands for all that is in it. A relative pattern matches at any depth.

    Python and PostgreSQL read the expression alike.
    """
    from pathspec import GitIgnoreSpec

    if pattern.startswith(EXACTLY):
        return _at_or_under(pattern.removeprefix(EXACTLY).replace(os.sep, "/"))
    if pattern.count("**") > _MOST_DOUBLE_STARS or len(pattern) > _LONGEST_GLOB or "[[:" in pattern:
        raise UsageError(
            f"A valid glob has at most {_MOST_DOUBLE_STARS} of ** and {_LONGEST_GLOB:,} characters, and no [:class:]."
        )
    pattern = pattern.replace("\\", "/")
    # The folders before the first star are real names, and those may hold brackets.
    root = (
        pattern[: pattern.rfind("/", 0, pattern.find("*")) + 1]
        if Path(pattern).is_absolute() and "*" in pattern
        else ""
    )
    line = pattern.removeprefix(root[:-1]) if root or pattern.startswith("/") else f"**/{pattern}"
    try:
        patterns: list[Any] = list(GitIgnoreSpec.from_lines([line]).patterns)
    except (ValueError, re.error):
        raise UsageError(f"{pattern!r} is not a valid glob.") from None
    bodies = (re.sub(r"\?P<\w+>", "?:", found.regex.pattern) for found in patterns if found.regex)
    anchored = (f"^{re.escape(root)}/?{body[1:] if body.startswith('^') else f'.*{body}'}" for body in bodies)
    return "|".join((_at_or_under(pattern), *anchored))


def _at_or_under(path: str) -> str:
    return f"^{re.escape(path.rstrip('/'))}(?:/|$)"
