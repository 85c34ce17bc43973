"""Training examples for those who fine-tune an embedder or a reranker."""

from collections.abc import Iterable, Iterator
from typing import Any

from openbook.book import Book
from openbook.diagnosis.matching import Expected
from openbook.evaluation.cases import Case
from openbook.evaluation.labels import Labels
from openbook.evaluation.scoring import diagnosed
from openbook.readers.own_output import marked

_NEGATIVES = 3


def triples(book: Book, cases: Iterable[Case], **scope: Any) -> Iterator[dict[str, str]]:
    """A hard negative ranks high, but holds neither the evidence nor the answer."""
    for case in (case for case in cases if case.is_labelled):
        found, labels = diagnosed(book.trial(), case, answer=False, **scope), Labels(case)
        answers = [Expected(answer) for answer in case.answers]
        wrong = [
            hit for hit in found.hits if not labels.of(hit) and not any(a.is_literally_in(hit.text) for a in answers)
        ]
        if right := next((hit for hit in (*found.hits, *found.evidence) if labels.of(hit)), None):
            for negative in wrong[:_NEGATIVES]:
                yield marked({"question": case.question, "positive": right.text, "negative": negative.text}, "triples")
