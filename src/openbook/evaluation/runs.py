"""A run's results: their file, their summary, and the difference between two."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self, get_args

from openbook.errors import NotFoundError, StoreError
from openbook.evaluation.metrics import Estimate, estimate
from openbook.readers.own_output import marked, unmarked
from openbook.records import Loss

RETRIEVAL = ("recall@1", "recall@5", "recall@10", "mrr", "ndcg@10", "context_recall", "context_precision")
GENERATION = (
    "right", "exact_match", "f1", "faithfulness", "citation_precision", "right_refusals", "wrong_refusals",
    "judged_right", "failed_judgements",
)  # fmt: skip
LOWER_IS_BETTER = ("wrong_refusals", "failed_judgements")


@dataclass
class Result:
    key: str
    question: str
    expected: tuple[str, ...]
    reply: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    """A measure that does not apply to the question is left out."""
    baselines: dict[str, dict[str, float]] = field(default_factory=dict)
    stage: str | None = None
    summary: str = ""
    remedy: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    tokens: dict[str, int] = field(default_factory=dict)


@dataclass
class Run:
    name: str
    fingerprint: str
    """Of the questions, the documents and the settings. A run is resumed only if they are all the same."""
    questions: int
    settings: dict[str, Any]
    results: list[Result] = field(default_factory=list)

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            first, *lines = file.read_text("utf-8").split("\n")
            run = cls(**unmarked(json.loads(first)))
        except OSError, ValueError, TypeError, AttributeError:
            raise NotFoundError(f"There is no saved run at {file}.") from None
        for line in lines:
            with suppress(ValueError):  # A kill can leave half a line.
                run.results.append(Result(**unmarked(json.loads(line))))
        return run

    def add(self, result: Result, file: Path | None) -> None:
        self.results.append(result)
        if file:
            try:
                if not file.parent.exists():
                    file.parent.mkdir(mode=0o700, parents=True)
                    (file.parent / ".gitignore").write_text("*\n")
                head = "" if file.exists() else json.dumps(marked(vars(self) | {"results": []}, "run"))
                with file.open("a", encoding="utf-8") as opened:
                    opened.write(f"{head}\n{json.dumps(marked(asdict(result), 'run'))}")
            except OSError as error:
                raise StoreError(
                    f"Cannot save the run in {file.parent}: {error.strerror}. Name another folder."
                ) from error

    def scores(self, names: Iterable[str] = RETRIEVAL + GENERATION) -> dict[str, Estimate]:
        values = {name: [result.scores[name] for result in self.results if name in result.scores] for name in names}
        return {name: estimate(found) for name, found in values.items() if found}

    def failures(self) -> dict[str, int]:
        counts = Counter(result.stage for result in self.results)
        return {stage: counts[stage] for stage in (*get_args(Loss), "no refusal") if counts[stage]}

    def baselines(self) -> dict[str, dict[str, tuple[Estimate, Estimate]]]:
        """For each baseline and measure: its score, and how far openbook is ahead on the same questions."""
        pairs: dict[str, dict[str, list[tuple[float, float]]]] = {
            "no_retrieval": {},
            "naive_rag": {},
            "labelled_evidence": {},
        }
        for result in self.results:
            for name, scores in result.baselines.items():
                for measure, score in scores.items():
                    pairs[name].setdefault(measure, []).append((score, result.scores[measure]))
        return {
            name: {
                m: (estimate([a for a, _ in both]), estimate([b - a for a, b in both])) for m, both in measures.items()
            }
            for name, measures in pairs.items()
            if measures
        }

    def costs(self) -> dict[str, tuple[float, float]]:
        """The mean seconds and chat-model tokens of each stage, for a question."""
        timed = [result for result in self.results if result.seconds]
        return {
            stage: (
                sum(r.seconds.get(stage, 0) for r in timed) / len(timed),
                sum(r.tokens.get(stage, 0) for r in timed) / len(timed),
            )
            for stage in dict.fromkeys(stage for result in timed for stage in result.seconds)
        }

    def summary(self) -> dict[str, Any]:
        def plain(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
            return {name: found._asdict() for name, found in estimates.items()}

        return {
            "name": self.name,
            "questions": len(self.results),
            "retrieval": plain(self.scores(RETRIEVAL)),
            "generation": plain(self.scores(GENERATION)),
            "failures": self.failures(),
            "stages": {
                stage: {"seconds": seconds, "tokens": tokens} for stage, (seconds, tokens) in self.costs().items()
            },
            "baselines": {
                name: {measure: plain({"score": score, "lead": lead}) for measure, (score, lead) in measures.items()}
                for name, measures in self.baselines().items()
            },
        }


@dataclass(frozen=True)
class Comparison:
    against: str
    differences: dict[str, Estimate]
    """New less old, over the questions that both runs have."""
    better: tuple[str, ...]
    worse: tuple[str, ...]


def compare(old: Run, new: Run) -> Comparison:
    before = {result.key: result.scores for result in old.results}
    changes: dict[str, list[float]] = {name: [] for name in RETRIEVAL + GENERATION}
    better, worse = list[str](), list[str]()
    for result in new.results:
        own = {
            name: score - before[result.key][name]
            for name, score in result.scores.items()
            if name in before.get(result.key, ())
        }
        for name, change in own.items():
            changes[name].append(change)
        telling = next((own[name] for name in ("right", "right_refusals", "ndcg@10") if own.get(name)), 0)
        if telling:
            (better if telling > 0 else worse).append(result.question)
    differences = {name: estimate(found) for name, found in changes.items() if found}
    if not differences:
        raise NotFoundError(f"The runs {old.name} and {new.name} have no question in common.")
    return Comparison(old.name, differences, tuple(better), tuple(worse))
