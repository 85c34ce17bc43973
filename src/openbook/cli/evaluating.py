"""The commands that measure and improve answers."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from openbook.cli import options
from openbook.cli.output import count, say, say_json, warn
from openbook.cli.progress import ProgressDisplay
from openbook.configuration import suggestion
from openbook.errors import NotFoundError, OpenbookError, UsageError

if TYPE_CHECKING:
    from openbook.book import Book
    from openbook.evaluation import Case

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_RUNS = ".openbook-runs"  # Hidden, so that a source folder that holds it does not index the answers.
_limit = click.option("--limit", type=click.IntRange(1), metavar="N", help="Use an even sample of this many questions.")


@click.command("eval")
@click.argument("questions", required=False, type=options.PATH, metavar="[SET]")
@_limit
@click.option("--retrieval-only", is_flag=True, help="Generate no answers.")
@click.option("--no-baselines", is_flag=True, help="Leave out the three baselines.")
@click.option("--judge", is_flag=True, help="Also let the chat model judge each answer.")
@click.option("--name", help="The run's name. Default: the date and a number.")
@click.option("--runs", default=_RUNS, show_default=True, metavar="DIR", help="Where runs are saved.")
@click.option("--compare", "against", metavar="RUN", help="An earlier run's name or file, or: last")
@click.option("--fail-under", metavar="MEASURE=VALUE", multiple=True, help="Exit with 1 below this, such as right=0.8.")
@click.option("--report", type=_OUTPUT, help="Write an HTML page.")
@click.option("--export", type=_OUTPUT, help="Write question, passage and hard-negative triples as JSON Lines.")
@options.embedder
@options.answering
@options.scoped
@options.shared
def evaluate_set(
    questions: str | None,
    limit: int | None,
    retrieval_only: bool,
    no_baselines: bool,
    judge: bool,
    name: str | None,
    runs: str,
    against: str | None,
    fail_under: tuple[str, ...],
    report: Path | None,
    export: Path | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Score retrieval and answers on a set of questions, and name the stage behind each failure.

    SET is a JSON Lines, CSV or XLSX file of questions about the index, or a folder in the BEIR layout. Without it,
    the saved test cases are used. The index is left as it is. An interrupted run goes on where it stopped.

    \b
    Examples:
      openbook eval questions.csv --report report.html
      openbook eval questions.csv --llm ollama:llama3.2 --compare last --fail-under right=0.8
    """
    from openbook import evaluation
    from openbook.cli.scoreboard import show_run
    from openbook.evaluation.destinations import check_outputs
    from openbook.readers.own_output import marked

    outputs = {kind: file for kind, file in (("report", report), ("triples", export)) if file}
    check_outputs(outputs, chosen["index"], questions, Path(runs), name)
    bars, earlier = dict(map(_bar_from, fail_under)), against and evaluation.Run.load(_run_file(against, Path(runs)))
    with _opened_set(questions, limit, **chosen) as (book, cases, scope, progress):
        jobs: dict[str, Any] = {"answer": not retrieval_only, "baselines": not no_baselines, "judge": judge}
        run = evaluation.evaluate(book, cases, runs=runs, name=name, progress=progress, **jobs, **scope)
        if export:
            _write(export, _json_lines(evaluation.triples(book, cases, **scope)))
    comparison = evaluation.compare(earlier, run) if earlier else None
    if report:
        _write(report, evaluation.report_page(run, comparison))
    if not as_json:
        show_run(run, comparison)
    elif comparison:
        differences = {measure: found._asdict() for measure, found in comparison.differences.items()}
        say_json(marked(run.summary() | {"comparison": vars(comparison) | {"differences": differences}}, "summary"))
    else:
        say_json(marked(run.summary(), "summary"))
    scores = run.scores()
    for measure, bar in bars.items():
        if measure not in scores:
            raise OpenbookError(f"No question of this run has the labels that {measure} needs.")
        if scores[measure].mean < bar:
            raise OpenbookError(f"{measure} is {scores[measure].mean:.3f}, under {bar:g}.")


@click.command()
@click.option("-n", "wanted", default=30, show_default=True, metavar="N", help="How many questions to write.")
@click.option("-o", "--output", type=_OUTPUT, help="A new JSON Lines file. Default: standard output.")
@click.option("--seed", default=0, metavar="N", help="Another number picks other sentences.")
@options.searching
@options.scoped
@options.shared
def questions(
    wanted: int,
    output: Path | None,
    seed: int,
    principals: list[str] | None,
    where: tuple[str, ...],
    as_json: bool,
    **chosen: Any,
) -> None:
    """Write a starter set of questions from the documents, for eval and tune.

    A model writes them, so read them, and add the questions that people really ask.

    \b
    Examples:
      openbook questions -n 50 -o questions.jsonl
    """
    from openbook.evaluation import write_questions
    from openbook.evaluation.destinations import check_is_outside_index

    if output and output.exists():
        raise UsageError(f"{output} exists, and may hold your own work. Name a new file.")
    if output and output.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise UsageError(f"The questions are written as JSON Lines. Name the file {output.with_suffix('.jsonl')}.")
    if output:
        check_is_outside_index(output, chosen["index"])
    with options.opened(**chosen) as book, ProgressDisplay() as progress:
        cases = write_questions(book, wanted, seed=seed, progress=progress, where=where, principals=principals)
    if not cases:
        raise OpenbookError("The documents gave no good question. They need prose, in English for the built-in model.")
    if output:
        _write(output, _json_lines(cases))
    if as_json:
        say_json({"questions": cases})
    for case in () if as_json or output else cases:
        say_json(case, compact=True)
    warn(f"Wrote {count(len(cases), 'question')}{', as the documents gave no more' if len(cases) < wanted else ''}.")
    warn("A model wrote them, and some will be poor. Read them before you rely on them.")


@click.command()
@click.argument("questions", required=False, type=options.PATH, metavar="[SET]")
@_limit
@click.option(
    "--keep-passages", is_flag=True, help="Do not try other passage sizes, which each embed a copy of the index."
)
@click.option("--dry-run", is_flag=True, help="Save nothing.")
@click.option("--reset", is_flag=True, help="Go back to the default settings.")
@options.answering
@options.scoped
@options.shared
def tune(
    questions: str | None,
    limit: int | None,
    keep_passages: bool,
    dry_run: bool,
    reset: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Look for better settings on half of a set, and save them only if they gain on the other half too.

    \b
    Examples:
      openbook tune questions.csv
      openbook tune --reset
    """
    from openbook import evaluation
    from openbook.cli.scoreboard import show_tuned

    if reset:
        with options.opened(chosen["index"]) as book:
            book.save_tuning(None)
        say_json({"saved": True}) if as_json else say("The index has the default settings again.")
        return
    with _opened_set(questions, limit, **chosen) as (book, cases, scope, _):
        tuned = evaluation.tune(book, cases, passage_sizes=not keep_passages, **scope)
        if is_saved := tuned.is_better and not dry_run:
            book.save_tuning(tuned.tuning)
    say_json(vars(tuned) | {"saved": is_saved}) if as_json else show_tuned(tuned, book.location if is_saved else None)


@contextmanager
def _opened_set(
    path: str | None,
    limit: int | None,
    index: str | None,
    principals: list[str] | None,
    where: tuple[str, ...],
    **models: Any,
) -> Iterator[tuple[Book, list[Case], dict[str, Any], ProgressDisplay]]:
    from openbook.evaluation import open_set
    from openbook.evaluation.cases import case_from

    with ProgressDisplay() as progress, ExitStack() as stack:
        if path:
            book, cases = stack.enter_context(open_set(path, index, progress=progress, **options.given(**models)))
        else:
            book = stack.enter_context(options.opened(index, **models))
            if not (cases := [case_from(case, "a saved case") for case in book.log().cases()]):
                raise UsageError("Name a set of questions. `openbook questions` writes one.")
        size = min(limit or len(cases), len(cases))
        sample = [cases[at * len(cases) // size] for at in range(size)]
        yield book, sample, _scope(book, path, where, principals), progress


def _scope(book: Book, path: str | None, where: tuple[str, ...], principals: list[str] | None) -> dict[str, Any]:
    """A set that is kept among the documents would answer its own questions."""
    from openbook.book.arguments import real_path
    from openbook.store.globs import EXACTLY

    is_indexed = path and Path(path).is_file() and book.covers(path)
    others = [{"path": {"!=": EXACTLY + real_path(path)}}] if path and is_indexed else []
    return {"where": [*where, *others], "principals": principals}


def _bar_from(typed: str) -> tuple[str, float]:
    from openbook.evaluation.runs import GENERATION, LOWER_IS_BETTER, RETRIEVAL
    from openbook.store.values import as_number

    measure, _, value = typed.lower().rpartition("=")
    measure, known = (
        measure.strip() or "right",
        [name for name in RETRIEVAL + GENERATION if name not in LOWER_IS_BETTER],
    )
    if measure not in known:
        raise UsageError(
            f"--fail-under cannot gate {measure}.{suggestion(measure, known)} It takes: {', '.join(known)}."
        )
    if (bar := as_number(value)) is None or not 0 <= bar <= 1:
        raise UsageError(f"--fail-under needs a share from 0 to 1, such as {measure}=0.8, not {value!r}.")
    return measure, bar


def _run_file(name: str, folder: Path) -> Path:
    from openbook.evaluation.running import saved_runs

    if name != "last":
        return Path(name) if Path(name).is_file() else folder / f"{name}.jsonl"
    if not (saved := saved_runs(folder)):
        raise NotFoundError(f"There is no saved run in {folder}.")
    return saved[0]


def _json_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise OpenbookError(f"Cannot write {file}: {error.strerror}.") from error


COMMANDS = [evaluate_set, questions, tune]
