"""What openbook needs of a place that holds documents."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

MOST_BYTES = 500_000_000
"""A larger document is refused unread."""


class Entry(NamedTuple):
    name: str
    """Unique in the index: a path, a URL or the like. Its suffix chooses the reader."""
    version: str | None = None
    """The document is read again when this changes. With None it is read on every sync."""
    size: int = 0
    suffix: str = ""
    """Chooses the reader where the name does not, such as ".html". It is put after the name."""
    metadata: Mapping[str, Any] | None = None
    allow: Sequence[str] | None = None
    """The principals that may see it. None is everyone; an empty list is the owner alone."""


class Skipped(NamedTuple):
    """Something that is left out on purpose."""

    name: str
    reason: str


class Unreadable(NamedTuple):
    """Something that could not be listed. If the failure may pass, what was read of it before is kept."""

    name: str
    reason: str
    may_pass: bool = False


class Source(Protocol):
    @property
    def location(self) -> str:
        """Names the source in `status` and `remove`. It is stored, so it must hold no secret."""

    def scan(self) -> Iterable[Entry | Skipped | Unreadable]:
        """Every document that exists now: the rest are removed. Raises SourceOfflineError if it cannot tell."""

    def read(self, entry: Entry) -> bytes:
        """Raises ReadError or OSError for a document that cannot be read."""
