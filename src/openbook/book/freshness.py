"""Sees to it that nothing is read from the index that has left its file."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace

from openbook.errors import DamagedError, StoreError
from openbook.sources.folder import is_unchanged
from openbook.store import Scope, Store, StoredDocument, View

log = logging.getLogger("openbook")


class OutOfDate(Exception):
    def __init__(self, names: set[str]) -> None:
        self.names = names


def check_current(view: View, documents: Iterable[StoredDocument]) -> None:
    """Called by a read, on the documents behind what it will return, before it does any costly work on them."""
    local = {source.location for source in view.sources() if source.is_here}
    files = {document.name: document for document in documents if document.source in local}
    if changed := {name for name, file in files.items() if not is_unchanged(name, file.version, file.digest)}:
        raise OutOfDate(changed)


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
