"""Finds where another version of a policy, or another year of a table, says otherwise."""

from collections.abc import Sequence

from openbook.answering.excerpts import Excerpt, find_words, sentences
from openbook.language.facts import is_negated, unit_of, words_of
from openbook.language.names import path_parts
from openbook.language.query import content_terms
from openbook.models import Reranker
from openbook.retrieval import Ranked
from openbook.store import Stored

_SEARCHED = 6
_MOST_OTHERS = 2
_AS_RELEVANT = 3  # How far behind the quoted passage, in the reranker's log-odds.
_ALIKE = 0.7
_VERSION_WORDS = frozenset({"v", "q", "fy", "version", "old", "new", "draft", "final", "copy", "revised", "edition"})


def versions_of(
    question: str, quoted: Excerpt, short: str | None, ranked: Sequence[Ranked], reranker: Reranker
) -> list[Excerpt]:
    """The sentence of the quote that is contested, and its rivals. Empty if nothing contests it."""
    own = quoted.stored
    relevance = next((hit.relevance for hit in ranked if hit.stored.id == own.id), None)
    rivals = [
        hit.stored
        for hit in ranked[:_SEARCHED]
        if (hit.stored.document.name, hit.stored.passage.headings) != (own.document.name, own.passage.headings)
        and (relevance is None or (hit.relevance is not None and hit.relevance > relevance - _AS_RELEVANT))
    ]
    asked = content_terms(question)
    parts = [part for part in _statements(own) if part.overlaps(quoted)] if rivals else []
    for part in sorted(parts, key=lambda part: -len(asked & content_terms(part.text)))[:3]:
        others = (_rival(question, part, short, rival, reranker) for rival in rivals)
        if found := list({other.text: other for other in others if other}.values()):
            return [part, *found[:_MOST_OTHERS]]
    return []


def _rival(question: str, part: Excerpt, short: str | None, rival: Stored, reranker: Reranker) -> Excerpt | None:
    asked, candidates = content_terms(question), _statements(rival)
    is_version = _subject(part.stored) == _subject(rival)
    covered = asked & content_terms(part.text)
    if not candidates or not (is_version or len(covered) >= max(2, 0.6 * len(asked))):
        return None
    # A word of the question that only one of them has, such as a year or a country, has chosen between them.
    if (_facts_in(question) if is_version else asked) & (_terms(part.stored) - _terms(rival)):
        return None
    other = max(candidates, key=lambda candidate: _likeness(part.text, candidate.text))
    is_reworded = _likeness(part.text, other.text) < _ALIKE
    if is_reworded:
        if not (is_version and short and _figures(short) and part.spans[0].kind == "paragraph"):
            return None
        scores = reranker.score(question, [candidate.model_text for candidate in candidates])
        other = candidates[scores.index(max(scores))]
        return other if _figures(other.text) and not find_words(short, rival.passage.text) else None
    if _facts_in(question) & (covered - content_terms(other.text)):  # The row of another country.
        return None
    if short:
        agrees = find_words(short, other.text) or (
            _figures(short) and _figures(part.text) == _figures(other.text) and not _in_other_units(short, other.text)
        )
        return None if agrees else other
    differs = _figures(part.text) != _figures(other.text) or is_negated(part.text) != is_negated(other.text)
    return other if differs else None


def _statements(stored: Stored) -> list[Excerpt]:
    return [part for part in sentences(stored) if part.spans[0].kind not in ("heading", "fields", "code")]


def _terms(stored: Stored) -> set[str]:
    file = " ".join(path_parts(stored.document.name)[-2:])
    return content_terms(f"{stored.passage.model_text} {stored.document.title} {file}")


def _facts_in(question: str) -> set[str]:
    return content_terms(" ".join(word.text for word in words_of(question) if word.kind not in ("plain", "opening")))


def _subject(stored: Stored) -> set[str]:
    """What a passage is about, whichever version or year it is of."""
    file = path_parts(stored.document.name)[-1].rpartition(".")[0]
    words = words_of(" ".join((stored.document.title or file, *stored.passage.headings)))
    return {word.key for word in words if word.kind not in ("number", "date")} - _VERSION_WORDS


def _figures(text: str) -> set[str]:
    return {word.key for word in words_of(text) if word.kind in ("number", "date")}


def _in_other_units(short: str, other: str) -> bool:
    ours, theirs = (set(map(unit_of, words_of(text))) - {None} for text in (short, other))
    return bool(ours and theirs and not ours & theirs)


def _likeness(one: str, other: str) -> float:
    """Dice's coefficient over the words that are not figures."""
    first, second = ({word.key for word in words_of(text)} - _figures(text) for text in (one, other))
    return 2 * len(first & second) / max(len(first) + len(second), 1)
