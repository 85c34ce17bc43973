"""Sees to it that nothing is read from the index that has left its file."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from openbook.errors import DamagedError, StoreError
from openbook.sources.folder import facts_of, is_unchanged
from openbook.store import Scope, Store, StoredDocument, View

log = logging.getLogger("openbook")
_SAVE_SECONDS = 60
_MOST_FRESH = 32


class OutOfDate(Exception):
    def __init__(self, names: set[str]) -> None:
        self.names = names


def check_current(view: View, documents: Iterable[StoredDocument]) -> None:
    """Called by a read, on the documents behind what it will return, before it does any costly work on them."""
    local = {source.location for source in view.sources() if source.is_here}
    files = {document.name: document for document in documents if document.source in local}
    if changed := {name for name, file in files.items() if not is_unchanged(name, file.version, file.digest)}:
        raise OutOfDate(changed)


class FreshFiles:
    """Files that were read moments after a change, and so perhaps in the middle of a save.

    A search checks only the files behind its hits, and a file that was read empty or in half is behind none.
    """

    def __init__(self) -> None:
        self._read: dict[str, tuple[StoredDocument, float]] = {}

    def note(self, document: StoredDocument) -> None:
        facts = facts_of(document.version)
        if not facts or time.time() - facts.changed / 1e9 < _SAVE_SECONDS:
            self._read.pop(document.name, None)
            self._read[document.name] = document, time.monotonic()
            # The oldest go, but those without text go last. Seldom, since a large sync notes every file.
            if len(self._read) > 2 * _MOST_FRESH:
                self._read = dict(sorted(self._read.items(), key=lambda item: not item[1][0].passages)[-_MOST_FRESH:])

    def changed(self) -> set[str]:
        """Each is told once."""
        found = set()
        for name, (document, read_at) in self._read.copy().items():
            if os.path.lexists(name) and not is_unchanged(name, document.version, document.digest):
                found.add(name)
            if name in found or (document.passages and time.monotonic() - read_at > _SAVE_SECONDS):
                self._read.pop(name, None)
        return found


def read_current[T](
    store: Store, scope: Scope, read: Callable[[View, Scope], T], reread: Callable[[set[str]], None]
) -> T:
    """A changed file is indexed again, once. If that fails, or it is gone or changes again, it is withheld."""
    scope = replace(scope, include_offline=False)
    tried: set[str] = set()
    was_damaged = False
    while True:
        try:
            with store.view(scope) as view:
                return read(view, scope)
        except OutOfDate as found:
            changed = found.names
        except DamagedError:
            if was_damaged:
                raise
            was_damaged = True  # The store has mended itself.
            continue
        if changed & tried:
            scope = replace(scope, withheld=scope.withheld | _all_out_of_date(store, scope, changed & tried))
        if new := changed - tried:
            tried |= new
            try:
                reread(new)
            except StoreError as error:  # It is read-only, full or busy.
                log.debug("Changed files are withheld: %s", error)


def _all_out_of_date(store: Store, scope: Scope, known: set[str]) -> set[str]:
    """Where many files are gone, as when a folder was moved, finding them a few at a time would take a search each."""
    if len(known) + len(scope.withheld) < 10:
        return known
    with store.view(scope) as view:
        try:
            check_current(view, (document for document in view.documents() if document.passages))
        except OutOfDate as found:
            return known | found.names
    return known
