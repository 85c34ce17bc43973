"""Picks the excerpts to quote."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from openbook.answering.excerpts import Excerpt, find_words, sentences, thoughts
from openbook.language.query import term_groups
from openbook.language.terms import Analyzer
from openbook.models import Reranker
from openbook.retrieval import Ranked
from openbook.store import View

_FROM_PASSAGES = 4
_PASSAGE_WEIGHT = 0.7
_OPENING_BONUS = 1.5  # A section's first words define its subject, or answer the question in its heading.
_EXAMPLE_BONUS = 2.5
_CLOSE_SECOND = 1.5
_BARE = 40  # characters
_ENOUGH = 260
_EXPLAINED = 450
_PLENTY = 700
_REFERS_BACK = re.compile(
    r"^(?:It|Its|This|That|These|Those|They|Their|He|His|She|Her|However|But|Instead|Therefore)\b"
    r"|^\w+, (?:it|this|they)\b|\b(?:these|the latter|the former)\b"
)


def support_for(short: str, question: str, parts: Sequence[Excerpt], reranker: Reranker) -> Excerpt | None:
    """The sentence or row that holds the short answer, and best fits the question."""
    if not (holders := [part for part in parts if find_words(short, part.text)]):
        return None
    scores = reranker.score(question, [part.model_text for part in holders]) if len(holders) > 1 else [0.0]
    telling = [score - 3 * _says_little(part) for score, part in zip(scores, holders, strict=True)]
    return holders[telling.index(max(telling))]


def _says_little(excerpt: Excerpt) -> bool:
    kind = excerpt.spans[0].kind
    return kind in ("code", "heading") or (kind == "paragraph" and len(excerpt.text.split()) < 5)


def with_surroundings(sentence: Excerpt) -> Excerpt:
    """The sentence before it if it leans on that, and the next ones while it is short."""
    [span] = sentence.spans
    if span.kind not in ("paragraph", "list"):
        return sentence
    own = next(whole for whole in sentence.stored.passage.spans if whole.start <= span.start < whole.end)
    later = [part for part in sentences(sentence.stored) if part.start >= sentence.end]
    sentence = _with_antecedent(sentence)
    for following in later:
        is_bare = span.kind == following.spans[0].kind == "paragraph" and len(sentence.text) < _BARE
        is_wanted = is_bare or (following.start < own.end and len(sentence.text) < _ENOUGH)
        if not is_wanted or following.end - sentence.start > _PLENTY:
            break
        sentence = replace(sentence, end=following.end)
    return sentence


def _with_antecedent(excerpt: Excerpt) -> Excerpt:
    parts = list(sentences(excerpt.stored))
    for before, first in pairwise(parts):
        is_inside_block = all(span.start != first.start for span in excerpt.stored.passage.spans)
        if first.start == excerpt.start and is_inside_block and _REFERS_BACK.search(first.text):
            return replace(excerpt, start=before.start)
    return excerpt


def best_thoughts(question: str, ranked: Sequence[Ranked], reranker: Reranker, *, wants_example: bool) -> list[Excerpt]:
    """The best one, read on if it is short, and a second from elsewhere if that is nearly as good."""
    hits = [hit for hit in ranked[:_FROM_PASSAGES] if hit.is_exact == ranked[0].is_exact]
    found = [(part, hit) for hit in hits for part in thoughts(hit.stored)]
    relevances = reranker.score(question, [part.model_text for part, _ in found])
    scored = []
    for relevance, (part, hit) in zip(relevances, found, strict=True):
        kinds = [span.kind for span in part.spans]
        if wants_example:
            bonus = _EXAMPLE_BONUS * ("code" in kinds or "list" in kinds) + _OPENING_BONUS * _opens_with_question(part)
        else:
            bonus = _OPENING_BONUS * (kinds[0] == "heading")
        scored.append((relevance + bonus + _PASSAGE_WEIGHT * hit.model_score, part))
    (top, best), *others = sorted(scored, key=lambda pair: -pair[0])
    best = _with_antecedent(best)
    second = next((part for score, part in others if score > top - _CLOSE_SECOND and not part.overlaps(best)), None)
    if (
        second and second.stored.id == best.stored.id and abs(second.start - best.start) < _PLENTY
    ):  # Two pieces of one passage read best with what lies between.
        return [replace(best, start=min(best.start, second.start), end=max(best.end, second.end))]
    for part, _ in found:
        is_next = part.stored.id == best.stored.id and part.end > best.end
        if (
            is_next
            and len(best.text) < (_ENOUGH if wants_example else _EXPLAINED)
            and best.spans[-1].kind == "paragraph"
        ):
            best = replace(best, end=part.end)
    return [best, second] if second and len(best.text) < _PLENTY and not second.overlaps(best) else [best]


def _opens_with_question(excerpt: Excerpt) -> bool:
    return any(span.kind == "heading" and excerpt.stored.passage.text[span.end - 1] == "?" for span in excerpt.spans)


def by_words(view: View, question: str, ranked: Sequence[Ranked]) -> tuple[list[Excerpt], float]:
    """For text that the models cannot read: the sentences that hold most of the question's rarer words.

    Also the share of the question, weighed by rarity, that the best passage holds.
    """
    groups = term_groups(question, view.languages())
    weights = view.rarities(groups)

    def share(text: str, language: str) -> float:
        analyzer = Analyzer(language)
        terms = {term for chunk in text.split() for term in analyzer.terms(chunk)}
        return sum(weight for group, weight in zip(groups, weights, strict=True) if group & terms) / (sum(weights) or 1)

    scored, best_share = [], 0.0
    for hit in ranked[:3]:
        language = hit.stored.document.language
        best_share = max(best_share, whole := share(hit.stored.passage.model_text, language))
        prose = [part for part in sentences(hit.stored) if part.spans[0].kind != "heading"] or sentences(hit.stored)
        scored += [(share(part.text, language) + whole / 2, part) for part in prose]
    best: list[Excerpt] = []
    for score, part in sorted(scored, key=lambda pair: -pair[0])[:3]:
        if score > max(top for top, _ in scored) / 3 and sum(len(chosen.text) for chosen in best) < _ENOUGH:
            best.append(part)
    return best, best_share
