"""One HTML page about a run. It has no script, and loads nothing."""

from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files

from openbook.evaluation.metrics import Estimate
from openbook.evaluation.runs import GENERATION, RETRIEVAL, Comparison, Result, Run
from openbook.readers.own_output import PAGE_MARK

_FUNNEL = {  # What is left once the stages that are listed have had their turn.
    "In the index": ("absent", "skipped", "unreadable", "scanned", "stale", "reading"),
    "Allowed by filters and access": ("filter", "access"),
    "Retrieved": ("retrieval",),
    "Ranked high enough": ("ranking",),
    "Read whole by the generator": ("chunking", "context"),
    "Not refused": ("refusal",),
    "In the answer": ("generation",),
}
_NAMES = {"mrr": "MRR", "ndcg@10": "nDCG@10", "f1": "F1", "naive_rag": "Naive RAG (vectors, top 5)"}


def label_of(name: str) -> str:
    return _NAMES.get(name) or name.replace("_", " ").capitalize()


def interval(found: Estimate, sign: str = "") -> str:
    return f"{found.mean:{sign}.3f} ({found.low:{sign}.3f} to {found.high:{sign}.3f})"


def report_page(run: Run, comparison: Comparison | None = None) -> str:
    settings = ", ".join(f"{role} {run.settings[role]}" for role in ("embedder", "reranker", "generator"))
    failures = [result for result in run.results if result.stage]
    sections = [
        _section("Where the evidence was lost", _funnel(run)),
        _section("Retrieval", _scores(run.scores(RETRIEVAL))),
        _section("Generation", _scores(run.scores(GENERATION))),
        _section("Baselines on the same questions", _baselines(run)),
        _section(f"Against {comparison.against}", _changes(comparison)) if comparison else "",
        _section("Time and tokens for a question", _costs(run)),
        _section(f"Failures ({len(failures):,})", "".join(map(_failure, failures))),
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"{PAGE_MARK}"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>openbook evaluation {escape(run.name)}</title>"
        f"<style>{files(__package__).joinpath('report.css').read_text()}</style><main>"
        f"<h1>Evaluation {escape(run.name)}</h1><p class=note>{len(run.results):,} questions; {escape(settings)}. "
        "Lines and brackets are 95% bootstrap intervals."
        f" A lead is openbook's, in pairs.</p>{''.join(sections)}</main></html>"
    )


def _section(title: str, body: str) -> str:
    return f"<section><h2>{escape(title)}</h2>{body}</section>" if body else ""


def _plot(rows: Iterable[str]) -> str:
    return f"<table>{body}</table>" if (body := "".join(rows)) else ""


def _bar(name: str, share: float, value: str, note: str = "", spread: Estimate | None = None, kind: str = "") -> str:
    line = f'<i style="left:{spread.low:.1%};width:{spread.high - spread.low:.1%}"></i>' if spread else ""
    bar = f'<div class="track {kind}"><b style="width:{share:.1%}"></b>{line}</div>'
    return f"<tr><th>{escape(name)}<td class=bar>{bar}<td class=value>{escape(value)}<td class=note>{escape(note)}"


def _scores(scores: Mapping[str, Estimate]) -> str:
    return _plot(
        _bar(label_of(name), found.mean, interval(found), f"{found.questions:,} questions", found)
        for name, found in scores.items()
    )


def _funnel(run: Run) -> str:
    total = left = sum("mrr" in result.scores for result in run.results)
    rows, failures = [_bar("Questions with evidence", 1, f"{total:,}")], run.failures()
    for name, stages in (
        list(_FUNNEL.items())[: None if any(result.reply for result in run.results) else 4] if total else ()
    ):
        lost = {stage: failures[stage] for stage in stages if stage in failures}
        left -= sum(lost.values())
        rows.append(
            _bar(name, left / total, f"{left:,}", ", ".join(f"{n:,} lost: {stage}" for stage, n in lost.items()))
        )
    return _plot(rows) if total else ""


def _baselines(run: Run) -> str:
    baselines, parts = run.baselines(), []
    for measure, own in run.scores(("right", "f1", "recall@5")).items():
        others = [
            _bar(label_of(name), score.mean, interval(score), f"lead {interval(lead, '+')}", score, "other")
            for name, measures in baselines.items()
            for score, lead in ([measures[measure]] if measure in measures else [])
        ]
        if others:
            parts.append(
                f"<h3>{label_of(measure)}</h3>{_plot([_bar('openbook', own.mean, interval(own), '', own), *others])}"
            )
    return "".join(parts)


def _changes(comparison: Comparison) -> str:
    rows = (
        f"<tr><th>{label_of(name)}<td class=value>{interval(found, '+')}<td class=note>"
        + ("a real change" if found.low > 0 or found.high < 0 else "within the noise")
        for name, found in comparison.differences.items()
    )
    lists = (
        f"<h3>{title} ({len(questions):,})</h3><ul>{''.join(f'<li>{escape(question)}' for question in questions)}</ul>"
        for title, questions in (("Better", comparison.better), ("Worse", comparison.worse))
        if questions
    )
    return _plot(rows) + "".join(lists)


def _costs(run: Run) -> str:
    costs = run.costs()
    longest = max((seconds for seconds, _ in costs.values()), default=0) or 1
    return _plot(
        _bar(label_of(stage), seconds / longest, f"{seconds * 1000:,.0f} ms", f"{tokens:,.0f} tokens" if tokens else "")
        for stage, (seconds, tokens) in costs.items()
    )


def _failure(result: Result) -> str:
    facts = {
        "Expected": "\n".join(result.expected),
        "Reply": result.reply,
        "Cause": result.summary,
        "Remedy": result.remedy,
    }
    listed = "".join(f"<dt>{name}<dd>{escape(text)}" for name, text in facts.items() if text)
    summary = f"<span>{escape(result.stage or '')}</span>{escape(result.question)}"
    return f"<details><summary>{summary}</summary><dl>{listed}</dl></details>"
