"""How records are written as rows, and read back."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache, wraps
from typing import Any

from openbook.errors import BrokenRecordError
from openbook.language.names import file_name, names_of, path_parts
from openbook.language.terms import IN_PATH, Analyzer
from openbook.records import Passage, Problem, Rule, Span
from openbook.store.protocol import Imprint, Locks, SourceRecord, StoredDocument
from openbook.store.sql import Connection

DOCUMENT_COLUMNS = "name, source, version, recipe, digest, language, passages, locks, problem, record"
IMPRINT_COLUMNS = "name, place, digest, version, locks, first, last, hashes, former"
_IN_RECORD = ("reader", "title", "content_metadata", "given_metadata", "metadata", "allow", "is_skipped")
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
RESTORE = "Restore it from a backup, or move its folder away and add the sources again."


def decoding[**P, T](decode: Callable[P, T]) -> Callable[P, T]:
    """A disk can damage a row in ways that the database does not notice."""

    @wraps(decode)
    def checked(*values: P.args, **options: P.kwargs) -> T:
        try:
            return decode(*values, **options)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise BrokenRecordError(f"A record in the index is damaged. {RESTORE}") from error

    return checked


def get_meta(db: Connection, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row and row[0]


def set_meta(db: Connection, key: str, value: str | int | None) -> None:
    db.execute("INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", (key, value))


class Codec:
    def pack(self, name: str) -> str:
        """A name as it is stored."""
        return name

    def unpack(self, stored: str) -> str:
        return stored

    def document_row(self, document: StoredDocument) -> tuple[Any, ...]:
        return (
            self.pack(document.name),
            document.source and self.pack(document.source),
            document.version,
            document.recipe,
            document.digest,
            document.language,
            document.passages,
            to_json(document.locks) if document.locks else None,
            document.problem,
            to_json({name: getattr(document, name) for name in _IN_RECORD}),
        )

    @decoding
    def document(self, row: tuple[Any, ...]) -> StoredDocument:
        name, source, version, recipe, digest, language, passages, locks, problem, record = row
        rest = json.loads(record)
        if rest["allow"] is not None:
            rest["allow"] = tuple(rest["allow"])
        return StoredDocument(
            self.unpack(name),
            source and self.unpack(source),
            version,
            digest,
            recipe,
            language=language,
            passages=passages,
            locks=locks_from(locks),
            problem=problem,
            **rest,
        )

    def source_row(self, source: SourceRecord) -> tuple[Any, ...]:
        record: dict[str, Any] = asdict(source)
        del record["is_elsewhere"]
        for key in ("skipped", "problems"):
            record[key] = [(self.pack(found.document), found.reason) for found in getattr(source, key)]
        return self.pack(record.pop("location")), source.is_local and source.offline is not None, to_json(record)

    @decoding
    def source(self, location: str, record: str) -> SourceRecord:
        fields = json.loads(record)
        for key in ("skipped", "problems"):
            fields[key] = tuple(Problem(self.unpack(name), reason) for name, reason in fields[key])
        return SourceRecord(self.unpack(location), **fields)

    def rule_row(self, rule: Rule) -> tuple[Any, ...]:
        return self.pack(rule.path), to_json(rule.principals), rule.inherited, self.pack(rule.origin), rule.is_exact

    @decoding
    def rule(self, row: tuple[Any, ...]) -> Rule:
        path, principals, inherited, origin, is_exact = row
        return Rule(
            self.unpack(path), tuple(json.loads(principals)), bool(inherited), self.unpack(origin), bool(is_exact)
        )

    def imprint_row(self, imprint: Imprint) -> tuple[Any, ...]:
        name, place, digest, version, locks, ends, hashes, former, _ = imprint
        return name and self.pack(name), place, digest, version, to_json(locks), *ends, hashes, former

    def imprint(self, row: tuple[Any, ...]) -> Imprint:
        name, place, digest, version, locks, first, last, hashes, former, number = row
        name = name and self.unpack(name)
        return Imprint(name, place, digest, version, locks_from(locks), (first, last), hashes or b"", former, number)


@lru_cache(1024)
def locks_from(stored: str | None) -> Locks:
    return tuple(map(tuple, json.loads(stored))) if stored else ()


def passage_record(passage: Passage) -> str:
    p = passage
    return to_json([p.headings, p.part, p.page, p.spans, p.context, p.header_end, p.continues])


@decoding
def passage_from(text: str, record: str) -> Passage:
    headings, part, page, spans, *rest = json.loads(record)
    own_spans = tuple(Span(kind, start, end, lines and (lines[0], lines[1])) for kind, start, end, lines in spans)
    return Passage(text, tuple(headings), part, page, own_spans, *rest)


def vector_key(passage: Passage) -> bytes:
    return hashlib.sha256(passage.model_text.encode()).digest()[:16]


def text_id(passage: Passage) -> int:
    return int.from_bytes(hashlib.sha256(passage.text.encode()).digest()[:8], signed=True)


def path_words(document: StoredDocument) -> str:
    """What keyword search sees of a document's name: the file and its two nearest folders, and what it is called."""
    called = sorted(names_of(document.title) | file_name(document.name))
    analyzer, ending = Analyzer(document.language), " ".join(path_parts(document.name)[-3:])
    path = " ".join(IN_PATH + term for chunk in ending.split() for term in analyzer.terms(chunk))
    return f"{path}\n{' '.join(called)}"


def keyword_text(passage: Passage, position: int, path_words: str) -> str:
    """A passage that opens a document or a section also bears its name, for the second hop."""
    path, _, called = path_words.rpartition("\n")
    names = set(called.split() if position == 0 else ())
    kinds = {span.kind for span in passage.spans}
    is_definition = kinds == {"code"} and not passage.continues and "".join(passage.headings[-1:]) in passage.text
    if passage.headings and ("heading" in kinds or is_definition):
        names |= names_of(passage.headings[-1])
    return f"{path} {passage.model_text} {' '.join(sorted(names))}"
