"""Follows evidence that is in the index through the stages of one question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from openbook.answering.gate import JUDGED
from openbook.answering.pipeline import HITS
from openbook.answering.short import PASSAGES_READ
from openbook.diagnosis.locating import Holders
from openbook.diagnosis.matching import Expected
from openbook.records import Answer, Candidate, Diagnosis, Rank, Stage, Trace

_READING = ("context", "quote")
_CUT = 10  # Without an answer, a hit counts as found if a search shows it.


def read_by_generator(trace: Trace) -> Sequence[Candidate]:
    return next((stage.candidates for stage in reversed(trace.stages) if stage.name in _READING), ())


@dataclass(frozen=True)
class Funnel:
    holders: Holders
    expected: Expected | None
    trace: Trace
    answer: Answer | None
    has_chat_model: bool
    has_vectors: bool

    def diagnose(self) -> Diagnosis:
        ranks = [
            Rank(stage.name, self._rank(stage.candidates), len(stage.candidates))
            for stage in self.trace.stages
            if stage.candidates
        ]
        if self.answer:
            cited = [Candidate(c.document, c.passage, c.place, 0) for c in self.answer.citations]
            ranks.append(Rank("answer", self._rank(cited), len(cited)))
        return replace(self._first_loss(), ranks=tuple(ranks))

    def _rank(self, candidates: Sequence[Candidate]) -> int | None:
        spots = self.holders.spots
        return next((at for at, found in enumerate(candidates, 1) if (found.document, found.passage) in spots), None)

    def _first_loss(self) -> Diagnosis:
        if self._is_delivered():
            return Diagnosis(None, "No stage lost it: the answer cites it.")
        rankings = [
            stage for stage in self.trace.stages if stage.name in ("fuse", "rerank", "hop") and stage.candidates
        ]
        ranks = [self._rank(stage.candidates) for stage in rankings]
        read = read_by_generator(self.trace)
        missing = self.holders.spots - {(found.document, found.passage) for found in read}
        if self.holders.is_split and self._rank(read) and missing:
            return self._split()
        if not self._rank(read):
            if not any(ranks):
                return self._not_retrieved()
            # The built-in generator reads the best two passages, and quotes from the best four.
            is_fact = len(read) < JUDGED and any(stage.name == "generate" for stage in self.trace.stages)
            reach = _CUT if not self.answer else HITS if self.has_chat_model else PASSAGES_READ if is_fact else JUDGED
            if not ranks[-1] or ranks[-1] > reach:
                return self._ranked_low(rankings, ranks, reach)
            if not self.answer:
                return Diagnosis(None, f"No stage lost it: it is hit {ranks[-1]}.")
            if read:
                return Diagnosis(
                    "context",
                    f"It was hit {ranks[-1]}, but did not fit the prompt, or was too far behind the best.",
                    "Give the chat model a larger --window."
                    if self.has_chat_model
                    else "Use a chat model, which reads more: --llm",
                )
        return self._refused() if self.answer and self.answer.abstained else self._ignored()

    def _is_delivered(self) -> bool:
        cited = [
            c for c in (self.answer.citations if self.answer else ()) if (c.document, c.passage) in self.holders.spots
        ]
        if self.holders.is_split:
            return len({c.passage for c in cited}) == len(self.holders.passages)
        return any(not self.expected or self.expected.overlaps(citation.quote) for citation in cited)

    def _split(self) -> Diagnosis:
        places = " and ".join(
            stored.passage.place or f"passage {stored.position + 1}" for stored in self.holders.passages
        )
        return Diagnosis(
            "chunking",
            f"It is cut into {len(self.holders.passages)} passages ({places}), and the answer got only a part.",
            "Put it in one paragraph under one heading, or let `openbook tune` try larger passages.",
        )

    def _not_retrieved(self) -> Diagnosis:
        remedy = "Ask in the document's own words, or give its section a heading in the question's words."
        return Diagnosis(
            "retrieval",
            "It is in the index, but neither the keywords nor the vectors found it.",
            remedy if self.has_vectors else "Vectors are missing, so only its very words find it. Run: openbook sync",
        )

    def _ranked_low(self, rankings: list[Stage], ranks: list[int | None], reach: int) -> Diagnosis:
        last = next(rank for rank in reversed(ranks) if rank)
        if ranks[0] and ranks[0] <= reach and len(rankings) > 1:
            remedy = "The reranker moved it down. Try another --reranker, or let `openbook tune` weigh it less."
        elif not ranks[-1]:
            remedy = "Narrow the search with --where, or let `openbook tune` rerank more passages."
        else:
            remedy = "Name what sets it apart in the question, or narrow the search with --where."
        return Diagnosis("ranking", f"It ranked {last}, and only the best {reach} are used.", remedy)

    def _refused(self) -> Diagnosis:
        reason = next((stage.note for stage in self.trace.stages if stage.name == "abstain"), "")
        return Diagnosis(
            "refusal",
            f"It was found, but the answer was withheld: {reason}.",
            "Ask in the document's own words, or let `openbook tune` choose how readily to answer.",
        )

    def _ignored(self) -> Diagnosis:
        remedy = (
            "Try a stronger chat model, or add --instructions." if self.has_chat_model else "Use a chat model: --llm"
        )
        return Diagnosis("generation", "The generator read it, but the answer rests on something else.", remedy)
