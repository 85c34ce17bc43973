"""What the shells share: the book, the lanes to it, and the thread that keeps it up to date."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from openbook.book import Book
from openbook.errors import OpenbookError
from openbook.records import Problem, Progress
from openbook.server.lanes import Lane
from openbook.settings import usable_cores

log = logging.getLogger("openbook")
_RETRY_SECONDS = 5
_CHATS_AT_ONCE = 8


class Service:
    """Each kind of work has its own lane, so that slow answers starve no search."""

    def __init__(self, book: Book) -> None:
        self.book, cores = book, min(usable_cores(), 8)
        self.has_chat_model = book.pipeline.model is not None
        self.searches = Lane("searches", cores, 64)
        self.answers = Lane("questions", _CHATS_AT_ONCE if self.has_chat_model else max(cores // 2, 1), 32)
        self.reads = Lane("requests", 4, 128)
        self.pictures = Lane("pictures", 1, 8)
        self.changes = Lane("changes", 1, 8)
        self.lanes = (self.searches, self.answers, self.reads, self.pictures, self.changes)
        self.progress: Progress | None = None

    def note_progress(self, progress: Progress) -> None:
        self.progress = progress if progress.done < progress.total else None

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        # A long first sync cannot be interrupted, but the index is sound wherever it ends.
        watcher = threading.Thread(target=self._watch, args=(stop,), name="openbook-watcher", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            for lane in self.lanes:
                lane.close()
            watcher.join(10)

    def _watch(self, stop: threading.Event) -> None:
        said, held = "", set[Problem]()
        while not stop.is_set():
            try:
                for report in self.book.watch(stop):
                    said = ""
                    for source in report.offline:
                        log.warning("The source %s is offline: %s.", source.document, source.reason)
                    for found in set(report.held) - held:
                        log.warning("%s is held for the owner alone. See `openbook status`.", found.document)
                    held = set(report.held)
            except Exception as error:  # Whatever it was, a server that no longer syncs would go stale in silence.
                if said != (said := str(error)):
                    is_bug = not isinstance(error, OpenbookError)
                    log.warning("The index is not being kept up to date: %s", error, exc_info=is_bug)
                stop.wait(_RETRY_SECONDS)
