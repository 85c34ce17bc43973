"""The method that says why an answer lacks what was expected."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

from openbook.access.rules import HELD
from openbook.answering.output import Output
from openbook.book import arguments, reporting
from openbook.book.arguments import History, Principals, StrPath
from openbook.book.asking import Questioning
from openbook.book.freshness import check_current
from openbook.diagnosis.funnel import Funnel, read_by_generator
from openbook.diagnosis.locating import Holders, documents_called, locate
from openbook.diagnosis.matching import Expected, suggested_document
from openbook.diagnosis.unindexed import trace_to_file
from openbook.errors import UsageError
from openbook.records import Candidate, Diagnosis, Hit
from openbook.retrieval import Ranked, Tracer
from openbook.store import Scope, View
from openbook.store.filters import Where

_ALL = 1000  # candidates of a stage
_SHOWN = 5
_ABSENT = Diagnosis(
    "absent",
    "No document that you can search holds it.",
    "Check the wording, or add the document. The index's owner can see whether it is restricted or was not read.",
)
_NOWHERE = Diagnosis(
    "absent",
    "Neither the index nor a file of its folders holds it.",
    "Check the wording, or add the document that does.",
)


class Diagnosing(Questioning):
    def why(
        self,
        question: str,
        expect: str | Iterable[str] | None = None,
        *,
        document: StrPath | None = None,
        history: History = None,
        where: Where = None,
        principals: Principals = None,
        reveal: bool = False,
        answer: bool = True,
        stop: threading.Event | None = None,
    ) -> Diagnosis:
        """Ask the question, and follow the expected text or document to the first stage that loses it.

        `reveal` is for the owner who asks on behalf of `principals`: it tells of what they may not see.
        Without `answer`, it stops after retrieval.
        """
        asking = self._asking(question, history, None, False)
        texts = [arguments.claim_from(text) for text in ([expect] if isinstance(expect, str) else expect or ())]
        label = None if document is None else arguments.text_from(str(document))
        if not texts and not label:
            raise UsageError("Say what you expected: a text, a document, or both.")

        def read(view: View, scope: Scope) -> Diagnosis:
            tracer, pipeline = Tracer(view, shown=_ALL, stop=stop), self.pipeline
            if answer:
                reply, ranked = self._answer(view, scope, asking, tracer, Output(None))
            else:
                reply, ranked = None, pipeline.search(view, asking, tracer)[1]
            trace, hits = reply.trace if reply else tracer.finish("search"), reporting.hits_from(view, ranked)

            def follow(expected: Expected | None) -> Diagnosis:
                holders = locate(view, expected, label)
                check_current(view, (stored.document for stored in holders.passages))
                if holders.share < 1 and (loss := self._loss_outside(scope, expected, label, holders, reveal)):
                    return loss
                funnel = Funnel(holders, expected, trace, reply, bool(pipeline.model), not view.count_without_vector())
                found, spots = funnel.diagnose(), holders.spots
                ahead = next((at for at, hit in enumerate(hits) if (hit.document, hit.passage) in spots), len(hits))
                evidence = reporting.hits_from(view, [Ranked(stored, 0) for stored in holders.passages[:_SHOWN]])
                return replace(found, evidence=tuple(evidence), outranked_by=tuple(hits[: min(ahead, _SHOWN)]))

            each = [follow(Expected(text)) for text in texts] or [follow(None)]
            first = next((found for found in each if found.stage), each[0])
            return replace(first, hits=tuple(hits), context=_hits_of(view, read_by_generator(trace)), answer=reply)

        return self._read(read, where, principals)

    def _loss_outside(
        self, scope: Scope, expected: Expected | None, label: str | None, holders: Holders, reveal: bool
    ) -> Diagnosis | None:
        """Looks in ever wider scopes for a better match than the question's own scope has."""
        is_owner = reveal or scope.principals is None
        unfiltered = replace(scope, conditions=())
        with self._store.view(unfiltered) as view:
            if scope.conditions and (found := locate(view, expected, label)).share > holders.share:
                summary = f"It is in {found.passages[0].document.name}, which the filter leaves out."
                return Diagnosis("filter", summary, "Loosen --where, or give the document that metadata.")
        with self._store.view(replace(unfiltered, principals=None)) as view:
            if (
                reveal
                and scope.principals is not None
                and (found := locate(view, expected, label)).share > holders.share
            ):
                locked = found.passages[0].document
                needed = ", and one of ".join(", ".join(group) or "nobody" for group in locked.locks)
                need = "is held until you say who may read it" if HELD in locked.locks else f"needs one of {needed}"
                summary = f"It is in {locked.name}, which {need}."
                return Diagnosis("access", summary, "If they should see it, change the rule with: openbook allow")
            if holders.passages:
                return None
        with self._store.view() as view:
            if not is_owner:
                return _ABSENT
            return trace_to_file(view, expected, label) or _no_such_document(view, label) or _NOWHERE


def _no_such_document(view: View, label: str | None) -> Diagnosis | None:
    if not label or documents_called(view, label):
        return None
    guess = suggested_document(label, view.inventory())
    return Diagnosis("absent", f"No document is called {label}.{guess}", "Check the name, or add the document.")


def _hits_of(view: View, candidates: Sequence[Candidate]) -> tuple[Hit, ...]:
    found = (Ranked(view.passages_of(c.document, c.passage, c.passage + 1)[0], c.score) for c in candidates)
    return tuple(reporting.hits_from(view, list(found)))
