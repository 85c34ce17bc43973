"""The log of questions, and the test cases that are made from them."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from openbook.answering import Asking
from openbook.book import arguments
from openbook.book.arguments import Principals
from openbook.errors import NotFoundError, StoreError, UsageError
from openbook.records import Answer, Candidate, LogEntry, Stage, Trace
from openbook.store import Scope, Store
from openbook.store.rows import decoding

MOST_ENTRIES = 1000
MOST_CASES = 1000  # for each asker
_CANDIDATES_KEPT = 10
log = logging.getLogger("openbook")


def record_question(store: Store, asking: Asking, scope: Scope, asker: str | None, answer: Answer) -> str | None:
    """A stage's note may repeat what a model has read, and an assistant's turn quotes it, so neither is kept."""
    stages = (replace(stage, note="", candidates=stage.candidates[:_CANDIDATES_KEPT]) for stage in answer.trace.stages)
    entry = LogEntry(
        id=secrets.token_hex(6),
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        asker=asker,
        question=asking.query.text,
        earlier=tuple(turn["content"][:1000] for turn in asking.history if turn["role"] == "user")[-4:],
        where=tuple(map(str, scope.conditions)),
        principals=None if scope.principals is None else tuple(sorted(scope.principals)),
        abstained=answer.abstained,
        cited=tuple(Candidate(c.document, c.passage, c.place, 0) for c in answer.citations),
        trace=Trace(tuple(stages)),
    )
    try:
        store.ledger.put("log", entry.id, asdict(entry), owner=_owner(asker, entry.principals) or "", keep=MOST_ENTRIES)
    except StoreError as error:  # An answer is worth more than its entry.
        log.warning("The question was not logged. %s", error)
        return None
    return entry.id


def _owner(asker: str | None, principals: tuple[str, ...] | None) -> str | None:
    return f"asker {asker}" if asker else None if principals is None else f"principals {principals}"


class Logbook:
    """The owner sees every entry. Anyone else sees their own, without the documents that they may not see now."""

    def __init__(self, store: Store, ask: Callable[..., Answer], principals: Principals, asker: str | None) -> None:
        self._store, self._ask, self._asker = store, ask, asker
        self._principals = arguments.principals_from(principals)
        self._owner = _owner(asker, self._principals)

    def entries(self, most: int = 50) -> list[LogEntry]:
        """The newest first."""
        return self._visible(entry.record for entry in self._store.ledger.entries("log", self._owner, most))

    def entry(self, id: str) -> LogEntry:
        if not (record := self._store.ledger.get("log", arguments.text_from(id), self._owner)):
            raise NotFoundError(f"The log has no entry {id}.")
        return self._visible([record])[0]

    def replay(self, id: str, stop: threading.Event | None = None) -> Answer:
        """Ask it again, of today's documents. The owner asks with the access that its asker had."""
        entry = self.entry(id)
        return self._ask(
            entry.question,
            history=[{"role": "user", "content": turn} for turn in entry.earlier],
            where=entry.where,
            principals=entry.principals if self._principals is None else self._principals,
            asker=self._asker,
            stop=stop,
        )

    def clear(self) -> int:
        return self._store.ledger.delete("log", owner=self._owner)

    def save_case(
        self, question: str, *, quote: str | None = None, document: str | None = None, earlier: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Without a quote or a document, the question is kept as unanswerable."""
        if len(self._store.ledger.entries("case", self._owner or "", MOST_CASES)) >= MOST_CASES:
            raise UsageError(f"There are {MOST_CASES:,} saved test cases already. Export them, and clear them.")
        labels = {"quote": quote, "document": document}
        case: dict[str, Any] = {"question": arguments.claim_from(question)}
        case |= {key: arguments.claim_from(text) for key, text in labels.items() if text}
        case |= {} if quote or document else {"unanswerable": True}
        if history := arguments.history_from({"role": "user", "content": turn} for turn in earlier):
            case["history"] = history
        self._store.ledger.put("case", f"{self._owner} {case['question']}"[:600], case, owner=self._owner or "")
        return case

    def cases(self) -> list[dict[str, Any]]:
        return [entry.record for entry in reversed(self._store.ledger.entries("case", self._owner))]

    def clear_cases(self) -> int:
        return self._store.ledger.delete("case", owner=self._owner)

    @decoding
    def _visible(self, records: Iterable[dict[str, Any]]) -> list[LogEntry]:
        known: dict[str, bool] = {}
        with self._store.view(arguments.scope_from(self._store, None, self._principals)) as view:

            def seen(candidates: list[dict[str, Any]]) -> tuple[Candidate, ...]:
                for name in {candidate["document"] for candidate in candidates} - known.keys():
                    known[name] = view.document(name) is not None
                return tuple(Candidate(**candidate) for candidate in candidates if known[candidate["document"]])

            def entry(record: dict[str, Any]) -> LogEntry:
                stages = (
                    Stage(**stage | {"candidates": seen(stage["candidates"])}) for stage in record["trace"]["stages"]
                )
                fields: Any = {key: tuple(value) if isinstance(value, list) else value for key, value in record.items()}
                return replace(LogEntry(**fields), cited=seen(record["cited"]), trace=Trace(tuple(stages)))

            return list(map(entry, records))
