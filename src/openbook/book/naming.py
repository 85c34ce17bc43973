"""Finds the source, rule or document that a caller's name stands for."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from openbook.access.rules import glob_covers, is_glob, lies_under
from openbook.book.arguments import StrPath, anchored_glob, existing_path, real_path, text_from
from openbook.errors import NotFoundError, UsageError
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
    """A source's location or a document's id as it is, an address, a glob, a local path, or the start of some ids."""
    name = os.fspath(given)
    if view.put_among([name]) or any(source.location == name for source in view.sources()):
        return name
    if "://" in name:
        return _address(view, name)
    if view.document(name):
        return name
    if is_glob(name):
        return indexed_path(view, glob) if Path(glob := anchored_glob(name)).is_absolute() else glob
    path, start, ruled = indexed_path(view, name), name.rstrip("/"), {rule.path for rule in view.rules()}
    names = view.names()
    if path in ruled or any(lies_under(known, path) for known in names):
        return path
    if start in ruled or (start and any(lies_under(known, start) for known in names)):
        return start
    existing_path(name)
    return path


def _address(view: View, typed: str) -> str:
    """As its source spells it. The message does not repeat it, since it may hold a password."""
    scheme, _, rest = typed.partition("://")
    if scheme == "sqlite":
        file, mark, table = rest.removeprefix("/").partition("#")
        rest = f"/{Path(file).resolve()}{mark}{table}"
    host, slash, path = rest.partition("/")
    host, is_web = host.rpartition("@")[2], scheme.lower() in ("http", "https")
    if is_web:
        host, path = host.lower(), path.partition("#")[0].replace(" ", "%20")
    elif typed in (source.options.get("address") for source in view.sources()):
        path = path.partition("?")[0]
    # A site that was added by http may have led on to https.
    schemes = dict.fromkeys([scheme.lower(), *(("https", "http") if is_web else ())])
    spellings = [
        f"{each}://{host}{slash}{spelt}".rstrip("/")
        for each in schemes
        for spelt in (path, unquote(path), quote(path, "/%?=&*"))
    ]
    exact = {
        known.rstrip("/"): known for known in (*(s.location for s in view.sources()), *(r.path for r in view.rules()))
    }
    names = view.names()
    for address in spellings:
        if address in exact and (exact[address] == address or address not in names):
            return exact[address]
        if any(lies_under(name, address) or (is_glob(address) and glob_covers(address, name)) for name in names):
            return address
    for address in spellings:
        if any(lies_under(address, source.location.rstrip("/")) for source in view.sources()):
            return address
    raise NotFoundError("That address is no part of a source of this index. `openbook status` lists the sources.")


def is_unread(view: View, path: str) -> bool:
    """Whether it is a file or folder in a source that has come since the last sync."""
    is_in_source = any(source.is_here and is_within(path, source.location) for source in view.sources())
    return is_in_source and os.path.lexists(path) and not any(lies_under(name, path) for name in view.names())


def exclusion_path(view: View, given: StrPath) -> str:
    """A document by any of its names, or else what a rule can be put on."""
    with suppress(NotFoundError):
        return find_document(view, given).name
    return rule_path(view, given)


def find_document(view: View, given: StrPath) -> StoredDocument:
    """By its name, its path from here, or the end of its path."""
    name = text_from(os.fspath(given))
    if document := view.document(name) or view.document(indexed_path(view, name)):
        return document
    ending = os.sep + str(Path(name))
    names = sorted(known for known in view.names() if known.endswith(ending))
    if len(names) > 1:
        raise UsageError(f"{name} could be any of {len(names)} documents, such as {names[0]} and {names[1]}.")
    if names and (document := view.document(names[0])):
        return document
    raise NotFoundError(f"{name} is not a document in the index. `openbook status` lists what was left out.")
