"""The writes that are the same SQL in both stores: all but the passages, the keywords and the vectors."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from openbook.records import Rule
from openbook.store import rows
from openbook.store.protocol import Imprint, SourceRecord, StoredDocument
from openbook.store.sql import Connection
from openbook.store.values import as_number, as_period, as_text


class SqlWriter:
    def __init__(self, db: Connection, codec: rows.Codec) -> None:
        self._db, self._codec = db, codec

    def describe(self, document: StoredDocument) -> None:
        self._save(document)

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            if (number := self._empty(name)) is not None:
                self._db.execute("DELETE FROM facts WHERE document = ?", (number,))
                self._db.execute("DELETE FROM documents WHERE id = ?", (number,))
                self._db.execute("UPDATE imprints SET name = NULL WHERE name = ?", (self._codec.pack(name),))

    def save_source(self, source: SourceRecord) -> None:
        update = "UPDATE SET withheld = excluded.withheld, record = excluded.record"
        self._db.execute(
            f"INSERT INTO sources VALUES (?, ?, ?) ON CONFLICT (location) DO {update}", self._codec.source_row(source)
        )

    def delete_source(self, location: str) -> None:
        self._db.execute("DELETE FROM sources WHERE location = ?", (self._codec.pack(location),))

    def save_rules(self, rules: Iterable[Rule]) -> None:
        statement = "INSERT INTO rules VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        self._db.executemany(statement, map(self._codec.rule_row, rules))

    def delete_rules(self, rules: Iterable[Rule]) -> None:
        statement = "DELETE FROM rules WHERE path = ? AND principals = ? AND inherited = ?"
        self._db.executemany(statement, (self._codec.rule_row(rule)[:3] for rule in rules))

    def save_imprints(self, imprints: Iterable[Imprint]) -> None:
        stored = list(map(self._codec.imprint_row, imprints))
        self._db.executemany("DELETE FROM imprints WHERE name = ?", (row[:1] for row in stored if row[0]))
        self._db.executemany(
            f"INSERT INTO imprints ({rows.IMPRINT_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", stored
        )

    def delete_imprints(self, imprints: Iterable[Imprint]) -> None:
        self._db.executemany("DELETE FROM imprints WHERE id = ?", ((imprint.id,) for imprint in imprints))

    def save_folders(self, names: Mapping[str, str]) -> None:
        statement = "INSERT INTO folders VALUES (?, ?) ON CONFLICT (identity) DO UPDATE SET name = excluded.name"
        self._db.executemany(statement, ((key, self._codec.pack(name)) for key, name in sorted(names.items())))

    def _save(self, document: StoredDocument) -> int:
        updated = rows.DOCUMENT_COLUMNS.replace("passages, ", "")
        row = self._codec.document_row(replace(document, passages=0))
        [(number,)] = self._db.execute(
            f"INSERT INTO documents ({rows.DOCUMENT_COLUMNS}, path_words) VALUES ({'?, ' * len(row)} '')"
            f" ON CONFLICT (name) DO UPDATE SET ({updated}) = (excluded.{updated.replace(', ', ', excluded.')})"
            " RETURNING id",
            row,
        )
        self._db.execute("DELETE FROM facts WHERE document = ?", (number,))
        facts = dict.fromkeys(
            (key, as_text(value))
            for key, values in document.metadata.items()
            for value in (values if isinstance(values, list) else [values])
        )
        self._db.executemany(
            "INSERT INTO facts VALUES (?, ?, ?, ?, ?)",
            [(number, key, text, as_number(text), (as_period(text) or [None])[0]) for key, text in facts],
        )
        return int(number)

    def _empty(self, name: str) -> int | None:
        """Take all of a document's text out of the index, and return its id."""
        found = self._db.execute("SELECT id FROM documents WHERE name = ?", (self._codec.pack(name),))
        if not (row := found.fetchone()):
            return None
        [number] = row
        self._remove_passages(number)
        self._db.execute("DELETE FROM originals WHERE document = ?", (number,))
        return int(number)

    def _remove_passages(self, document: int) -> None:
        raise NotImplementedError
