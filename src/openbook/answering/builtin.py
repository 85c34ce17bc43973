"""The answer that needs no chat model: a short generated answer where there is one, and the evidence, quoted."""

from collections.abc import Sequence
from dataclasses import dataclass

from openbook.answering.citing import abstention, quoted_answer
from openbook.answering.excerpts import Excerpt, completed, find_words, sentences, thoughts
from openbook.answering.questions import Wants, wants_of
from openbook.models import Generation, Generator, Reranker
from openbook.records import Answer
from openbook.retrieval import Ranked, Tracer
from openbook.store import View

_PROMPT = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n{}\n\n{}'
_READ = 2  # passages
_QUOTED_FROM = 4  # passages

# These are the reranker's log-odds for the best passage.
_HOPELESS = -4.0
_ENOUGH_TO_QUOTE = 1.0
_BEYOND_DOUBT = 7.0


@dataclass(frozen=True)
class Answerer:
    reranker: Reranker
    generator: Generator

    def answer(self, view: View, question: str, ranked: Sequence[Ranked], trace: Tracer) -> Answer:
        wants = wants_of(question)
        relevance = max(
            (found.relevance for found in ranked[:_QUOTED_FROM] if found.relevance is not None), default=_HOPELESS
        )
        if relevance <= _HOPELESS:
            trace.record("abstain", note="no passage is relevant")
            return abstention()
        if wants in (Wants.FACT, Wants.EXPLANATION):
            generation = self._generate(question, ranked[:_READ])
            trace.record(
                "generate", ranked[:_READ], f"{generation.text!r}, with probability {generation.confidence:.2f}"
            )
            if found := self._support(question, generation, ranked[:_READ]):
                short, support = found
                if wants is Wants.FACT:
                    trace.record("cite")
                    return quoted_answer(view, [support], short)
        if relevance < (_BEYOND_DOUBT if wants is Wants.FACT else _ENOUGH_TO_QUOTE):
            trace.record("abstain", note=f"the best passage's relevance is only {relevance:.1f}")
            return abstention()
        excerpts = [part for best in self._best_thoughts(question, ranked) for part in completed(view, best)]
        trace.record("quote")
        return quoted_answer(view, excerpts)

    def _generate(self, question: str, ranked: Sequence[Ranked]) -> Generation:
        texts = [found.stored.passage.model_text for found in ranked]
        return self.generator.generate(_PROMPT.format("\n\n".join(texts), question))

    def _support(self, question: str, generation: Generation, ranked: Sequence[Ranked]) -> tuple[str, Excerpt] | None:
        parts = [part for found in ranked for part in sentences(found.stored) if find_words(generation.text, part.text)]
        if not parts or generation.text == "unanswerable":
            return None
        scores = self.reranker.score(question, [part.model_text for part in parts])
        best = parts[scores.index(max(scores))]
        start, end = find_words(generation.text, best.text) or (0, 0)
        return " ".join(best.text[start:end].split()), best

    def _best_thoughts(self, question: str, ranked: Sequence[Ranked]) -> list[Excerpt]:
        found = [(part, hit) for hit in ranked[:_QUOTED_FROM] for part in thoughts(hit.stored)]
        scores = self.reranker.score(question, [part.model_text for part, _ in found])
        order = sorted(zip(scores, found), key=lambda p: -(p[0] + 0.5 * p[1][1].score))
        chosen = [order[0][1][0]]
        for score, (part, _) in order[1:]:
            if len(chosen) < 2 and score > order[0][0] - 2 and not part.overlaps(chosen[0]):
                chosen.append(part)
        return chosen
