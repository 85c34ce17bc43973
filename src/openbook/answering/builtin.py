"""The answer that needs no chat model: a short generated answer where there is one, and the evidence, quoted."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from openbook.answering import selecting
from openbook.answering.citing import abstention, quoted_answer
from openbook.answering.excerpts import completed
from openbook.answering.questions import Wants, wants_of
from openbook.answering.short import Guess, ShortAnswerer
from openbook.language.detection import is_foreign
from openbook.language.query import identifiers
from openbook.models import Generator, Reranker, knows_only_english
from openbook.records import Answer
from openbook.retrieval import Ranked, Tracer
from openbook.store import View

# The best passage's relevance, in the reranker's log-odds.
_WORTH_READING = -7.5
_PLAUSIBLE = -3.0
_WORTH_QUOTING = 1.0
# The probability of the generator's answer.
_CREDIBLE = 0.1
_WORTH_STATING = 0.2
_WORTH_STATING_IF_IMPLAUSIBLE = 0.45
_ENOUGH_WORDS = 0.34  # The share of a question that a passage must hold, where no model can judge it.


@dataclass(frozen=True)
class Answerer:
    reranker: Reranker
    generator: Generator

    def answer(self, view: View, question: str, ranked: Sequence[Ranked], trace: Tracer) -> Answer:
        if not ranked:
            return _abstain(trace, "no passage matches")
        if missing := _missing_code(question, ranked):
            return _abstain(trace, f"no passage mentions {missing}")
        relevances = [hit.relevance for hit in ranked[:4] if hit.relevance is not None]
        if not relevances:
            return _answer_by_words(view, question, ranked, trace)
        wants = wants_of(question)
        # The reranker cannot know an identifier, so its doubt about one counts for little.
        relevance = max(*relevances, _WORTH_QUOTING if ranked[0].is_exact and wants is not Wants.FACT else -99)
        if relevance < _WORTH_READING:
            return _abstain(trace, f"the best passage's relevance is only {relevance:.1f}")
        needed = _WORTH_QUOTING
        can_generate = not (is_foreign(ranked[0].stored.document.language) and knows_only_english(self.generator))
        if can_generate and (wants is Wants.FACT or (wants is not Wants.STEPS and relevance < needed)):
            guess = ShortAnswerer(self.generator, self.reranker).guess(view, question, ranked, trace)
            least = _WORTH_STATING if relevance >= _PLAUSIBLE else _WORTH_STATING_IF_IMPLAUSIBLE
            if guess.support and guess.confidence >= least and wants is not Wants.CONFIRMATION:
                excerpts = completed(view, selecting.with_surroundings(guess.support))
                trace.record("cite")
                return quoted_answer(view, excerpts, guess.short)
            needed = _relevance_to_quote(guess) if wants is Wants.FACT or guess.support else needed
        if relevance < needed:
            return _abstain(trace, f"the best passage's relevance is {relevance:.1f}; a quote needs {needed:.1f}")
        best = selecting.best_thoughts(question, ranked, self.reranker, wants_example=wants is Wants.STEPS)
        excerpts = [part for thought in best for part in completed(view, thought)]
        trace.record("quote", note=f"the question asks for {wants.value}")
        return quoted_answer(view, excerpts)


def _answer_by_words(view: View, question: str, ranked: Sequence[Ranked], trace: Tracer) -> Answer:
    excerpts, share = selecting.by_words(view, question, ranked)
    note = f"the best passage holds {share:.0%} of the question"
    if not excerpts or (share < _ENOUGH_WORDS and not ranked[0].is_exact):
        return _abstain(trace, note)
    trace.record("quote", note=note)
    return quoted_answer(view, [part for best in excerpts for part in completed(view, best)])


def _abstain(trace: Tracer, why: str) -> Answer:
    trace.record("abstain", note=why)
    return abstention()


def _relevance_to_quote(guess: Guess) -> float:
    """The generator often misses an answer, so the reranker may overrule it: the surer it is, the more that takes."""
    if guess.is_refusal:
        return 1 + 3 * math.log((guess.confidence + 1e-4) / (1 - guess.confidence + 1e-4))
    return _PLAUSIBLE if guess.support and guess.confidence >= _CREDIBLE else _WORTH_QUOTING


def _missing_code(question: str, ranked: Sequence[Ranked]) -> str | None:
    """To the models, ERR-4013 looks just like ERR-4012."""
    text = " ".join(f"{hit.stored.document.name} {hit.stored.passage.model_text}" for hit in ranked)
    codes = (code for code in identifiers(question) if re.search("[A-Za-z]", code))
    return next((code for code in codes if any(number not in text for number in re.findall(r"\d{3,}", code))), None)
