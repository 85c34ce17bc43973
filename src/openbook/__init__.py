"""Ask your documents, and get answers that you can check."""

from typing import TYPE_CHECKING, Any

from openbook.errors import (
    BusyError,
    ModelError,
    NotFoundError,
    OpenbookError,
    ReadError,
    SourceOfflineError,
    StoppedError,
    StoreError,
    UsageError,
)
from openbook.records import (
    Answer,
    Block,
    Citation,
    Claim,
    Diagnosis,
    Document,
    Hit,
    LogEntry,
    Passage,
    Problem,
    Progress,
    Report,
    Status,
    Trace,
    Verdict,
)

if TYPE_CHECKING:
    from openbook.book import Book, open_private

    open = Book

__all__ = [
    "Answer",
    "Block",
    "Book",
    "BusyError",
    "Citation",
    "Claim",
    "Diagnosis",
    "Document",
    "Hit",
    "LogEntry",
    "ModelError",
    "NotFoundError",
    "OpenbookError",
    "Passage",
    "Problem",
    "Progress",
    "ReadError",
    "Report",
    "SourceOfflineError",
    "Status",
    "StoppedError",
    "StoreError",
    "Trace",
    "UsageError",
    "Verdict",
    "open",
    "open_private",
]


def __getattr__(name: str) -> Any:
    """The facade loads on first use, so that `--help` and reading processes do not pay for it."""
    if name not in ("Book", "open", "open_private"):
        raise AttributeError(f"module 'openbook' has no attribute {name!r}")
    from openbook.book import Book, open_private

    return open_private if name == "open_private" else Book
