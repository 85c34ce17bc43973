"""The answer that a chat model writes: one prompt that fits its window, and every claim checked."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from openbook.answering.checking import Checker
from openbook.answering.citing import abstention
from openbook.answering.context import Evidence
from openbook.answering.grounding import Grounder
from openbook.answering.output import Output
from openbook.answering.prompting import Prompt, fitted
from openbook.errors import PromptTooLongError
from openbook.models.chat import ChatModel, Message
from openbook.models.chat.reply import prompt_room, tokens_of
from openbook.records import Answer
from openbook.retrieval import Ranked, Tracer
from openbook.store import View

MOST_EVIDENCE = 6000  # Tokens, by the high estimate. More costs time and money, and small models lose their way in it.
_SHRINKINGS = 3
_NOTHING_SUPPORTED = "The evidence supports nothing that the model wrote. This is what the documents say:"


@dataclass(frozen=True)
class Composer:
    view: View
    model: ChatModel
    prompt: Prompt
    checker: Checker
    trace: Tracer
    output: Output
    strict: bool

    def answer(
        self,
        question: str,
        history: Sequence[Message],
        rounds: Sequence[Sequence[Evidence]],
        quotes: Callable[[], Answer],
    ) -> Answer:
        """`rounds` is the evidence of each search. `quotes` gives the answer that needs no chat model."""
        room = prompt_room(self.model)
        while history and tokens_of(self.prompt.messages(question, history, [])) > room // 2:
            history = history[1:]
        budget = min(room - tokens_of(self.prompt.messages(question, history, [])), MOST_EVIDENCE)
        for _ in range(_SHRINKINGS + 1):
            if not (evidence := fitted(rounds, budget)):
                break
            messages = self.prompt.messages(question, history, evidence)
            read = [Ranked(stored, item.score) for item in evidence for stored in item.passages]
            left_out = len({s.id for found in rounds for item in found for s in item.passages}) - len(read)
            self.trace.record("context", read, f"{left_out} more passages did not fit" if left_out else "")
            try:
                return self._written(question, messages, evidence, quotes)
            except PromptTooLongError:  # The server counts more tokens than was estimated, or has a smaller window.
                self.trace.record("generate", note="the server found the prompt too long")
                budget, history = min(budget, tokens_of(messages)) // 2, []
        raise PromptTooLongError(
            f"The question, the instructions and one passage do not fit the model's window of {self.model.window:,} "
            "tokens. Shorten them, or serve a larger window and name it with --window."
        )

    def _written(
        self, question: str, messages: list[Message], evidence: list[Evidence], quotes: Callable[[], Answer]
    ) -> Answer:
        def start() -> Grounder:
            return Grounder(self.view, question, evidence, self.checker, self.output.write, strict=self.strict)

        reply, grounder = self.trace.reply(self.model, messages), start()
        with closing(reply.pieces()) as pieces:
            for piece in pieces:
                if piece is None:
                    self.output.start_over("That was the model's reasoning.")
                    grounder = start()
                else:
                    grounder.feed(piece)
        answer = grounder.finish()
        claims, cut_off = tuple(grounder.claims), reply.ending.cut_off
        failed = sum(claim.status == "unsupported" for claim in claims)
        self.trace.record("generate", note=f"{len(claims)} claims, {failed} of them unsupported")
        notes: tuple[str, ...] = (f"The model's reply was cut off: {cut_off}.",) if cut_off else ()
        if answer:
            if self.strict and failed:
                notes += (f"{failed} of the model's {len(claims)} claims were unsupported, and were left out.",)
            kept = tuple(claim for claim in claims if not self.strict or claim.status != "unsupported")
            text = answer.text + (f"\n\n[cut off: {cut_off}]" if cut_off else "")
            return replace(answer, text=text, claims=kept, cut_off=bool(cut_off), notes=notes)
        if grounder.has_refused:
            self.trace.record("abstain", note="the model found no answer in the evidence")
            return replace(abstention(), notes=notes)
        quoted = quotes()
        opening = _NOTHING_SUPPORTED if claims else "The model wrote no answer. This is what the documents say:"
        text = quoted.text if quoted.abstained else f"{opening}\n\n{quoted.text}"
        return replace(quoted, text=text, claims=() if self.strict else claims, cut_off=bool(cut_off), notes=notes)
