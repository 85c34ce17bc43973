"""Goes through a set of questions, saving each result as it comes."""

import hashlib
import logging
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from openbook.book import Book
from openbook.book.arguments import Principals, StrPath
from openbook.diagnosis.matching import is_called, suggested_document
from openbook.errors import NotFoundError, UsageError
from openbook.evaluation.cases import Case
from openbook.evaluation.runs import Run
from openbook.evaluation.scoring import Scorer
from openbook.records import Progress
from openbook.store.filters import Where

log = logging.getLogger("openbook")


def evaluate(
    book: Book,
    cases: Sequence[Case],
    *,
    answer: bool = True,
    baselines: bool = True,
    judge: bool = False,
    where: Where = None,
    principals: Principals = None,
    runs: StrPath | None = None,
    name: str | None = None,
    progress: Callable[[Progress], None] = lambda _: None,
) -> Run:
    """With `runs`, a folder, the run is saved there, and one that was interrupted goes on. The index is only read."""
    pipeline = book.pipeline
    if judge and not pipeline.model:
        raise UsageError("Judging needs a chat model. Name one with --llm.")
    documents = book.documents()
    _warn_of_unknown_documents({document.name for document in documents}, cases)
    scope = {"where": where, "principals": principals}
    models = {
        "embedder": pipeline.retriever.embedder,
        "reranker": pipeline.retriever.reranker,
        "generator": pipeline.model or pipeline.generator,
    }
    settings: dict[str, Any] = {role: getattr(model, "name", type(model).__name__) for role, model in models.items()}
    settings |= asdict(book.tuning)
    everything = (
        cases,
        settings,
        pipeline.prompt,
        pipeline.rewrite,
        answer,
        baselines,
        judge,
        scope,
        documents,
        book.status(),
    )
    run = Run(name or "", hashlib.sha256(repr(everything).encode()).hexdigest()[:16], len(cases), settings)
    run, file = _resumed(run, Path(runs)) if runs else (run, None)
    scorer, done = Scorer(book.trial(), answer, baselines, judge, scope), len(run.results)
    for at, case in enumerate(cases[done:]):
        progress(Progress("asking", at, len(cases) - done))
        run.add(scorer.score(case), file)
    progress(Progress("asking", len(cases) - done, len(cases) - done))
    return run


def _warn_of_unknown_documents(names: set[str], cases: Sequence[Case]) -> None:
    """A misspelt label looks like a failure of retrieval."""
    labels = {label for case in cases if not case.is_judged_by_document for label in case.documents} - names
    if unknown := sorted(label for label in labels if not any(is_called(name, label) for name in names)):
        guess = suggested_document(unknown[0], names)
        others = f", or {len(unknown) - 1:,} of the other labels" if len(unknown) > 1 else ""
        log.warning("No document is called %s%s, so those questions will fail.%s", unknown[0], others, guess)


def saved_runs(folder: Path) -> list[Path]:
    """The newest first."""
    return sorted(folder.glob("*.jsonl"), key=lambda file: -file.stat().st_mtime_ns)


def _resumed(new: Run, folder: Path) -> tuple[Run, Path]:
    if new.name and not re.fullmatch(r"\w[\w.-]{0,99}", new.name):
        raise UsageError(f"A run's name has letters, digits, dots and dashes, unlike {new.name!r}.")
    for file in [folder / f"{new.name}.jsonl"] if new.name else saved_runs(folder)[:20]:
        with suppress(NotFoundError):
            old = Run.load(file)
            if old.fingerprint == new.fingerprint and (new.name or len(old.results) < old.questions):
                return old, file
    names = (new.name or time.strftime("%Y-%m-%d-") + str(number) for number in count(1))
    new.name = next(name for name in names if name == new.name or not (folder / f"{name}.jsonl").exists())
    if (file := folder / f"{new.name}.jsonl").exists():
        raise UsageError(
            f"The run {new.name} exists, with other questions, documents or settings. Choose another name."
        )
    return new, file
