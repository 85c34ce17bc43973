"""The keyword index: for each term, the passages that hold it, and how often.

Passage ids are grouped into segments. A row holds one term of one segment, as 32-bit entries: the id within the
segment, and in the lowest byte the count. So the cost of an edit depends on the edit, not on the size of the index.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, count

import numpy as np

from openbook.errors import DamagedError
from openbook.language.terms import Analyzer
from openbook.store.bm25 import Occurrences
from openbook.store.embedded.slabs import checked, rows_from

_SEGMENT_BITS = 14
_ENTRY = np.dtype("<u4")
_MOST_WAITING = 1_500_000  # terms


def read_postings(db: sqlite3.Connection, terms: Collection[str], ids: int) -> dict[str, Occurrences]:
    """For each term that is there: the ids of its passages, out of so many, and its count in each."""
    parts: dict[str, dict[int, bytes]] = defaultdict(dict)
    segments = json.dumps(list(range((ids >> _SEGMENT_BITS) + 1)))
    for term, segment, data in db.execute(
        "SELECT term, segment, data FROM postings"
        " WHERE segment IN (SELECT value FROM json_each(?)) AND term IN (SELECT value FROM json_each(?))",
        (segments, json.dumps(list(terms))),
    ):
        parts[term][segment] = checked(data, _ENTRY)
    found: dict[str, Occurrences] = {}
    for term, by_segment in parts.items():
        entries = np.frombuffer(b"".join(by_segment.values()), _ENTRY)
        sizes = [len(data) // _ENTRY.itemsize for data in by_segment.values()]
        passages = np.repeat(np.array(list(by_segment), np.intp) << _SEGMENT_BITS, sizes)
        found[term] = np.add(passages, entries >> 8, out=passages), entries.astype(np.uint8)
    return found


class _Chunks(dict[str, tuple[int, ...]]):
    """The term numbers of each chunk of text that has been seen. Most chunks come again and again."""

    def __init__(self, language: str, numbers: dict[str, int]) -> None:
        self._terms, self._number = Analyzer(language).terms, numbers.__getitem__

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        found = self[chunk] = tuple(map(self._number, self._terms(chunk)))
        return found


class PostingsEditor:
    """Gathers a transaction's changes, so that each row is written once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._reset()

    def _reset(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._chunks: dict[str, _Chunks] = {}
        self._added: dict[int, list[int]] = {}
        self._removed: dict[int, list[int]] = {}
        self._waiting = 0

    def add(self, passage: int, text: str, language: str) -> int:
        """Returns the text's length in terms."""
        terms = self._term_numbers(text, language)
        self._added[passage] = terms
        return len(terms)

    def remove(self, passage: int, text: str, language: str) -> None:
        terms = self._term_numbers(text, language)
        if self._added.pop(passage, None) is None:
            self._removed[passage] = terms

    def _term_numbers(self, text: str, language: str) -> list[int]:
        if self._waiting > _MOST_WAITING or len(self._numbers) > _MOST_WAITING // 5:
            self.flush()
        if language not in self._chunks:
            self._chunks[language] = _Chunks(language, self._numbers)
        terms = list(chain.from_iterable(map(self._chunks[language].__getitem__, text.split())))
        self._waiting += len(terms)
        return terms

    def flush(self) -> None:
        # An edit mostly removes and adds the same text under the same id, which changes nothing.
        for passage in [passage for passage, terms in self._removed.items() if self._added.get(passage) == terms]:
            del self._removed[passage], self._added[passage]
        names = list(self._numbers)
        for segment, term, data in _rows(self._removed, names):
            self._take_out(segment, term, data)
        self._db.executemany(
            "INSERT INTO postings VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET data = CAST(data || excluded.data AS BLOB)",
            sorted(_rows(self._added, names)),
        )
        self._reset()

    def _take_out(self, segment: int, term: str, removed: bytes) -> None:
        key, where = (segment, term), "WHERE segment = ? AND term = ?"
        row = self._db.execute(f"SELECT data FROM postings {where}", key).fetchone()
        if not row or row[0] == removed:
            self._db.execute(f"DELETE FROM postings {where}", key)
            return
        entries = rows_from(row[0], _ENTRY)
        if entries.max(initial=0) >> 8 >> _SEGMENT_BITS:
            raise DamagedError("The keyword index is damaged.")
        stays = np.ones(1 << _SEGMENT_BITS, bool)
        stays[np.frombuffer(removed, _ENTRY) >> 8] = False
        if kept := entries[stays[entries >> 8]].tobytes():
            self._db.execute(f"UPDATE postings SET data = ? {where}", (kept, *key))
        else:
            self._db.execute(f"DELETE FROM postings {where}", key)


def _rows(passages: dict[int, list[int]], names: list[str]) -> Iterator[tuple[int, str, bytes]]:
    terms = np.fromiter(chain.from_iterable(passages.values()), np.int64)
    if not len(terms):
        return
    ids = np.repeat(np.fromiter(passages, np.int64), [len(found) for found in passages.values()])
    pairs, counts = np.unique(terms << 32 | ids, return_counts=True)
    data = ((pairs & ((1 << _SEGMENT_BITS) - 1)) << 8 | np.minimum(counts, 0xFF)).astype(_ENTRY).tobytes()
    rows, starts = np.unique(pairs >> _SEGMENT_BITS, return_index=True)
    offsets = [*(starts * _ENTRY.itemsize).tolist(), len(data)]
    numbers, segments = np.divmod(rows, 1 << (32 - _SEGMENT_BITS))
    for segment, term, start, end in zip(segments.tolist(), numbers.tolist(), offsets, offsets[1:], strict=False):
        yield segment, names[term], data[start:end]
