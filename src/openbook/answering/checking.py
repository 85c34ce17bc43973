"""Whether evidence supports a claim: first its numbers, dates and names, and then entailment."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from openbook.answering.mismatches import (
    Sentence,
    borrowed,
    from_another_row,
    has_new_name,
    holds_code,
    mismatch,
    repeats,
)
from openbook.language.detection import is_foreign_sentence
from openbook.language.facts import is_negated, words_of
from openbook.language.query import content_terms
from openbook.models import Verifier, knows_only_english
from openbook.records import Standing

_MOST_SENTENCES = 4
_LONGEST_SENTENCE = 1500  # characters
_SAID_AGAIN = 0.2  # What a word counts for, once a chosen sentence has it.
_FIGURE = 0.3  # Any sentence may hold a claim's figure by chance, so the other words choose.
# A logistic fit, on other claims than those behind the figures in docs/verification.md.
_PER_COVERAGE, _PER_LOG_ODDS, _FOR_NEW_NAME, _NEEDED = 2.45, 0.26, -0.7, -0.08
# The entailment model doubts most loose paraphrases. But of a near copy or a short claim, its "no" has a reason.
_DENIED, _FLATLY_DENIED = -2.5, -7
_SHORT = 3  # words that carry meaning
_CLAUSE_BREAK = re.compile(r";|,? (?:and|but|while|whereas) ")
_FRAGMENT = 3  # words
_QUOTABLE = 0.3


class Finding(NamedTuple):
    status: Standing
    chosen: tuple[int, ...] = ()
    """The sentences that bear on the claim, in their own order."""
    reason: str = ""


@dataclass(frozen=True)
class Checker:
    verifier: Verifier

    def check(self, claim: str, evidence: Sequence[Sentence], about: Sequence[str] = ()) -> Finding:
        """`about` is what the claim is read under, the nearest first: its heading, and the question."""
        order, held = _covering(claim, evidence, " ".join(about))
        needed, nearest = _adding(order, held), [evidence[at] for at in order]
        terms, origins = content_terms(claim), content_terms(" ".join(sentence.origin for sentence in nearest))
        coverage = len(terms & origins.union(*(held[at] for at in order))) / max(len(terms), 1)
        is_foreign = is_foreign_sentence(claim) or any(is_foreign_sentence(s.text) for s in nearest[:1] or evidence[:3])
        cause = mismatch(claim, nearest, evidence, only_digits=is_foreign)
        cause = cause or from_another_row(claim, nearest, evidence, about)
        if cause := cause or ("" if is_foreign else _crossed_clauses(claim, evidence, " ".join(about))):
            return Finding("unsupported", needed, cause)
        if is_foreign and knows_only_english(self.verifier):
            return Finding("unchecked", needed if coverage >= _QUOTABLE else (), "the checker reads only English")
        if is_foreign and not order:
            needed = tuple(order := list(range(min(len(evidence), _MOST_SENTENCES))))
        if not order:
            return Finding("unsupported", (), "the evidence says nothing of it")
        if coverage == 1 and len(needed) == 1 and len(claim.split()) <= _FRAGMENT:  # No sentence, so nothing to entail.
            return Finding("supported", needed)
        return self._entailment(claim, evidence, order, coverage)._replace(chosen=needed)

    def _entailment(self, claim: str, evidence: Sequence[Sentence], order: list[int], coverage: float) -> Finding:
        premises = dict.fromkeys(_premise(evidence, order[:count]) for count in (1, 2, _MOST_SENTENCES))
        odds, first = self.verifier.entailment(claim, list(premises)), evidence[order[0]]
        if any(map(math.isnan, odds)):
            return Finding("unchecked", reason="the checker gave no clear verdict")
        is_denied = (
            (odds[0] < _DENIED and repeats(claim, first))
            or (max(odds) < _DENIED and len(content_terms(claim)) <= _SHORT and coverage < 1)
            or (odds[0] < _FLATLY_DENIED and is_negated(first.text) != is_negated(claim) and coverage > 0.9)
        )
        score = _PER_COVERAGE * coverage + _PER_LOG_ODDS * max(odds) + _FOR_NEW_NAME * has_new_name(claim, evidence)
        if is_denied or score < _NEEDED:
            return Finding("unsupported", reason="the evidence does not entail it")
        return Finding("supported")

    def check_code(self, code: str, evidence: Sequence[Sentence], about: Sequence[str] = ()) -> Finding:
        """No model here can read code, so it holds only if the evidence has each of its lines."""
        texts = [" ".join(sentence.text.split()) for sentence in evidence]
        lines = [" ".join(line.split()) for line in code.split("\n")[1:-1] if line.strip()]
        holders = [next((at for at, text in enumerate(texts) if holds_code(text, line)), None) for line in lines]
        found = tuple(sorted({at for at in holders if at is not None}))[:_MOST_SENTENCES]
        if None in holders or not found:
            return Finding("unsupported", found, "the evidence does not hold this code")
        return Finding("supported", found)


def _covering(claim: str, evidence: Sequence[Sentence], question: str) -> tuple[list[int], list[set[str]]]:
    """Greedy set cover of the claim's words, the most telling sentence first. Also the words that each holds."""
    terms = content_terms(claim)
    own = [content_terms(sentence.text[:_LONGEST_SENTENCE]) & terms for sentence in evidence]
    held = [found | content_terms(sentence.above) & terms for found, sentence in zip(own, evidence, strict=True)]
    figures = content_terms(" ".join(word.text for word in words_of(claim) if word.kind == "number"))
    weights = {term: _FIGURE if term in figures else 1.0 for term in set().union(*held)}
    candidates = [at for at, terms in enumerate(own) if terms]
    asked = content_terms(question)
    # Among equals: the one that says it in its own words, and then the one that is nearest to the question.
    ties = {at: (len(own[at]), len(asked & content_terms(evidence[at].text)) if asked else 0, -at) for at in candidates}
    order: list[int] = []
    while candidates and len(order) < _MOST_SENTENCES:
        best = max(candidates, key=lambda at: (math.fsum(weights[term] for term in held[at]), ties[at]))
        order.append(best)
        candidates.remove(best)
        weights |= {term: weights[term] * _SAID_AGAIN for term in held[best]}
    return order, held


def _crossed_clauses(claim: str, evidence: Sequence[Sentence], question: str) -> str:
    """Figures that have changed places between two clauses are all there in the whole, so each is checked alone."""
    clauses = [part for part in _CLAUSE_BREAK.split(claim) if re.search(r"\d", part) and len(content_terms(part)) > 3]
    for clause in clauses if len(clauses) > 1 else ():
        if cause := borrowed(clause, [evidence[at] for at in _covering(clause, evidence, question)[0]]):
            return cause
    return ""


def _adding(order: list[int], held: list[set[str]]) -> tuple[int, ...]:
    """Those that are worth quoting: each adds a good part of the claim."""
    seen: set[str] = set()
    kept = []
    for at in order:
        new = held[at] - seen
        if not seen or len(new) > 1 or any(term[0].isdigit() for term in new):
            kept.append(at)
            seen |= new
    return tuple(sorted(kept))


def _premise(evidence: Sequence[Sentence], chosen: list[int]) -> str:
    parts = (part for at in sorted(chosen) for part in (evidence[at].above, evidence[at].text[:_LONGEST_SENTENCE]))
    return " ".join(" ".join(dict.fromkeys(parts)).split())
