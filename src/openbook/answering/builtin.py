"""The answer that needs no chat model: a short generated answer where there is one, and the evidence, quoted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from openbook.answering import gate, selecting
from openbook.answering.citing import abstention, conflicting_answer, quoted_answer
from openbook.answering.excerpts import Excerpt, completed
from openbook.answering.questions import Wants, wants_of
from openbook.answering.short import PASSAGES_READ, Guess, ShortAnswerer
from openbook.answering.strangers import stranger_in
from openbook.answering.versions import versions_of
from openbook.language.detection import is_foreign
from openbook.language.facts import is_negated, keys_of, words_of
from openbook.language.query import content_terms
from openbook.models import Generator, Reranker, knows_only_english
from openbook.records import Answer
from openbook.retrieval import Query, Ranked, Tracer
from openbook.store import View

# The best passage's relevance, in the reranker's log-odds.
_WORTH_READING = -9.0
_PLAUSIBLE = -3.0
_WORTH_QUOTING = 1.0
_BEYOND_DOUBT = 7.0
# The probability of the generator's answer.
_CREDIBLE = 0.1
_WORTH_STATING = 0.2
_WORTH_STATING_IF_IMPLAUSIBLE = 0.45
_SURE = 0.7


@dataclass(frozen=True)
class Answerer:
    view: View
    reranker: Reranker
    generator: Generator
    trace: Tracer
    caution: float = 0

    def answer(self, query: Query, ranked: Sequence[Ranked]) -> Answer:
        question, wants = query.text, wants_of(query.text)
        if reason := gate.reason_to_refuse(self.view, query, ranked, _WORTH_READING + self.caution):
            return self._abstain(reason)
        if (relevance := gate.best_relevance(ranked)) is None:
            excerpts, share = selecting.by_words(self.view, question, ranked)
            return self._quote(question, ranked, excerpts, f"the best passage holds {share:.0%} of the question")
        if not is_foreign(ranked[0].stored.document.language) and (name := stranger_in(question, ranked)):
            return replace(self._abstain(f"no passage mentions {name}"), notes=(f"No passage mentions {name}.",))
        if ranked[0].is_exact and wants is not Wants.FACT:
            relevance = max(relevance, _WORTH_QUOTING)
        return self._judged(question, wants, ranked, relevance - self.caution)

    def _judged(self, question: str, wants: Wants, ranked: Sequence[Ranked], relevance: float) -> Answer:
        is_fact, needed = wants is Wants.FACT, _WORTH_QUOTING
        can_read = not (is_foreign(ranked[0].stored.document.language) and knows_only_english(self.generator))
        needs_reading = is_fact or (wants is not Wants.STEPS and relevance < needed)
        if can_read and needs_reading and relevance >= _WORTH_READING:
            is_on_point = gate.share_held(content_terms(question), ranked[:PASSAGES_READ]) == 1
            reader = ShortAnswerer(self.generator, self.reranker)
            guess = reader.guess(self.view, question, ranked, self.trace, is_on_point=is_on_point)
            if is_fact and _asks_the_opposite(question, guess, ranked):
                return self._abstain("the question has a negation, and the evidence has none")
            if is_fact and guess.confidence < _SURE and (figure := _missing_figure(question, ranked)):
                return self._abstain(f"the passages do not have the question's {figure}")
            if is_fact and guess.is_refusal and guess.confidence > _SURE:
                return self._abstain("the generator is sure that the passages hold no answer")
            least = _WORTH_STATING if relevance >= _PLAUSIBLE else _WORTH_STATING_IF_IMPLAUSIBLE
            if guess.support and guess.confidence >= least and wants is not Wants.CONFIRMATION:
                return self._state(question, ranked, guess.support, guess.short)
            needed = _relevance_to_quote(guess, is_on_point) if is_fact or guess.support else needed
            if is_fact and guess.support and guess.confidence >= _CREDIBLE and relevance >= needed:
                # A long answer is never likely as a whole. It is not stated, but its sentence is the one to quote.
                return self._state(question, ranked, guess.support, None)
        if relevance < needed:
            return self._abstain(f"the best passage's relevance is {relevance:.1f}; a quote needs {needed:.1f}")
        best = selecting.best_thoughts(question, ranked, self.reranker, wants_example=wants is Wants.STEPS)
        return self._quote(question, ranked, best, f"the question asks for {wants.value}")

    def _state(self, question: str, ranked: Sequence[Ranked], support: Excerpt, short: str | None) -> Answer:
        versions = versions_of(question, support, short, ranked, self.reranker)
        self.trace.record("cite")
        if versions:
            return conflicting_answer(self.view, versions)
        return quoted_answer(self.view, completed(self.view, selecting.with_surroundings(support)), short)

    def _quote(self, question: str, ranked: Sequence[Ranked], best: list[Excerpt], note: str) -> Answer:
        if not best:
            return self._abstain("the passages hold nothing to quote")
        versions = versions_of(question, best[0], None, ranked, self.reranker)
        self.trace.record("quote", ranked[: gate.JUDGED], note)
        if versions:  # The first is shown whole, since the steps or reasons around the difference are still wanted.
            return conflicting_answer(self.view, [best[0], *versions[1:]])
        return quoted_answer(self.view, [part for excerpt in best for part in completed(self.view, excerpt)])

    def _abstain(self, why: str) -> Answer:
        self.trace.record("abstain", note=why)
        return abstention()


def _asks_the_opposite(question: str, guess: Guess, ranked: Sequence[Ranked]) -> bool:
    """Both models overlook a "not", and would answer "What is not covered?" with what is."""
    read = (
        selecting.with_surroundings(guess.support).model_text if guess.support else ranked[0].stored.passage.model_text
    )
    return is_negated(question) and not is_negated(read, loosely=True)


def _missing_figure(question: str, ranked: Sequence[Ranked]) -> str | None:
    """What holds for 2019 is no answer about 2021. But a figure may also just fall within a range."""
    known = keys_of(" ".join(f"{h.stored.document.name} {h.stored.passage.model_text}" for h in ranked[:PASSAGES_READ]))
    return next((word.text for word in words_of(question) if word.text[0].isdigit() and word.key not in known), None)


def _relevance_to_quote(guess: Guess, is_on_point: bool) -> float:
    """The generator often misses an answer, so the reranker may overrule it: the surer it is, the more that takes."""
    if guess.is_refusal:
        needed = 1 + 3 * math.log((guess.confidence + 1e-4) / (1 - guess.confidence + 1e-4))
        return needed if is_on_point else max(needed, _BEYOND_DOUBT)
    return _PLAUSIBLE if guess.support and guess.confidence >= _CREDIBLE else _WORTH_QUOTING
