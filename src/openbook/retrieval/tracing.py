"""Records what each stage saw, how long it took and which tokens it spent."""

import sys
import threading
import time
from collections.abc import Sequence

from openbook.errors import StoppedError
from openbook.models.chat import ChatModel, Message, Reply
from openbook.models.chat.reply import MOST_SECONDS
from openbook.records import Candidate, Stage, Trace
from openbook.retrieval.query import Ranked
from openbook.store import Match, View


class Tracer:
    def __init__(self, view: View, *, shown: int = 20, stop: threading.Event | None = None) -> None:
        """Each stage keeps its best `shown` candidates. Once `stop` is set, the next stage raises StoppedError."""
        self._view, self._shown, self._stop = view, shown, stop
        self._stages: list[Stage] = []
        self._replies: list[Reply] = []
        self._began, self._since = time.time_ns(), time.perf_counter()

    def check(self) -> None:
        if self._stop and self._stop.is_set():
            raise StoppedError("The question was stopped.")

    def reply(self, model: ChatModel, messages: Sequence[Message], seconds: float = MOST_SECONDS) -> Reply:
        """Its tokens go to the account of the next stage."""
        self.check()
        self._replies.append(reply := Reply(model, messages, self.check, seconds))
        return reply

    @property
    def tokens(self) -> int:
        return sum(stage.tokens_in + stage.tokens_out for stage in self._stages)

    def matches(self, name: str, matches: list[Match], note: str = "") -> list[Match]:
        shown = matches[: self._shown]
        stored = self._view.passages([match.id for match in shown]) if shown else []
        self.record(name, [Ranked(found, match.score) for found, match in zip(stored, shown, strict=True)], note)
        return matches

    def record(self, name: str, ranked: Sequence[Ranked] = (), note: str = "") -> None:
        self.check()
        candidates = tuple(
            Candidate(found.stored.document.name, found.stored.position, found.stored.passage.place, found.score)
            for found in ranked[: self._shown]
        )
        now, endings = time.perf_counter(), [reply.ending for reply in self._replies]
        tokens = sum(ending.tokens_in for ending in endings), sum(ending.tokens_out for ending in endings)
        self._stages.append(Stage(name, now - self._since, candidates, note, *tokens))
        self._since, self._replies = now, []

    def finish(self, operation: str) -> Trace:
        if "opentelemetry.trace" in sys.modules:  # A program that has set it up has imported it.
            self._emit_spans(operation)
        return Trace(tuple(self._stages))

    def _emit_spans(self, operation: str) -> None:
        """They hold numbers alone: neither the question nor a document's name leaves this way."""
        from opentelemetry import trace

        tracer, moment = trace.get_tracer("openbook"), self._began
        root = tracer.start_span(f"openbook.{operation}", start_time=moment)
        for stage in self._stages:
            used = {"gen_ai.usage.input_tokens": stage.tokens_in, "gen_ai.usage.output_tokens": stage.tokens_out}
            context = trace.set_span_in_context(root)
            span = tracer.start_span(stage.name, context, attributes=used if stage.tokens_in else {}, start_time=moment)
            span.end(moment := moment + int(stage.seconds * 1e9))
        root.end()
