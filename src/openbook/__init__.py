"""Ask your documents, and get answers that you can check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openbook.book import Book, open_private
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
    """All loads on first use, so that the command is ready for Ctrl-C at once, and pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'openbook' has no attribute {name!r}")
    part = "book" if name in ("Book", "open", "open_private") else "errors" if name.endswith("Error") else "records"
    return getattr(import_module(f"openbook.{part}"), "Book" if name == "open" else name)


def __dir__() -> list[str]:
    return __all__
