"""Indexes for paths that were only asked about. They belong to this user, and the least used are dropped."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from openbook.book.arguments import StrPath, existing_path
from openbook.book.base import own_stages
from openbook.book.book import Book
from openbook.errors import StoreError, UsageError
from openbook.settings import cache_folder

MOST_INDEXES = 20
MOST_BYTES = 2_000_000_000
MOST_DAYS = 30
_PATHS = ".paths.json"


def open_private(paths: Iterable[StrPath] | StrPath, **options: Any) -> Book:
    """A book of just these paths, with their text up to date. It takes the options of `openbook.open`."""
    listed = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    locations = sorted({existing_path(path) for path in listed})
    if not locations:
        raise UsageError("Name at least one file or folder.")
    options.setdefault("log", False)
    book = Book(private_folder(locations, own_stages(options.get("reader"), options.get("chunker"))), **options)
    try:
        known = {source.location for source in book.status().sources}
        if missing := [location for location in locations if location not in known]:
            book.add(*missing, embed=False)
        book.refresh()
    except BaseException:
        book.close()
        raise
    return book


def private_folder(paths: list[str], purpose: str = "") -> Path:
    """Where the index of these paths belongs."""
    shelf, key = cache_folder() / "indexes", json.dumps(paths)
    folder = shelf / hashlib.sha256((key + purpose).encode()).hexdigest()[:16]
    try:
        shelf.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / _PATHS).write_text(key)
    except OSError as error:
        raise StoreError(f"Cannot write to {shelf}: {error.strerror}. Set OPENBOOK_CACHE to another folder.") from error
    _evict(shelf, keep=folder)
    return folder


def _evict(shelf: Path, keep: Path) -> None:
    found = []
    for folder in shelf.iterdir():
        with suppress(OSError, ValueError):  # Another process is making or dropping it.
            note = folder / _PATHS
            is_orphan = not any(Path(path).exists() for path in json.loads(note.read_text()))
            found.append((note.stat().st_mtime, sum(f.stat().st_size for f in folder.iterdir()), is_orphan, folder))
    count = size = 0
    for used, own_size, is_orphan, folder in sorted(found, reverse=True):
        count, size = count + 1, size + own_size
        is_surplus = count > MOST_INDEXES or size > MOST_BYTES or time.time() - used > MOST_DAYS * 86_400
        if folder != keep and (is_orphan or is_surplus):
            shutil.rmtree(folder, ignore_errors=True)
            count, size = count - 1, size - own_size
