"""Keyword scores, for every store."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.intp]
Scores = NDArray[np.float32]
Occurrences = tuple[Ids, NDArray[Any]]  # Where a term stands, and how often in each place.
_K1, _B = 1.2, 0.75


def rarity(holders: int, total: int) -> float:
    """Lucene's inverse frequency, which is never negative."""
    return math.log1p((total - holders + 0.5) / (holders + 0.5))


def bm25(terms: Iterable[Occurrences], weights: Sequence[float], lengths: Scores, total: int, all_terms: int) -> Scores:
    """Okapi BM25 (Robertson and Zaragoza, 2009), among `total` texts that have `all_terms` terms together."""
    scores, per_term = np.zeros(len(lengths), np.float32), np.float32(_K1 * _B * max(total, 1) / max(all_terms, 1))
    for (ids, counts), importance in zip(terms, weights, strict=True):
        weight = importance * rarity(len(ids), total)
        times = counts.astype(np.float32)
        np.add.at(scores, ids, weight * times / (times + _K1 * (1 - _B) + per_term * lengths.take(ids)))
    return scores


def by_document(terms: Iterable[Occurrences], documents: NDArray[Any]) -> list[Occurrences]:
    """The same terms, counted in the documents that the passages belong to."""
    sums = (np.bincount(documents.take(ids), counts) for ids, counts in terms)
    return [(found := np.flatnonzero(counts > 0), counts[found]) for counts in sums]


def only_with_all(scores: Scores, terms: Sequence[Occurrences]) -> None:
    if terms:
        scores[np.bincount(np.concatenate([ids for ids, _ in terms]), minlength=len(scores)) < len(terms)] = 0


def highest(scores: NDArray[Any], k: int) -> Ids:
    """The k best that are above zero, and whatever ties with them."""
    # A sample tells a score that a few times k will reach, and that rules out the rest in one quick pass.
    stride = max(math.isqrt(len(scores)) // 8, 1)
    sample, rank = np.sort(scores[::stride]), 2 * k // stride + 10
    floor = sample[-rank] if rank < len(sample) else 0
    if floor <= 0 or len(ids := np.flatnonzero(scores >= floor)) < k:
        ids = np.flatnonzero(scores > 0)
    return ids[scores[ids] >= np.partition(scores[ids], -k)[-k]] if k < len(ids) else ids
