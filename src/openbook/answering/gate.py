"""Whether the hits are worth a model's reading. If they are not, no model is called."""

import re
from collections.abc import Sequence

from openbook.answering import selecting
from openbook.language.query import content_terms, identifiers
from openbook.retrieval import Query, Ranked
from openbook.retrieval.conversation import subject_terms
from openbook.store import View

JUDGED = 4  # hits
_ENOUGH_WORDS = 0.34  # The share of a question that a passage must hold, where no model can judge it.


def best_relevance(ranked: Sequence[Ranked]) -> float | None:
    return max((hit.relevance for hit in ranked[:JUDGED] if hit.relevance is not None), default=None)


def share_held(terms: set[str], ranked: Sequence[Ranked]) -> float:
    text = " ".join(f"{hit.stored.document.title} {hit.stored.passage.model_text}" for hit in ranked)
    return len(terms & content_terms(text)) / len(terms) if terms else 1


def reason_to_refuse(view: View, query: Query, ranked: Sequence[Ranked], least_relevance: float) -> str | None:
    if not ranked:
        return "no passage matches"
    if missing := _missing_code(query.own_words or query.text, ranked):
        return f"no passage mentions {missing}"
    # The earlier turns lend a follow-up their relevance, so what it adds to them must be found too.
    if query.own_words and share_held(_added_terms(query), ranked[:JUDGED]) < _ENOUGH_WORDS:
        return "no passage holds what the follow-up adds"
    if (relevance := best_relevance(ranked)) is None:
        share = selecting.by_words(view, query.text, ranked)[1]
        is_enough = share >= _ENOUGH_WORDS or ranked[0].is_exact
        return None if is_enough else f"the best passage holds {share:.0%} of the question"
    # The reranker cannot know an identifier, so its doubt about one counts for little.
    is_relevant = relevance >= least_relevance or (ranked[0].is_exact and least_relevance < 0)
    return None if is_relevant else f"the best passage's relevance is only {relevance:.1f}"


def _added_terms(query: Query) -> set[str]:
    """One plain word, as in "What does it cost?", may well be put otherwise in the documents."""
    terms = subject_terms(query.own_words)
    return terms if len(terms) > 1 or re.search(r" (?!I\b)[A-Z0-9]|(?i:about|^and) ", query.own_words) else set()


def _missing_code(question: str, ranked: Sequence[Ranked]) -> str | None:
    """To the models, ERR-4013 looks just like ERR-4012."""
    text = " ".join(f"{hit.stored.document.name} {hit.stored.passage.model_text}" for hit in ranked)
    codes = (code for code in identifiers(question) if re.search("[A-Za-z]", code))
    return next((code for code in codes if any(number not in text for number in re.findall(r"\d{3,}", code))), None)
