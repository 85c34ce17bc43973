"""From a question to its answer, top to bottom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from openbook.answering import gate
from openbook.answering.builtin import Answerer
from openbook.answering.checking import Checker
from openbook.answering.citing import abstention
from openbook.answering.composing import MOST_EVIDENCE, Composer
from openbook.answering.context import Evidence, assemble
from openbook.answering.exploring import Explorer, Limits
from openbook.answering.judging import ChatVerifier
from openbook.answering.output import Output
from openbook.answering.prompting import Prompt
from openbook.errors import UsageError
from openbook.models import Generator, Verifier
from openbook.models.chat import ChatModel, Message, estimated_tokens
from openbook.records import Answer
from openbook.retrieval import Query, Ranked, Retriever, Tracer
from openbook.retrieval.rewriting import Rewriter
from openbook.store import StoredDocument, View

HITS = 20
_WORTH_A_CALL = -6.0  # The best passage's relevance, in the reranker's log-odds.


@dataclass(frozen=True)
class Asking:
    query: Query
    history: Sequence[Message] = ()
    strict: bool = False
    deep: Limits | None = None


@dataclass(frozen=True)
class Pipeline:
    retriever: Retriever
    generator: Generator
    verifier: Verifier | None
    """None leaves the check to the chat model."""
    model: ChatModel | None
    prompt: Prompt
    rewrite: str

    def search(self, view: View, asking: Asking, trace: Tracer) -> tuple[Query, list[Ranked]]:
        query = Rewriter(self.retriever.embedder, self.model, self.rewrite).rewritten(
            asking.query, asking.history, trace
        )
        return query, self.retriever.retrieve(view, query, trace)

    def checker(self, trace: Tracer) -> Checker:
        if self.verifier:
            return Checker(self.verifier)
        if not self.model:
            raise UsageError("The verifier `llm` needs a chat model. Name one with --llm.")
        return Checker(ChatVerifier(self.model, trace))

    def ask(
        self,
        view: View,
        asking: Asking,
        trace: Tracer,
        output: Output,
        check_current: Callable[[list[StoredDocument]], None],
    ) -> tuple[Answer, list[Ranked]]:
        """`check_current` raises if a document has left its file. It is called before any of its text goes anywhere."""
        if asking.deep and not self.model:
            raise UsageError("A deep search needs a chat model. Name one with --llm.")
        documents: dict[str, StoredDocument] = {}

        def current(found: list[Ranked]) -> list[Ranked]:
            documents.update((hit.stored.document.name, hit.stored.document) for hit in found)
            check_current(list(documents.values()))
            return found

        output.check_current = lambda: check_current(list(documents.values()))
        query, ranked = self.search(view, asking, trace)
        current(ranked)
        caution = self.retriever.tuning.caution
        builtin = Answerer(view, self.retriever.reranker, self.generator, trace, caution)
        if not self.model:
            return builtin.answer(query, ranked), current(ranked)

        def reason_to_refuse(searched: Query, found: list[Ranked]) -> str | None:
            return gate.reason_to_refuse(view, searched, found, _WORTH_A_CALL + caution)

        def evidence_in(found: list[Ranked]) -> list[Evidence]:
            return assemble(view, found, MOST_EVIDENCE, estimated_tokens)

        def search(text: str) -> list[Evidence]:
            found = current(self.retriever.retrieve(view, further := Query(text), trace))
            return [] if reason_to_refuse(further, found) else evidence_in(found)

        refusal, notes = reason_to_refuse(query, ranked), list[str]()
        rounds = [[] if refusal else evidence_in(ranked)]
        if asking.deep:
            rounds = Explorer(view, self.model, search, trace, asking.deep, notes).explore(query.text, rounds[0])
        if any(rounds):
            composer = Composer(view, self.model, self.prompt, self.checker(trace), trace, output, asking.strict)
            answer = composer.answer(
                query.own_words or query.text, asking.history, rounds, lambda: builtin.answer(query, ranked)
            )
        else:
            trace.record("abstain", note=refusal or "")
            answer = abstention()
        return replace(answer, notes=(*notes, *answer.notes)), current(ranked)
