"""Turns a scope into one SQL condition on `documents`. Filters and access are decided here, and nowhere else."""

import sqlite3
from typing import Any

from openbook.store.embedded.rows import Home, to_json
from openbook.store.filters import Condition, as_number, as_period, glob_matcher
from openbook.store.protocol import Scope

Clause = tuple[str, list[Any]]
_LIST = "(SELECT value FROM json_each(?))"
_UNLOCKED = f"""(locks IS NULL OR NOT EXISTS (
    SELECT 1 FROM json_each(locks) AS lock
    WHERE NOT EXISTS (SELECT 1 FROM json_each(lock.value) AS principal WHERE principal.value IN {_LIST})))"""


def add_functions(db: sqlite3.Connection, home: Home) -> None:
    db.create_function("path_matches", 2, lambda name, glob: glob_matcher(glob)(home.unpack(name)), deterministic=True)


def scope_clause(db: sqlite3.Connection, scope: Scope, home: Home) -> Clause:
    """The clause is "1" when everything is in scope."""
    clauses: list[Clause] = [_condition(condition) for condition in scope.conditions]
    if scope.principals is not None:
        clauses.append((_UNLOCKED, [to_json(sorted(scope.principals))]))
    if scope.withheld:
        clauses.append((f"name NOT IN {_LIST}", [to_json([home.pack(name) for name in scope.withheld])]))
    if not scope.include_offline and db.execute("SELECT 1 FROM sources WHERE withheld").fetchone():
        clauses.append(("coalesce(source, '') NOT IN (SELECT location FROM sources WHERE withheld)", []))
    return _joined(clauses, "AND") if clauses else ("1", [])


def _joined(clauses: list[Clause], word: str) -> Clause:
    sql = f" {word} ".join(sql for sql, _ in clauses) or "0"
    return f"({sql})", [value for _, values in clauses for value in values]


def _condition(condition: Condition) -> Clause:
    negation = "NOT " if condition.operator == "!=" else ""
    if condition.key == "path":
        sql = "EXISTS (SELECT 1 FROM json_each(?) AS glob WHERE path_matches(documents.name, glob.value))"
        return negation + sql, [to_json(condition.values)]
    sql, values = _joined(_equal(condition) if condition.operator in ("=", "!=") else _in_range(condition), "OR")
    return f"documents.id {negation}IN (SELECT document FROM facts WHERE key = ? AND {sql})", [condition.key, *values]


def _equal(condition: Condition) -> list[Clause]:
    """A date equals every moment within it."""
    periods = [period for value in condition.values[:100] if (period := as_period(value))]
    within: list[Clause] = [("(number IS NULL AND moment >= ? AND moment < ?)", list(period)) for period in periods]
    return [(f"value IN {_LIST}", [to_json(condition.values)]), *within]


def _in_range(condition: Condition) -> list[Clause]:
    [value], operator = condition.values, condition.operator
    clauses: list[Clause] = []
    if (number := as_number(value)) is not None:
        clauses.append((f"number {operator} ?", [number]))
    if period := as_period(value):
        comparison, edge = {">": (">=", 1), ">=": (">=", 0), "<": ("<", 0), "<=": ("<", 1)}[operator]
        only_dates = "number IS NULL AND " if number is not None else ""
        clauses.append((f"({only_dates}moment {comparison} ?)", [period[edge]]))
    return clauses
