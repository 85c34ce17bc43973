"""Tells which of a case's labels a passage meets. Labels are text, so they survive a change of chunking."""

from collections.abc import Iterable, Sequence

from openbook.diagnosis.matching import Expected, is_called
from openbook.evaluation.cases import Case
from openbook.records import Hit


class Labels:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._quotes = [] if case.is_judged_by_document else [Expected(text) for text in case.evidence]
        self.gains = {quote.text: 1 for quote in self._quotes} or dict(case.documents)

    def met_by(self, text: str, documents: Iterable[str]) -> list[str]:
        """`documents` are all that hold the text."""
        exactly = self._case.is_judged_by_document
        named = [
            label
            for name in documents
            for label in self._case.documents
            if name == label or (not exactly and is_called(name, label))
        ]
        if not self._quotes or (self._case.documents and not named):
            return named
        return [quote.text for quote in self._quotes if quote.overlaps(text)]

    def of(self, hit: Hit) -> list[str]:
        return self.met_by(hit.text, [hit.document, *(copy.document for copy in hit.also_in)])

    def ranking(self, hits: Sequence[Hit]) -> list[str]:
        """Of documents or, where quotes are labelled, of passages. A label counts where it is first met."""
        others = (f"{hit.document} {hit.passage}" if self._quotes else hit.document for hit in hits)
        return list(
            dict.fromkeys(
                name for hit, other in zip(hits, others, strict=True) for name in self.of(hit) or [f"\0{other}"]
            )
        )
