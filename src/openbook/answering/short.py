"""Asks the generator for a short answer, and finds it in the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from openbook.answering import selecting
from openbook.answering.context import assemble
from openbook.answering.excerpts import Excerpt, find_words, sentences
from openbook.answering.rows import better_cell, better_row
from openbook.models import Generator, Reranker
from openbook.retrieval import Ranked, Tracer
from openbook.store import View

_PROMPT = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n{}\n\n{}'
PASSAGES_READ = 2
_LONGEST_QUESTION = 600  # characters
_CONVINCING = 0.4  # The probability at which a second look overturns a refusal.
_FIRM = 0.6  # And that at which it overturns an answer.
_UNSURE = 0.65


@dataclass(frozen=True)
class Guess:
    confidence: float
    is_refusal: bool = False
    short: str | None = None
    """In the document's own spelling. None if the evidence does not hold the generator's words."""
    support: Excerpt | None = None


@dataclass(frozen=True)
class ShortAnswerer:
    generator: Generator
    reranker: Reranker

    def guess(self, view: View, question: str, ranked: Sequence[Ranked], trace: Tracer, *, is_on_point: bool) -> Guess:
        """`is_on_point` is whether the passages hold all of the question's words."""
        question, count = question[-_LONGEST_QUESTION:], self.generator.count_tokens
        prompt, best = count([_PROMPT + question, ranked[0].stored.passage.model_text])
        # The window is no hard limit, and one passage must always fit.
        evidence = assemble(view, ranked[:PASSAGES_READ], max(self.generator.window - prompt, best), count)
        read = [Ranked(stored, item.score) for item in evidence for stored in item.passages]
        trace.record("context", read)
        parts = [part for found in read for part in sentences(found.stored)]
        first = self._read(question, "\n\n".join(item.model_text for item in evidence), parts, trace)
        if first.support and (row := better_row(question, first.support, parts)):
            return self._read(question, row.model_text, [row], trace)
        if first.support and first.confidence < _UNSURE:
            # Among many sentences, it may have picked something of the right kind that is about another matter.
            alone = self._read(question, selecting.with_surroundings(first.support).model_text, [first.support], trace)
            return alone if alone.is_refusal and alone.confidence >= _FIRM else first
        if not first.is_refusal or not (is_on_point or first.confidence < _UNSURE) or (ranked[0].relevance or 0) < 0:
            return first
        # In two whole passages, a small model often overlooks what it finds when shown just the right sentence.
        scores = self.reranker.score(question, [part.model_text for part in parts])
        nearest = selecting.with_surroundings(parts[scores.index(max(scores))])
        second = self._read(question, nearest.model_text, [part for part in parts if part.overlaps(nearest)], trace)
        return second if second.short and second.confidence >= (_CONVINCING if is_on_point else _UNSURE) else first

    def _read(self, question: str, text: str, parts: list[Excerpt], trace: Tracer) -> Guess:
        said = self.generator.generate(_PROMPT.format(text, question))
        trace.record("generate", note=f"{said.text!r}, with probability {said.confidence:.2f}")
        if said.text.strip(" .").lower() in ("unanswerable", ""):
            return Guess(said.confidence, is_refusal=True)
        support = selecting.support_for(said.text, question, parts, self.reranker)
        if not support or not (span := find_words(said.text, support.text)):
            return Guess(said.confidence)
        short = better_cell(question, support, " ".join(support.text[slice(*span)].split()))
        return Guess(said.confidence, short=short, support=support)
