"""Looks for better settings on half of the questions, and believes only what holds on the other half."""

import math
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from openbook.book import Book
from openbook.chunking import StructureChunker
from openbook.errors import UsageError
from openbook.evaluation.cases import Case
from openbook.evaluation.labels import Labels
from openbook.evaluation.metrics import Estimate, estimate
from openbook.evaluation.remembering import remembering
from openbook.evaluation.scoring import reply_scores
from openbook.retrieval import Tuning

LEAST_QUESTIONS = 20
_USUAL_SIZE = StructureChunker.most_characters
_RETRIEVAL: list[list[dict[str, Any]]] = [
    [{"meaning_weight": weight} for weight in (0.1, 0.3, 0.5, 0.7, 0.9)],
    [{"document_weight": weight} for weight in (0, 0.3, 0.6)],
    [{"fused_weight": weight} for weight in (2, 8, 20)],
    [{"least_reranked": least, "most_reranked": most} for least, most in ((8, 20), (20, 40))],
]
_SIZES = [{"passage_size": size} for size in (600, _USUAL_SIZE, 2000)]
_CAUTIONS = [{"caution": caution} for caution in (0, -1.5, 1.5, -3, 3, 6)]
_WORTHWHILE = 0.01
_LEAST_CHANGED = 6  # Fewer questions than this all get better by chance more than once in forty.
_READ = 8000  # characters
Measure = Callable[[Tuning, Sequence[Case]], list[float]]


@dataclass(frozen=True)
class Finding:
    subject: str
    changes: dict[str, Any]
    """What did best on the first half of the questions."""
    gain: Estimate | None
    """On the other half."""
    holds: bool


@dataclass(frozen=True)
class Tuned:
    tuning: Tuning
    findings: tuple[Finding, ...]
    is_better: bool


def tune(book: Book, cases: Sequence[Case], *, passage_sizes: bool = True, seed: int = 0, **scope: Any) -> Tuned:
    """It changes nothing: pass the result to `book.save_tuning`. Each passage size costs a full embedding of a copy."""
    distinct = list({case.key: case for case in cases}.values())  # A repeat in both halves would confirm itself.
    labelled, unanswerable = (
        [case for case in distinct if case.is_labelled],
        [case for case in distinct if case.unanswerable],
    )
    if len(labelled) < LEAST_QUESTIONS:
        raise UsageError(
            f"Tuning needs {LEAST_QUESTIONS} questions with an answer, quote or document, not {len(labelled)}."
        )
    for group in (labelled, unanswerable):
        random.Random(seed).shuffle(group)
    with ExitStack() as stack:
        bench = _Bench(book, stack, scope)
        start = book.tuning
        usual = asdict(replace(Tuning(), caution=start.caution, passage_size=start.passage_size))
        groups = [[usual], *_RETRIEVAL, *([_SIZES] if passage_sizes else [])]
        retrieval = _searched("retrieval", start, groups, bench.evidence_found, labelled[::2], labelled[1::2])
        tuning = replace(start, **retrieval.changes) if retrieval.holds else start
        # Without unanswerable questions, answering everything would always win.
        cautions = _CAUTIONS if len(unanswerable) >= _LEAST_CHANGED else [{"caution": min(tuning.caution, 0)}]
        halves = (labelled[half::2] + unanswerable[half::2] for half in (0, 1))
        abstention = _searched("abstention", tuning, [cautions], bench.answered_well, *halves)
    tuning = replace(tuning, **abstention.changes) if abstention.holds else tuning
    return Tuned(tuning, (retrieval, abstention), tuning != start)


def _searched(
    subject: str,
    start: Tuning,
    groups: list[list[dict[str, Any]]],
    measure: Measure,
    first: list[Case],
    second: list[Case],
) -> Finding:
    """Coordinate ascent: one group of settings at a time."""
    best, known = start, dict[Tuning, float]()

    def score(tuning: Tuning) -> float:
        if tuning not in known:
            known[tuning] = statistics.fmean(measure(tuning, first))
        return known[tuning]

    for group in groups:
        if rivals := [rival for changes in group if (rival := replace(best, **changes)) != best]:
            rival = max(rivals, key=score)
            best = rival if score(rival) >= score(best) + _WORTHWHILE else best
    if best == start:
        return Finding(subject, {}, None, holds=False)
    gains = [new - old for new, old in zip(measure(best, second), measure(start, second), strict=True)]
    changes = {name: value for name, value in asdict(best).items() if value != getattr(start, name)}
    gain = estimate(gains)
    return Finding(
        subject, changes, gain, gain.low > 0 and gain.mean >= _WORTHWHILE and sum(map(bool, gains)) >= _LEAST_CHANGED
    )


class _Bench:
    def __init__(self, book: Book, stack: ExitStack, scope: dict[str, Any]) -> None:
        self._book, self._stack, self._scope = remembering(book), stack, scope
        self._by_size = {book.tuning.passage_size or _USUAL_SIZE: self._book}

    def evidence_found(self, tuning: Tuning, cases: Sequence[Case]) -> list[float]:
        """Like nDCG, but by the characters that are read up to the evidence, so that large passages gain nothing."""

        def discounts(case: Case) -> Iterator[float]:
            labels, read = Labels(case), 0
            missing = set(labels.gains)
            for hit in self._under(tuning).search(case.question, 20, history=case.history, **self._scope):
                if (read := read + len(hit.text)) <= _READ and (met := missing.intersection(labels.of(hit))):
                    missing -= met
                    yield len(met) / len(labels.gains) / math.log2(2 + max(read - 1000, 0) / 500)

        return [sum(discounts(case)) for case in cases]

    def answered_well(self, tuning: Tuning, cases: Sequence[Case]) -> list[float]:
        def is_good(case: Case) -> float:
            answer = self._under(tuning).ask(case.question, history=case.history, **self._scope)
            scores, is_cited = (
                reply_scores(case, answer),
                any(Labels(case).met_by(c.quote, [c.document]) for c in answer.citations),
            )
            return scores.get("right_refusals", scores.get("right", float(is_cited)))

        return list(map(is_good, cases))

    def _under(self, tuning: Tuning) -> Book:
        size = tuning.passage_size or _USUAL_SIZE
        if size not in self._by_size:
            folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="openbook-")), "index")
            self._book.migrate(folder)
            self._by_size[size] = self._stack.enter_context(self._book.trial(folder, tuning=tuning))
            self._by_size[size].sync()
        return self._by_size[size].trial(tuning=tuning)
