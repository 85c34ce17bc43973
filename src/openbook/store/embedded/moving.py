"""Lets an index be moved, with its documents or without them."""

import os
import sqlite3
from pathlib import Path

from openbook.sources.folder import is_within
from openbook.store.rows import Codec, decoding, get_meta, set_meta

_PATHS = (
    ("documents", "name"),
    ("sources", "location"),
    ("documents", "source"),
    ("rules", "path"),
    ("rules", "origin"),
    ("imprints", "name"),
    ("folders", "name"),
)
_MARK = "\x01"  # No stored name holds a control character of its own at the start.


class Home(Codec):
    """Paths under the folder that holds the index are stored relative to it, so that the two can move together."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._prefix = str(folder).rstrip(os.sep)

    def pack(self, name: str) -> str:
        is_inside = name.startswith(self._prefix + os.sep) or name == self._prefix
        return _MARK + name[len(self._prefix) :] if is_inside else name

    def unpack(self, stored: str) -> str:
        return self._prefix + stored[1:] if stored.startswith(_MARK) else stored


@decoding
def find_home(db: sqlite3.Connection, parent: Path) -> Home:
    """The index's present folder if its documents came along, or else the folder that it was made in."""
    here, made_in = Home(parent), Home(Path(get_meta(db, "home") or parent))
    if made_in.folder == parent:
        return here
    inside = "SELECT {1} FROM {0} WHERE {1} > char(1) AND {1} < char(2) LIMIT 100"
    names = [name for column in _PATHS[:2] for (name,) in db.execute(inside.format(*column))]
    came_along, stayed = (sum(os.path.lexists(home.unpack(name)) for name in names) for home in (here, made_in))
    return here if came_along and came_along >= stayed / 2 else made_in


def settle(db: sqlite3.Connection, home: Home) -> None:
    """In a new home, other paths are inside it, and the rules of the folders above the old one no longer reach it."""
    old = get_meta(db, "home")
    if old == str(home.folder):
        return
    set_meta(db, "home", str(home.folder))
    for path, principals in db.execute("SELECT path, principals FROM rules WHERE NOT is_exact").fetchall():
        if old and is_within(old, path):
            db.execute(
                "INSERT OR IGNORE INTO rules VALUES (?, ?, 1, ?, 0)", (home.pack(str(home.folder)), principals, path)
            )
    db.create_function("packed", 1, lambda path: path and home.pack(path), deterministic=True)
    for table, column in _PATHS:
        db.execute(f"UPDATE OR IGNORE {table} SET {column} = packed({column}) WHERE {column} != packed({column})")
