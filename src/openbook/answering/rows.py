"""Mends the generator's slips in a table: it often takes the wrong row, or the wrong cell of the right one."""

import re
from collections.abc import Sequence

from openbook.answering.excerpts import Excerpt, find_words
from openbook.language.query import content_terms

_KINDS = (  # How a question asks for it, and how a cell or its column shows it.
    (
        r"\bhow (?:long|soon|quickly|fast)\b",
        r"\d ?(?:\w+ )?(?:second|minute|hour|day|week|month|year)s?\b|\b(?:time|duration)\b",
    ),
    (r"\bcosts?\b|\bprice\b|\bfee\b", r"[$€£¥]|\b(?:euros?|dollars?|pounds?|eur|usd|gbp|price|cost|fee)\b"),
)


def is_row(excerpt: Excerpt) -> bool:
    return excerpt.spans[0].kind in ("table", "row")


def better_row(question: str, support: Excerpt, parts: Sequence[Excerpt]) -> Excerpt | None:
    """Another row of the same table that has more of the question."""
    asked = content_terms(question) - content_terms(support.header)
    rows = [part for part in parts if is_row(part) and part.header == support.header] if is_row(support) else []
    best = max([support, *rows], key=lambda row: len(asked & content_terms(row.text)))
    return None if best is support else best


def better_cell(question: str, row: Excerpt, short: str) -> str:
    """The cell under the column that the question names, or of the kind that it asks for. Else `short` itself."""
    columns, cells = (_cells(line) for line in (row.header.rpartition("\n")[2], row.text))
    own = next((at for at, cell in enumerate(cells) if find_words(short, cell)), None)
    if not is_row(row) or own is None or len(columns) != len(cells):
        return short
    asked = content_terms(question)
    named = [at for at, cell in enumerate(cells) if content_terms(cell) & asked]
    # "Which country has a price of 85?" names the column of what it gives, and not of what it wants.
    others = [at for at, cell in enumerate(cells) if cell and at not in named]

    def fit(at: int) -> int:
        shown = f"{columns[at]} | {cells[at]}"
        is_of_kind = any(re.search(asks, question, re.I) and re.search(shows, shown, re.I) for asks, shows in _KINDS)
        return len(asked & content_terms(columns[at])) + is_of_kind

    best = max([own, *others], key=fit)
    return cells[best] if best != own and not re.match(r"\W*(?:which|who|where)\b", question, re.I) else short


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]
