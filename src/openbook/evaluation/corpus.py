"""Opens a set of questions together with the documents that it is about."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from openbook.book import Book
from openbook.book.arguments import StrPath, existing_path
from openbook.book.private import private_folder
from openbook.errors import UsageError
from openbook.evaluation.cases import Case, case_from, load_cases, records_of
from openbook.readers.delimited import delimited_rows
from openbook.sources import Entry
from openbook.sources.folder import digest_of

_JUDGEMENTS = ("qrels.tsv", "qrels/test.tsv", "qrels/dev.tsv", "qrels/train.tsv")


class _Corpus:
    """A BEIR corpus as a source. Each entry is a document, named by its id."""

    def __init__(self, file: Path) -> None:
        self.location, self._texts = f"corpus:{file}", dict[str, bytes]()
        for place, entry in records_of(file):
            if "_id" not in entry or "text" not in entry:
                raise UsageError(f"{file.name}, {place} lacks _id or text.")
            heading = f"# {entry['title']}\n\n" if entry.get("title") else ""
            self._texts[str(entry["_id"])] = f"{heading}{entry['text']}\n".encode(errors="replace")

    def scan(self) -> Iterator[Entry]:
        return (Entry(name, digest_of(text), len(text), ".md") for name, text in self._texts.items())

    def read(self, entry: Entry) -> bytes:
        return self._texts[entry.name]


@contextmanager
def open_set(path: StrPath, index: StrPath | None = None, **options: Any) -> Iterator[tuple[Book, list[Case]]]:
    """A file of questions is about the index. A folder brings its own documents, which go into a private one."""
    place = Path(existing_path(path))
    if not place.is_dir():
        cases = load_cases(place)
        with Book(index, create=False, **options) as book:
            yield book, cases
        return
    cases, documents = _folder_set(place)
    with Book(private_folder([str(place)], "set"), **options) as book:
        book.add(documents())
        yield book, cases


def _folder_set(folder: Path) -> tuple[list[Case], Callable[[], _Corpus | Path]]:
    queries, corpus = folder / "queries.jsonl", folder / "corpus.jsonl"
    judgements = next((folder / name for name in _JUDGEMENTS if (folder / name).is_file()), None)
    if queries.is_file() and corpus.is_file() and judgements:
        return _judged_cases(queries, _gains(judgements)), lambda: _Corpus(corpus)
    if queries.is_file() and (folder / "docs").is_dir():
        return load_cases(queries), lambda: folder / "docs"
    raise UsageError(f"{folder} needs queries.jsonl, and either corpus.jsonl with qrels/test.tsv, or a folder docs.")


def _gains(file: Path) -> dict[str, dict[str, int]]:
    gains: dict[str, dict[str, int]] = {}
    for number, cells in delimited_rows(file.read_bytes(), []):
        if len(cells) >= 3 and cells[-1].strip().removeprefix("-").isdecimal():
            if int(cells[-1]) > 0:
                gains.setdefault(cells[0], {})[cells[-2]] = int(cells[-1])
        elif number > 1 and any(cells):
            raise UsageError(f"{file.name}, row {number} is not a query's id, a document's id and a whole number.")
    return gains


def _judged_cases(queries: Path, gains: dict[str, dict[str, int]]) -> list[Case]:
    """BEIR keeps the queries of all its splits in one file, so those without a judgement are left out."""
    cases = []
    for place, record in records_of(queries):
        case, judged = case_from(record, f"{queries.name}, {place}"), gains.get(str(record.get("_id")))
        if case.unanswerable or judged:
            cases.append(
                case if case.unanswerable else replace(case, documents=judged or {}, is_judged_by_document=True)
            )
    if not cases:
        raise UsageError(f"No query in {queries} has a judgement.")
    return cases
