"""The postings that a query has fetched, as the arrays that BM25 is computed over."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.store.bm25 import Occurrences
from openbook.store.postgres.schema import POSITION_BITS, POSTING
from openbook.store.protocol import TermGroups


class Gathered:
    """Only the passages that hold a term have a row here, so the cost follows the query and not the index."""

    def __init__(self, groups: TermGroups, postings: Mapping[str, NDArray[Any]]) -> None:
        each = [np.concatenate([np.zeros(0, POSTING), *(postings[term] for term in sorted(group))]) for group in groups]
        everything = np.concatenate([np.zeros(0, POSTING), *each])
        self.passages, first, rows = np.unique(everything["passage"], return_index=True, return_inverse=True)
        self.lengths = everything["length"][first].astype(np.float32)
        self.documents, opening, self.document_rows = np.unique(
            self.passages >> POSITION_BITS, return_index=True, return_inverse=True
        )
        self.document_lengths = everything["document_length"][first[opening]].astype(np.float32)
        self.terms: list[Occurrences] = []
        for found, own_rows in zip(each, np.split(rows, np.cumsum([len(found) for found in each])), strict=False):
            counts = np.bincount(own_rows, found["count"])  # The stems of one word count as one term.
            self.terms.append((held := np.flatnonzero(counts > 0), counts[held]))
