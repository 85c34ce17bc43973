"""Records what each stage saw, and how long it took."""

import time
from collections.abc import Sequence

from openbook.records import Candidate, Stage, Trace
from openbook.retrieval.query import Ranked
from openbook.store import Match, View

_SHOWN = 20


class Tracer:
    def __init__(self, view: View, *, with_candidates: bool = True) -> None:
        self._view, self._with_candidates = view, with_candidates
        self._stages: list[Stage] = []
        self._since = time.perf_counter()

    def matches(self, name: str, matches: list[Match], note: str = "") -> list[Match]:
        shown = matches[:_SHOWN] if self._with_candidates else []
        stored = self._view.passages([match.id for match in shown]) if shown else []
        self.record(name, [Ranked(found, match.score) for found, match in zip(stored, shown, strict=True)], note)
        return matches

    def record(self, name: str, ranked: Sequence[Ranked] = (), note: str = "") -> None:
        candidates = tuple(
            Candidate(found.stored.document.name, found.stored.position, found.stored.passage.place, found.score)
            for found in (ranked[:_SHOWN] if self._with_candidates else ())
        )
        now = time.perf_counter()
        self._stages.append(Stage(name, now - self._since, candidates, note))
        self._since = now

    def finish(self) -> Trace:
        return Trace(tuple(self._stages))
