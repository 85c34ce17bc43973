"""Globs, as the regular expressions that both stores match names with."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from openbook.errors import UsageError

EXACTLY = "exactly:"
"""Marks a path that is no glob, whatever characters it holds."""
_BETWEEN_STARS = re.compile(r"\[\^/\]\*((?:\\.|\[\^?\]?[^]]*\]|[^/\\\[(|])*?)(?=\[\^/\]\*)")
_MOST_DOUBLE_STARS, _LONGEST_GLOB = 4, 2000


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
    except ValueError, re.error:
        raise UsageError(f"{pattern!r} is not a valid glob.") from None
    bodies = (re.sub(r"\?P<\w+>", "?:", found.regex.pattern) for found in patterns if found.regex)
    anchored = (f"^{re.escape(root)}/?{body[1:] if body.startswith('^') else f'.*{body}'}" for body in bodies)
    return "|".join((_at_or_under(pattern), *anchored))


def _at_or_under(path: str) -> str:
    return f"^{re.escape(path.rstrip('/'))}(?:/|$)"
