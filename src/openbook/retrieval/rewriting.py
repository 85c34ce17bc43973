"""Decides what to search for: the question, the conversation before it, and a chat model's rewritings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from openbook.errors import PromptTooLongError, UsageError
from openbook.models import Embedder
from openbook.models.chat import ChatModel, Message
from openbook.models.chat.fencing import fenced, inert
from openbook.models.chat.reply import prompt_room, tokens_of
from openbook.retrieval.conversation import earlier_turns, standalone, subject_terms
from openbook.retrieval.query import Query
from openbook.retrieval.tracing import Tracer

_STANDALONE = (
    "Rewrite the last question so that it can be understood without the conversation. Keep its language and its "
    "subject. If it is on a new subject, repeat it unchanged. Do not answer it. Reply with the question alone."
)
METHODS = {
    "multi": "Write three other search queries for the question, one a line, and nothing else.",
    "hypothetical": "Write a short paragraph, as it might stand in a document, that answers the question.",
}
_CITED = re.compile(r" ?\[\d+\]")
_EARLIER_WEIGHT = 0.5
_LONGEST_REWRITING = 1000  # characters
_TURNS_SHOWN, _LONGEST_TURN = 6, 1000


def transcript(history: Sequence[Message]) -> str:
    # An earlier answer's citation numbers would be taken for those of the new evidence.
    turns = (
        f"{turn['role']}: {re.sub(_CITED, '', turn['content'])[:_LONGEST_TURN]}" for turn in history[-_TURNS_SHOWN:]
    )
    return fenced("conversation", "\n".join(turns)) if history else ""


@dataclass(frozen=True)
class Rewriter:
    embedder: Embedder
    model: ChatModel | None
    method: str = ""

    def __post_init__(self) -> None:
        if self.method and self.method not in METHODS:
            raise UsageError(f"rewrite must be {' or '.join(METHODS)}, not {self.method!r}.")
        if self.method and not self.model:
            raise UsageError("Rewriting needs a chat model. Name one with --llm.")

    def rewritten(self, query: Query, history: Sequence[Message], trace: Tracer) -> Query:
        if not (asked := earlier_turns(history, "user", 3)) and not self.method:
            return query
        own, text, others = query.text, query.text, list[tuple[str, float]]()
        if asked:
            text = self._by_model(own, history, trace) or standalone(own, history, self.embedder)
            others += [(own, 1)] if text != own else []
            earlier = (" ".join(asked), *earlier_turns(history, "assistant", 1))
            others += [(_CITED.sub("", turn), _EARLIER_WEIGHT) for turn in earlier]
        if self.method:
            said = self._asked(METHODS[self.method], f"Question: {inert(text)}", trace)
            lines = [re.sub(r"^\W*(?:\d[.)] )?", "", line) for line in said.splitlines() if line.strip()][:3]
            others += [(line, 1 / len(lines)) for line in lines] if self.method == "multi" else [(said, 1)]
        trace.record("rewrite", note=text)
        return replace(
            query,
            text=text,
            own_words=own if text != own else "",
            others=tuple((other, weight) for other, weight in others if other.strip()),
            in_conversation=f"{asked[-1]} {own}" if asked else "",
        )

    def _by_model(self, own: str, history: Sequence[Message], trace: Tracer) -> str:
        said = self._asked(_STANDALONE, f"{transcript(history)}\n\nLast question: {inert(own)}", trace)
        line = said.strip().rpartition("\n")[2].strip(' "*')
        # A small model often answers instead, or slips back to the earlier subject.
        is_faithful = len(subject_terms(own) & subject_terms(line)) >= len(subject_terms(own)) * 2 / 3
        is_question = line.endswith(("?", "？")) or not own.rstrip().endswith(("?", "？"))
        return line if is_faithful and is_question and len(line) < len(own) + 200 else ""

    def _asked(self, instructions: str, content: str, trace: Tracer) -> str:
        messages: list[Message] = [{"role": "system", "content": instructions}, {"role": "user", "content": content}]
        if not self.model or tokens_of(messages) > prompt_room(self.model):
            return ""
        try:
            return trace.reply(self.model, messages).text()[:_LONGEST_REWRITING]
        except PromptTooLongError:  # The user's own words are searched all the same.
            return ""
