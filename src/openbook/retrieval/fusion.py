"""Joins the keyword ranking and the vector ranking into one."""

from collections.abc import Iterable, Mapping, Sequence

from openbook.retrieval.tuning import Tuning
from openbook.store import Match

_LEAST_COVERAGE = 0.5


def scaled[K](scores: Mapping[K, float], *, is_cut: bool) -> dict[K, float]:
    """Min-max scaling. A list that was not cut short is followed by zeros, so zero is its true minimum."""
    if not scores:
        return {}
    low, high = min(scores.values()), max(scores.values())
    low = low if is_cut else min(low, 0)
    return {key: (score - low) / (high - low) if high > low else 1.0 for key, score in scores.items()}


def fuse(
    by_words: list[Match],
    by_meaning: list[Match],
    by_document: Mapping[int, float],
    others: list[Match],
    tuning: Tuning,
    depth: int,
) -> list[Match]:
    """A weighted sum of scaled scores. `others` are candidates too, whether or not a ranking has them."""
    words = scaled({match.text_id: match.score for match in by_words}, is_cut=len(by_words) >= depth)
    meaning = scaled({match.text_id: match.score for match in by_meaning}, is_cut=len(by_meaning) >= depth)
    documents = scaled(by_document, is_cut=len(by_document) >= depth)
    # Where only some passages have vectors, the nearest of those is less likely to be the nearest of all.
    coverage = sum(match.has_vector for match in by_words) / max(len(by_words), 1)
    weight = tuning.meaning_weight * max(coverage, _LEAST_COVERAGE) if by_words and by_meaning else float(not by_words)

    def fused(match: Match) -> Match:
        word_score = words.get(match.text_id, 0)
        # A passage that has no vector yet must not lose rank for that.
        meaning_score = meaning.get(match.text_id, 0 if match.has_vector else word_score)
        score = (1 - weight) * word_score + weight * meaning_score
        return Match(match.id, score + tuning.document_weight * documents.get(match.document_id, 0), *match[2:])

    matches = {match.text_id: match for match in (*others, *by_meaning, *by_words)}
    return _best_first(map(fused, matches.values()))


def blend(rankings: Sequence[tuple[list[Match], float]]) -> list[Match]:
    """The weighted mean of the fused scores of several texts."""
    total = sum(weight for _, weight in rankings)
    blended: dict[int, Match] = {}
    for matches, weight in rankings:
        for match in matches:
            known = blended.get(match.text_id, match._replace(score=0))
            blended[match.text_id] = known._replace(score=known.score + match.score * weight / total)
    return _best_first(blended.values())


def _best_first(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-match.score, match.text_id))
