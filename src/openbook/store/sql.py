"""The little that differs between SQLite and PostgreSQL in the statements that both stores share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol


class Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...

    def fetchone(self) -> Any: ...


class Connection(Protocol):
    """Values are marked with a question mark."""

    def execute(self, statement: str, values: Sequence[Any] = ..., /) -> Rows: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Dialect(Protocol):
    is_text_among: str
    """Follows a text, and takes one JSON list."""
    is_number_among: str
    is_unlocked: str
    """Whether a JSON list of principals has one out of each group in `locks`."""
    path_matches: str
    """Whether the document's name matches a regular expression."""
