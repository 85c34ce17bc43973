"""Turns a scope into one SQL condition on `documents`. Filters and access are decided here, and nowhere else."""

from typing import Any

from openbook.store.filters import Condition
from openbook.store.globs import glob_regex
from openbook.store.protocol import Scope
from openbook.store.rows import Codec, to_json
from openbook.store.sql import Connection, Dialect
from openbook.store.values import as_number, as_period

Clause = tuple[str, list[Any]]
EVERYTHING = "TRUE"


def scope_clause(db: Connection, scope: Scope, dialect: Dialect, codec: Codec) -> Clause:
    clauses = [_condition(condition, dialect) for condition in scope.conditions]
    if scope.principals is not None:
        clauses.append((f"(locks IS NULL OR {dialect.is_unlocked})", [to_json(sorted(scope.principals))]))
    if not scope.include_put:
        clauses.append(("source IS NOT NULL", []))
    if scope.withheld:
        clauses.append((f"NOT name {dialect.is_text_among}", [to_json([codec.pack(name) for name in scope.withheld])]))
    if not scope.include_offline and db.execute("SELECT 1 FROM sources WHERE withheld").fetchone():
        clauses.append(("coalesce(source, '') NOT IN (SELECT location FROM sources WHERE withheld)", []))
    return _joined(clauses, "AND") if clauses else (EVERYTHING, [])


def _joined(clauses: list[Clause], word: str) -> Clause:
    sql = f" {word} ".join(sql for sql, _ in clauses) or "FALSE"
    return f"({sql})", [value for _, values in clauses for value in values]


def _condition(condition: Condition, dialect: Dialect) -> Clause:
    negation = "NOT " if condition.operator == "!=" else ""
    if condition.key == "path":
        either = "|".join(map(glob_regex, condition.values))
        return (negation + dialect.path_matches, [either]) if either else (negation + "FALSE", [])
    tests = _equal(condition, dialect) if condition.operator in ("=", "!=") else _in_range(condition)
    sql, values = _joined(tests, "OR")
    return f"documents.id {negation}IN (SELECT document FROM facts WHERE key = ? AND {sql})", [condition.key, *values]


def _equal(condition: Condition, dialect: Dialect) -> list[Clause]:
    """A date equals every moment within it."""
    periods = [period for value in condition.values[:100] if (period := as_period(value))]
    within: list[Clause] = [("(number IS NULL AND moment >= ? AND moment < ?)", list(period)) for period in periods]
    return [(f"value {dialect.is_text_among}", [to_json(condition.values)]), *within]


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
