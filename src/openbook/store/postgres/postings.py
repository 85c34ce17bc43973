"""Makes a document's postings, and makes them all anew when the analyzer has changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

from openbook.language import terms as analyzer
from openbook.records import Passage
from openbook.store import rows
from openbook.store.postgres import schema
from openbook.store.postgres.session import Session

Posting = tuple[int, int, bytes]
COLUMN_TYPES = ("int8", "int8", "bytea")


def are_current(db: Session) -> bool:
    return bool(rows.get_meta(db, "terms") == analyzer.VERSION)


def made_from(document: int, passages: Sequence[Passage], path: str, language: str) -> tuple[list[Posting], int]:
    """Also how many terms the document has."""
    terms = [_terms(rows.keyword_text(passage, at, path), language) for at, passage in enumerate(passages)]
    return list(_postings(document, terms)), sum(map(len, terms))


def rebuild(db: Session) -> None:
    """A new Unicode or stemmer changes few words, so only the documents whose postings differ are written."""
    for number, *row in db.execute(f"SELECT id, {rows.DOCUMENT_COLUMNS} FROM documents WHERE passages > 0"):
        document = rows.Codec().document(tuple(row))
        stored = db.execute("SELECT text, record FROM passages WHERE document = ? ORDER BY position", [number])
        path = rows.path_words(document)
        made, size = made_from(number, [rows.passage_from(*found) for found in stored], path, document.language)
        if set(made) != set(db.execute("SELECT term, document, entries FROM postings WHERE document = ?", [number])):
            db.execute("DELETE FROM postings WHERE document = ?", [number])
            db.copy("postings", COLUMN_TYPES, made)
            db.execute("UPDATE documents SET terms = ?, path_words = ? WHERE id = ?", (size, path, number))
    rows.set_meta(db, "terms", analyzer.VERSION)


@lru_cache(100_000)
def _chunk_terms(chunk: str, language: str) -> tuple[int, ...]:
    return tuple(map(schema.number_of, analyzer.Analyzer(language).terms(chunk)))


def _terms(text: str, language: str) -> list[int]:
    return list(chain.from_iterable(_chunk_terms(chunk, language) for chunk in text.split()))


def _postings(document: int, terms: list[list[int]]) -> Iterator[Posting]:
    total, entries = sum(map(len, terms)), defaultdict[int, list[bytes]](list)
    for position, own in enumerate(terms):
        passage, length = document << schema.POSITION_BITS | position, min(len(own), 0xFFFF)
        for term, count in Counter(own).items():
            entries[term].append(schema.pack_posting(passage, total, length, min(count, 0xFF)))
    for term, found in sorted(entries.items()):
        for start in range(0, len(found), schema.POSTINGS_IN_ROW):
            yield term, document, b"".join(found[start : start + schema.POSTINGS_IN_ROW])
