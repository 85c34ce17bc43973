"""Gathers what could not be read, and what was left out."""

from collections.abc import Iterable

from openbook.access.rules import HELD
from openbook.records import Problem, Rule
from openbook.store import SourceRecord, View


def held_documents(rules: Iterable[Rule]) -> tuple[Problem, ...]:
    held = sorted((rule.path, rule.origin or "a removed document") for rule in rules if rule.principals == HELD)
    return tuple(Problem(name, f"may hold restricted text from {origin}") for name, origin in held)


def troubles(
    view: View, sources: list[SourceRecord], *, with_put: bool = False
) -> tuple[tuple[Problem, ...], tuple[Problem, ...]]:
    """The problems of these sources, and what was skipped in them."""
    locations = {source.location for source in sources}
    troubled = [d for d in view.documents(troubled=True) if d.source in locations or (with_put and not d.source)]
    problems = {Problem(d.name, d.problem or "") for d in troubled if not d.is_skipped}
    problems.update(found for source in sources for found in source.problems)
    skipped = {Problem(d.name, d.problem or "") for d in troubled if d.is_skipped}
    skipped.update(found for source in sources for found in source.skipped if found.document not in locations)
    return tuple(sorted(problems, key=lambda found: found.document)), tuple(
        sorted(skipped, key=lambda found: found.document)
    )
