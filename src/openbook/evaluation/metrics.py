"""The formulas."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from openbook.diagnosis.matching import letters

_RESAMPLES = 2000
_LONG_ANSWER = 10  # words


def ranking_scores(ranked: Sequence[str], gains: Mapping[str, int]) -> dict[str, float]:
    """As trec_eval's recall, recip_rank and ndcg_cut (Järvelin and Kekäläinen, 2002). No results score zero."""
    found = [max(gains.get(name, 0), 0) for name in ranked]
    ideal = sorted((gain for gain in gains.values() if gain > 0), reverse=True)
    recalls = {f"recall@{k}": sum(map(bool, found[:k])) / max(len(ideal), 1) for k in (1, 5, 10)}
    reciprocal_rank = next((1 / rank for rank, gain in enumerate(found, 1) if gain), 0.0)
    return recalls | {"mrr": reciprocal_rank, "ndcg@10": _gain(found[:10]) / (_gain(ideal[:10]) or 1)}


def _gain(gains: Sequence[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def _words(text: str) -> list[str]:
    return [word for word in letters(text).split() if word not in ("a", "an", "the")]


def answer_scores(short: str, whole: str, answers: Sequence[str]) -> dict[str, float]:
    """Exact match and F1 of the short reply, as in SQuAD (Rajpurkar et al., 2016), and whether the whole is right."""
    said, everything = _words(short), _words(whole)
    wanted = [_words(answer) for answer in answers]

    def f1(answer: list[str]) -> float:
        return 2 * (Counter(said) & Counter(answer)).total() / max(len(said) + len(answer), 1)

    def is_held(answer: list[str]) -> bool:
        if len(answer) > _LONG_ANSWER:
            return len(set(answer) & set(everything)) >= len(set(answer)) / 2
        gap = " " if "".join(answer).isascii() else ""
        return bool(answer) and f"{gap}{' '.join(answer)}{gap}" in f" {' '.join(everything)} "

    return {"right": float(any(map(is_held, wanted))), "exact_match": float(said in wanted), "f1": max(map(f1, wanted))}


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    questions: int


def estimate(values: Sequence[float]) -> Estimate:
    """With a 95% interval by the percentile bootstrap (Efron, 1979). Of paired differences, it is a paired one."""
    distinct, counts = np.unique(np.asarray(values, float), return_counts=True)
    means = np.random.default_rng(0).multinomial(len(values), counts / len(values), _RESAMPLES) @ distinct / len(values)
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return Estimate(math.fsum(values) / len(values), low, high, len(values))
