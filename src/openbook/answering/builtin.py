"""The answer that needs no chat model: a short generated answer where there is one, and the evidence, quoted."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from openbook.answering import selecting
from openbook.answering.citing import abstention, quoted_answer
from openbook.answering.context import Evidence, assemble
from openbook.answering.excerpts import completed, find_words
from openbook.answering.questions import Wants, wants_of
from openbook.language.detection import is_foreign
from openbook.language.query import identifiers
from openbook.models import Generation, Generator, Reranker, knows_only_english
from openbook.records import Answer
from openbook.retrieval import Ranked, Tracer
from openbook.store import View

_PROMPT = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n{}\n\n{}'
_PASSAGES_READ = 2
_LONGEST_QUESTION = 600  # characters

# The least relevance, in the reranker's log-odds, at which the best passage is read, and at which it is quoted.
_WORTH_READING = -3.0
_WORTH_QUOTING = 1.0
# The least probability at which the generator's answer counts as a find, and at which it is stated.
_CREDIBLE = 0.1
_WORTH_STATING = 0.2
_ENOUGH_WORDS = 0.32  # The share of a question that a passage must hold, where no model can judge it.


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
            guess, evidence = self._generate(view, question, ranked, trace)
            support = (
                None if _is_refusal(guess) else selecting.support_for(guess.text, question, evidence, self.reranker)
            )
            if support and guess.confidence >= _WORTH_STATING and wants is not Wants.CONFIRMATION:
                start, end = find_words(guess.text, support.text) or (0, 0)
                short = " ".join(support.text[start:end].split())
                excerpts = completed(view, selecting.with_surroundings(support))
                trace.record("cite")
                return quoted_answer(view, excerpts, short)
            needed = _relevance_to_quote(guess, support is not None) if wants is Wants.FACT or support else needed
        if relevance < needed:
            return _abstain(
                trace, f"the generator finds no answer, and the best passage's relevance is {relevance:.1f}"
            )
        best = selecting.best_thoughts(question, ranked, self.reranker, wants_example=wants is Wants.STEPS)
        excerpts = [part for thought in best for part in completed(view, thought)]
        trace.record("quote", note=f"the question asks for {wants.value}")
        return quoted_answer(view, excerpts)

    def _generate(
        self, view: View, question: str, ranked: Sequence[Ranked], trace: Tracer
    ) -> tuple[Generation, list[Evidence]]:
        question = question[-_LONGEST_QUESTION:]
        count = self.generator.count_tokens
        # Its window is no hard limit, and one passage must always fit.
        budget = max(
            self.generator.window - count([_PROMPT + question])[0], count([ranked[0].stored.passage.model_text])[0]
        )
        evidence = assemble(view, ranked[:_PASSAGES_READ], budget, count)
        trace.record("context", [Ranked(stored, item.score) for item in evidence for stored in item.passages])
        guess = self.generator.generate(_PROMPT.format("\n\n".join(item.model_text for item in evidence), question))
        trace.record("generate", note=f"{guess.text!r}, with probability {guess.confidence:.2f}")
        return guess, evidence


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


def _relevance_to_quote(guess: Generation, is_supported: bool) -> float:
    """The generator often misses an answer, so the reranker may overrule it: the surer it is, the more that takes."""
    if _is_refusal(guess):
        return 2 + 2 * math.log((guess.confidence + 1e-4) / (1 - guess.confidence + 1e-4))
    return _WORTH_READING if is_supported and guess.confidence >= _CREDIBLE else _WORTH_QUOTING


def _is_refusal(guess: Generation) -> bool:
    return guess.text.strip(" .").lower() in ("unanswerable", "")


def _missing_code(question: str, ranked: Sequence[Ranked]) -> str | None:
    """To the models, ERR-4013 looks just like ERR-4012."""
    text = " ".join(f"{hit.stored.document.name} {hit.stored.passage.model_text}" for hit in ranked)
    codes = (code for code in identifiers(question) if re.search("[A-Za-z]", code))
    return next((code for code in codes if any(number not in text for number in re.findall(r"\d{3,}", code))), None)
