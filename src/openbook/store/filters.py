"""The `where` language: one parser for every interface."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from openbook.errors import UsageError
from openbook.store.values import as_number, as_period, as_text, valid_text

_TYPED = re.compile(r"([^=!<>]+?)\s*(==?|!=|>=|<=|>|<)\s*(.*)", re.DOTALL)
_OPERATORS = {"==": "=", "eq": "=", "in": "=", "ne": "!=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_MOST_PATHS = 5000
_RANGES = (">", ">=", "<", "<=")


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
    if key.lower() == "extension":  # As a file's own is stored.
        texts = tuple(sorted({*texts, *(text.lower().removeprefix(".") for text in texts)}))
    if operator in _RANGES and (len(texts) != 1 or (as_number(texts[0]) is None and as_period(texts[0]) is None)):
        raise UsageError(f"{key}{operator} needs one number or one date such as 2024-03-31, not {', '.join(texts)!r}.")
    return Condition(valid_text(key).lower(), operator, texts)
