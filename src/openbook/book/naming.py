"""Finds the source, rule or document that a caller's name stands for."""

import os
from pathlib import Path

from openbook.book.arguments import StrPath, anchored_glob, existing_path, real_path, text_from
from openbook.errors import NotFoundError, UsageError
from openbook.indexing.labels import is_glob
from openbook.paths import resolved
from openbook.sources.folder import is_within
from openbook.store import StoredDocument, View


def indexed_path(view: View, given: StrPath) -> str:
    """A path as the index names it. A source keeps its name if it is moved away, and a link is left in its place."""
    real = real_path(given)
    for source in view.sources():
        if source.is_local and is_within(real, target := resolved(source.location)):
            return source.location + real.removeprefix(target)
    return real


def source_location(view: View, given: StrPath) -> str:
    """A source by its location, by the address that it was added with, or by its path from here."""
    name = os.fspath(given)
    for source in view.sources():
        if name.rstrip("/") in (source.location.rstrip("/"), source.options.get("address")):
            return source.location
    return name if "://" in name else indexed_path(view, name)


def rule_path(view: View, given: StrPath) -> str:
    """A source's location or a document's id as it is, a glob, or else a local path."""
    name = os.fspath(given)
    if view.document(name) or any(source.location == name for source in view.sources()):
        return name
    if is_glob(name):
        return indexed_path(view, glob) if Path(glob := anchored_glob(name)).is_absolute() else glob
    path = indexed_path(view, name)
    if not any(rule.path == path for rule in view.rules()):
        existing_path(name)
    return path


def find_document(view: View, given: StrPath) -> StoredDocument:
    """By its name, its path from here, or the end of its path."""
    name = text_from(os.fspath(given))
    if document := view.document(name) or view.document(indexed_path(view, name)):
        return document
    ending = os.sep + str(Path(name))
    names = sorted(known for known in view.inventory() if known.endswith(ending))
    if len(names) > 1:
        raise UsageError(f"{name} could be any of {len(names)} documents, such as {names[0]} and {names[1]}.")
    if names and (document := view.document(names[0])):
        return document
    raise NotFoundError(f"{name} is not a document in the index. `openbook status` lists what was left out.")
