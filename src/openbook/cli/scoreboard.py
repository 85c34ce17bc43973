"""Lays out the results of an evaluation or a tuning for a person."""

from openbook.cli.output import count, say, short_name
from openbook.evaluation.report import interval, label_of
from openbook.evaluation.runs import GENERATION, RETRIEVAL, Comparison, Run
from openbook.evaluation.tuner import Tuned

_MOST_LISTED = 10


def _section(title: str, rows: dict[str, str]) -> None:
    if rows:
        say(f"\n{title}", bold=True)
    for name, value in rows.items():
        say(f"  {name:<36} {value}")


def show_run(run: Run, comparison: Comparison | None) -> None:
    say(f"Run {run.name}: {count(len(run.results), 'question')}. In brackets: 95% intervals.")
    for title, names in (("Retrieval", RETRIEVAL), ("Generation", GENERATION)):
        _section(
            title, {label_of(n): f"{interval(found)}, of {found.questions:,}" for n, found in run.scores(names).items()}
        )
    _section("Failures by stage", {stage: f"{number:,}" for stage, number in run.failures().items()})
    baselines = {
        f"{label_of(name)}, {measure}": f"{score.mean:.3f}, openbook {interval(lead, '+')}"
        for name, measures in run.baselines().items()
        for measure, (score, lead) in measures.items()
        if measure != "exact_match"
    }
    _section("Baselines", baselines)
    costs = {
        stage: f"{s * 1000:,.0f} ms" + (f", {tokens:,.0f} tokens" if tokens else "")
        for stage, (s, tokens) in run.costs().items()
    }
    _section("For a question", costs)
    if comparison:
        _section(
            f"Against {comparison.against}", {label_of(n): interval(d, "+") for n, d in comparison.differences.items()}
        )
        for title, questions in (("Better", comparison.better), ("Worse", comparison.worse)):
            _section(
                f"{title}: {len(questions):,}",
                dict.fromkeys((" ".join(q.split()) for q in questions[:_MOST_LISTED]), ""),
            )


def show_tuned(tuned: Tuned, saved_in: str | None) -> None:
    for finding in tuned.findings:
        if not finding.gain:
            say(f"{finding.subject.capitalize()}: nothing beats the present settings.")
            continue
        changes = ", ".join(f"{name}={value}" for name, value in finding.changes.items())
        say(f"{finding.subject.capitalize()}: {changes}")
        verdict = "so the gain holds" if finding.holds else "which may be chance"
        say(f"  On {count(finding.gain.questions, 'held-out question')}: {interval(finding.gain, '+')}, {verdict}.")
    say(f"Saved in {short_name(saved_in)}. To undo it: openbook tune --reset" if saved_in else "Nothing was changed.")
