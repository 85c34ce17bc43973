"""The methods that take a question."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace

from openbook.answering import Asking, Limits
from openbook.answering.context import assemble
from openbook.answering.mismatches import Sentence
from openbook.answering.output import Output
from openbook.answering.pipeline import HITS
from openbook.book import arguments, reporting
from openbook.book.arguments import History, Principals
from openbook.book.base import OpenIndex
from openbook.book.freshness import check_current
from openbook.book.logbook import Logbook, record_question
from openbook.language.sentences import sentence_spans
from openbook.records import Answer, Hit, Verdict
from openbook.retrieval import Mode, Query, Ranked, Tracer
from openbook.store import Scope, View
from openbook.store.filters import Where, parse_where

log = logging.getLogger("openbook")


class Questioning(OpenIndex):
    def search(
        self,
        query: str,
        k: int = 10,
        *,
        mode: Mode = "hybrid",
        rerank: bool = True,
        history: History = None,
        where: Where = None,
        principals: Principals = None,
    ) -> list[Hit]:
        asking = Asking(
            Query(arguments.text_from(query), k, mode, rerank, may_skim=True), arguments.history_from(history)
        )

        def read(view: View, scope: Scope) -> list[Hit]:
            _, ranked = self.pipeline.search(view, asking, trace := Tracer(view, shown=0))
            hits = reporting.hits_from(view, ranked)
            self._warn_of_gaps(view, scope)
            trace.finish("search")
            return hits

        return self._read(read, where, principals)

    def ask(
        self,
        question: str,
        *,
        history: History = None,
        strict: bool | None = None,
        deep: bool | Limits = False,
        where: Where = None,
        principals: Principals = None,
        asker: str | None = None,
        on_text: Callable[[str], None] | None = None,
        stop: threading.Event | None = None,
    ) -> Answer:
        """`on_text` gets the answer's text as it is checked. Setting `stop` ends the work with StoppedError."""
        asking, output = self._asking(question, history, strict, deep), Output(on_text)

        def read(view: View, scope: Scope) -> tuple[Answer, Scope]:
            output.start_over("A document has changed.")
            return self._answer(view, scope, asking, Tracer(view, stop=stop), output)[0], scope

        answer, scope = self._read(read, typed := parse_where(where), principals)
        if scope.principals is not None:  # The scope's paths have had their links resolved, which is not theirs to see.
            scope = replace(scope, conditions=typed)
        if not self._settings.log or not self._store.is_writable:
            return answer
        return replace(answer, id=record_question(self._store, asking, scope, asker, answer))

    def log(self, *, principals: Principals = None, asker: str | None = None) -> Logbook:
        """The questions that were asked with this `asker`, or else with these principals and no asker."""
        return Logbook(self._store, self.ask, principals, asker)

    def verify(self, claim: str, evidence: Iterable[str] | str) -> Verdict:
        """Whether these texts support the claim."""
        claim, texts = arguments.claim_from(claim), arguments.evidence_from(evidence)
        sentences = [Sentence(text[start:end]) for text in texts for start, end in sentence_spans(text)]
        with self._store.view() as view:
            finding = self.pipeline.checker(Tracer(view)).check(claim, sentences)
        return Verdict(finding.status, finding.reason, tuple(sentences[at].text for at in finding.chosen))

    def context(
        self, question: str, tokens: int = 2000, *, where: Where = None, principals: Principals = None
    ) -> list[Hit]:
        """The evidence to give a language model: no weak hit or repeat, neighbours joined, lists and tables whole."""
        request = Query(arguments.text_from(question), k=20)

        def read(view: View, scope: Scope) -> list[Hit]:
            retriever = self.pipeline.retriever
            ranked = retriever.retrieve(view, request, Tracer(view, shown=0))
            check_current(view, (found.stored.document for found in ranked))
            self._warn_of_gaps(view, scope)
            return list(map(reporting.hit_of, assemble(view, ranked, tokens, retriever.embedder.count_tokens)))

        return self._read(read, where, principals)

    def _asking(self, question: str, history: History, strict: bool | None, deep: bool | Limits) -> Asking:
        return Asking(
            Query(arguments.text_from(question), HITS),
            arguments.history_from(history),
            self._settings.strict if strict is None else strict,
            deep if isinstance(deep, Limits) else Limits() if deep else None,
        )

    def _answer(
        self, view: View, scope: Scope, asking: Asking, trace: Tracer, output: Output
    ) -> tuple[Answer, list[Ranked]]:
        answer, ranked = self.pipeline.ask(view, asking, trace, output, lambda found: check_current(view, found))
        nearest = tuple(reporting.hits_from(view, ranked[:3])) if answer.abstained else ()
        output.finish(answer.text)
        notes = (*self._notes(view, scope), *answer.notes)
        return replace(answer, nearest=nearest, notes=notes, trace=trace.finish("ask")), ranked

    def _warn_of_gaps(self, view: View, scope: Scope) -> None:
        for note in self._notes(view, scope):
            log.warning("%s", note)

    def _notes(self, view: View, scope: Scope) -> list[str]:
        with self._store.view(replace(scope, include_offline=True)) as whole:
            return reporting.notes_on(view, scope, [s for s in whole.sources() if s.is_local and s.offline])
