"""Keeps an index up to date for as long as it runs."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

from openbook.errors import BusyError
from openbook.records import Problem, Report
from openbook.sources.folder import is_within
from openbook.store import Store

log = logging.getLogger("openbook")
_TICK_MS = 500
_TICKS_BETWEEN_SCANS = 120  # Network drives send no events, and a drive that comes back sends none either.


def watch(store: Store, sync: Callable[[bool], Report], stop: threading.Event) -> Iterator[Report]:
    """`sync` is told whether folders may have changed, and returns soon even if vectors are left to make."""
    is_first, offline = True, tuple[Problem, ...]()
    while not stop.is_set():
        roots = _roots(store)
        with closing(_events(store, roots, stop)) as events:
            for has_changed in events:
                is_behind = True
                while is_behind and not stop.is_set():
                    try:
                        report = sync(has_changed)
                    except BusyError as error:
                        log.warning("%s", error)
                        continue
                    if is_first or report.has_changes or (report.offline and report.offline != offline):
                        yield report
                    offline = report.offline if has_changed or report.offline else offline
                    is_first, is_behind, has_changed = False, bool(report.embedded and report.without_vector), True
                if _roots(store) != roots:
                    break


def _roots(store: Store) -> list[Path]:
    with store.view() as view:
        paths = [Path(source.location) for source in view.sources() if source.is_here]
    # An editor saves by replacing the file, which would end a watch on the file itself.
    return sorted({path if path.is_dir() else path.parent for path in paths if path.exists()})


def _events(store: Store, roots: list[Path], stop: threading.Event) -> Generator[bool]:
    """The first comes once the watch is in place, so that no change falls between it and the first sync."""
    import watchfiles

    def is_of_interest(_: object, path: str) -> bool:
        return not is_within(path, store.location) and ".git" not in Path(path).parts

    tick = 0
    try:
        while not roots and not stop.is_set():
            yield tick % _TICKS_BETWEEN_SCANS == 0
            tick += 1
            stop.wait(_TICK_MS / 1000)
        for changes in watchfiles.watch(
            *roots,
            watch_filter=is_of_interest,
            debounce=500,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        ):
            yield bool(changes) or tick % _TICKS_BETWEEN_SCANS == 0
            tick += 1
    except OSError as error:  # A root has just gone, or the system has no watches left.
        log.warning("Cannot watch for changes (%s), so the folders are checked every few seconds.", error)
        while not stop.wait(2):
            yield True
