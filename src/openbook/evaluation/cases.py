"""Reads a set of questions as a person keeps it: JSON Lines, CSV or XLSX, under whichever usual column names."""

import hashlib
import json
import logging
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from openbook.book.arguments import StrPath, existing_path, history_from
from openbook.configuration import suggestion
from openbook.errors import ReadError, UsageError
from openbook.models.chat import Message
from openbook.readers.delimited import delimited_rows
from openbook.readers.grids import Row
from openbook.readers.sheets import xlsx_rows
from openbook.readers.text import decode
from openbook.retrieval import Query

log = logging.getLogger("openbook")
MOST_BYTES = 200_000_000
_COLUMNS = {
    "question": "question query q text prompt userinput",
    "answer": "answer a groundtruth reference gold",
    "quote": "quote evidence passage excerpt context",
    "document": "document doc file filename source path",
    "unanswerable": "unanswerable isimpossible noanswer",
    "answerable": "answerable",
    "history": "history",
    "id": "id",
}
_FIELDS = {name: field for field, names in _COLUMNS.items() for name in names.split()}
_YES, _NO = ("true", "yes", "y", "x", "1", "1.0", "unanswerable"), ("false", "no", "n", "0", "0.0")
_FENCE = re.compile(r"\A\s*```\w*$|^```\s*\Z", re.MULTILINE)  # Around a set that was pasted from a chat.
_EMPTY = ("", "-", "–", "n/a", "#n/a", "null")


@dataclass(frozen=True)
class Case:
    question: str
    answers: tuple[str, ...] = ()
    quotes: tuple[str, ...] = ()
    documents: Mapping[str, int] = field(default_factory=dict)
    """How relevant each is, by its name or the end of its path."""
    unanswerable: bool = False
    history: tuple[Message, ...] = ()
    is_judged_by_document: bool = False

    def __post_init__(self) -> None:
        for name in ("answers", "quotes"):
            if isinstance(text := getattr(self, name), str):  # Or each of its letters would be one.
                object.__setattr__(self, name, (text,))

    @property
    def key(self) -> str:
        """It stays when a label is mended or a row is moved, so that runs remain comparable."""
        return hashlib.sha256(json.dumps([self.question, self.history]).encode()).hexdigest()[:12]

    @property
    def evidence(self) -> tuple[str, ...]:
        """The texts to find. Without a quote or a document, the answer itself must do."""
        return self.quotes or (
            () if self.documents else tuple(a for a in self.answers[:1] if a.lower() not in ("yes", "no"))
        )

    @property
    def is_labelled(self) -> bool:
        return not self.unanswerable and bool(self.evidence or self.documents)


def load_cases(path: StrPath) -> list[Case]:
    file = Path(existing_path(path))
    records = list(records_of(file))
    cases = [case_from(record, f"{file.name}, {place}") for place, record in records]
    columns = {re.sub(r" \d+$", "", column) for _, record in records for column in record}
    lacking = _COLUMNS.keys() - map(_field_of, columns)
    for column in sorted(columns):
        if not _field_of(column) and (guess := suggestion(column.lower(), lacking, 0.8)):
            log.warning("The column %s of %s is left out.%s", column, file.name, guess)
    if not cases:
        raise UsageError(f"{file.name} holds no questions.")
    return cases


def records_of(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        if file.stat().st_size > MOST_BYTES:
            raise UsageError(f"{file.name} is over the limit of {MOST_BYTES / 1e6:.0f} MB.")
        if (data := file.read_bytes()).startswith(b"PK"):
            yield from _from_workbook(file)
        elif (text := _FENCE.sub("", decode(data))).lstrip().startswith(("{", "[")):
            yield from _from_json(text, file.name)
        else:
            losses: list[str] = []
            rows = list(delimited_rows(text.encode(), losses))
            if losses:
                raise UsageError(f"{file.name} {losses[0].partition(', so')[0]}. Mend it.")
            yield from _from_rows(rows, file.name)
    except (OSError, ReadError, zipfile.BadZipFile, KeyError) as error:
        raise UsageError(f"{file.name} cannot be read as JSON Lines, CSV or XLSX: {error}.") from error


def _from_json(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """One object after another, however they are laid out, or an array of them."""
    decoder, at, line = json.JSONDecoder(), 0, 1
    while start := re.compile(r"[^\s,\[\]]").search(text, at):
        line += text.count("\n", at, start.start())
        try:
            record, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{name}, line {line} is not valid JSON: {getattr(error, 'msg', 'too deep')}.") from None
        if not isinstance(record, dict):
            raise UsageError(f'{name}, line {line} is not an object such as {{"question": "..."}}.')
        yield f"line {line}", record
        line += text.count("\n", start.start(), at)


def _from_workbook(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"), file.open("rb") as opened:
        book = openpyxl.load_workbook(opened, read_only=True, data_only=True)
        sheets = {sheet.title: list(xlsx_rows(sheet)) for sheet in book.worksheets}
    with_questions = {title: rows for title, rows in sheets.items() if any(_is_header(cells) for _, cells in rows)}
    for title, rows in (with_questions or sheets).items():
        yield from ((f"sheet {title}, {place}", record) for place, record in _from_rows(rows, file.name))


def _is_header(cells: Iterable[str]) -> bool:
    return "question" in map(_field_of, cells)


def _from_rows(rows: list[Row], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    # A title above the header may be "Questions" too, so the row that names the most columns is taken.
    headers = [
        (len(set(map(_field_of, cells)) - {None}), -at) for at, (_, cells) in enumerate(rows[:30]) if _is_header(cells)
    ]
    if not headers:
        raise UsageError(
            f"{name} has no column named question. The others may be answer, quote, document and unanswerable."
        )
    header = rows[top := -max(headers)[1]][1]
    for number, cells in rows[top + 1 :]:
        if any(map(str.strip, cells[len(header) :])):
            raise UsageError(
                f"{name}, row {number} has more cells than the header. Put text with commas in quotation marks."
            )
        if any(map(str.strip, cells)) and cells != header:
            yield (
                f"row {number}",
                {f"{column} {at}": cell for at, (column, cell) in enumerate(zip(header, cells, strict=False))},
            )


def _field_of(column: str) -> str | None:
    name = re.sub(
        r"^(?:expected|correct|gold|source|supporting)(?=...)", "", re.sub(r"\(.*\)|[^a-z]", "", column.lower())
    )
    return _FIELDS.get(name) or _FIELDS.get(name.removesuffix("s")) or _FIELDS.get(name.removesuffix("text"))


def case_from(record: Mapping[str, Any], place: str) -> Case:
    found: dict[str | None, list[Any]] = {}
    for column, value in record.items():
        if _field_of(column) == "answer" and isinstance(value, Mapping):  # As in SQuAD: {"text": [...]}
            value = value.get("text")
        found.setdefault(_field_of(column), []).extend(value if isinstance(value, list) else [value])
    for item in [item for item in found.get("quote", ()) if isinstance(item, Mapping)]:  # {"doc": ..., "quote": ...}
        for column, value in item.items():
            found.setdefault(_field_of(column), []).append(value)

    def texts(name: str) -> tuple[str, ...]:
        given = (str(value).strip() for value in found.get(name, ()) if not isinstance(value, Mapping | None))
        return tuple(dict.fromkeys(text for text in given if text.lower() not in _EMPTY))

    flags = {name: "".join(texts(name)).lower() for name in ("unanswerable", "answerable")}
    try:
        question = Query((texts("question") or ("",))[0]).text
        if unclear := [flag for flag in flags.values() if flag and flag not in _YES + _NO]:
            raise UsageError(f"Whether it is answerable must be yes or no, not {unclear[0]!r}.")
        history = tuple(history_from(_turns(found.get("history", []))))
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    labels = texts("answer") + texts("quote") + texts("document")
    if (
        flags["unanswerable"] in _YES
        or flags["answerable"] in _NO
        or "unanswerable" in (label.lower() for label in labels)
    ):
        return Case(question, unanswerable=True, history=history)
    return Case(question, texts("answer"), texts("quote"), dict.fromkeys(texts("document"), 1), history=history)


def _turns(given: list[Any]) -> Iterator[Any]:
    """In a spreadsheet's cell: JSON, or the earlier questions, one a line."""
    for item in filter(None, given):
        if not isinstance(item, str):
            yield item
        elif item.lstrip().startswith("["):
            try:
                yield from json.loads(item)
            except ValueError:
                raise UsageError("The history is not valid JSON.") from None
        else:
            yield from ({"role": "user", "content": line} for line in item.splitlines())
