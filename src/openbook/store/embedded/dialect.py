"""SQLite's way of saying what differs between the stores."""

import sqlite3

from openbook.store.globs import regex_matches
from openbook.store.rows import Codec


class Sqlite:
    is_text_among = is_number_among = "IN (SELECT value FROM json_each(?))"
    is_unlocked = f"""NOT EXISTS (
        SELECT 1 FROM json_each(locks) AS lock
        WHERE NOT EXISTS (SELECT 1 FROM json_each(lock.value) AS principal WHERE principal.value {is_text_among}))"""
    path_matches = "path_matches(documents.name, ?)"


def add_functions(db: sqlite3.Connection, codec: Codec) -> None:
    def path_matches(name: str, expression: str) -> bool:
        return regex_matches(expression, codec.unpack(name))

    db.create_function("path_matches", 2, path_matches, deterministic=True)
