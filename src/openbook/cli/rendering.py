"""Lays out hits, answers, traces and reports for a person."""

import os
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from openbook.cli.output import count, say, say_wrapped, short_name, warn
from openbook.configuration import find_index
from openbook.paths import resolved, shell_word
from openbook.records import Answer, Citation, Hit, Problem, Report, Rule, Trace

_MOST_NAMED = 10


def source_of(found: Hit | Citation) -> str:
    return ", ".join(filter(None, (short_name(found.document), found.place)))


def age(as_of: str | None) -> str:
    return f", as of {as_of[:16].replace('T', ' ')} UTC" if as_of else ""


def _show_headings(headings: Sequence[str]) -> None:
    if headings:
        say_wrapped(" > ".join(headings), "    ", dim=True)


def show_hits(hits: Sequence[Hit]) -> None:
    for number, hit in enumerate(hits, 1):
        say(f"{number:>2}. {source_of(hit)}  (score {hit.score:.2f})", bold=True)
        _show_headings(hit.headings)
        for copy in hit.also_in[:3]:
            say(f"    also in {', '.join(filter(None, (short_name(copy.document), copy.place)))}", dim=True)
        if len(hit.also_in) > 3:
            say(f"    and in {count(len(hit.also_in) - 3, 'more place')}", dim=True)
        say_wrapped(hit.text, "    ")
        say()


def show_answer(answer: Answer) -> None:
    say_wrapped(answer.text)
    show_sources(answer)


def show_sources(answer: Answer) -> None:
    """What follows an answer's text. A chat model's prose does not hold its quotes, so they are shown here."""
    if answer.citations:
        say()
    for citation in answer.citations:
        say(f"[{citation.number}] {source_of(citation)}{age(citation.as_of)}", bold=True)
        _show_headings(citation.headings)
        if any(claim.citations for claim in answer.claims):
            say_wrapped(f"> {' '.join(citation.quote.split())}", "    ")
    if doubted := [claim for claim in answer.claims if claim.status != "supported" and claim.text in answer.text]:
        say()
    for claim in doubted:
        opening = textwrap.shorten(claim.text, 60, placeholder=" …")
        say_wrapped(f'{claim.status.capitalize()}: "{opening}": {claim.reason}.', fg="yellow")
    if answer.nearest:
        say("\nThe nearest passages, which do not answer it:")
    show_briefly(answer.nearest)


def show_briefly(hits: Sequence[Hit]) -> None:
    for hit in hits:
        say(f"  - {source_of(hit)}")
        say_wrapped(textwrap.shorten(hit.text, 160, placeholder=" …"), "    ", dim=True)


def show_trace(trace: Trace) -> None:
    say("\nHow this was found", bold=True)
    for stage in trace.stages:
        tokens = f" ({stage.tokens_in:,} tokens in, {stage.tokens_out:,} out)" if stage.tokens_in else ""
        say(f"{stage.name:<9}{stage.seconds * 1000:6.0f} ms  {stage.note}{tokens}".rstrip())
        for candidate in stage.candidates[:5]:
            say(
                f"    {candidate.score:7.2f}  {short_name(candidate.document)}, {candidate.place}".rstrip(", "),
                dim=True,
            )


def show_report(report: Report) -> None:
    changes = {
        "added": [short_name(name) for name in report.added],
        "updated": [short_name(name) for name in report.updated],
        "renamed": [f"{short_name(move.old)} -> {short_name(move.new)}" for move in report.renamed],
        "copied": [f"{short_name(move.old)} -> {short_name(move.new)}" for move in report.copied],
        "removed": [short_name(name) for name in report.removed],
    }
    for verb, names in changes.items():
        _list([f"{verb:<8} {name}" for name in names], say)
    totals = [f"{len(names):,} {verb}" for verb, names in changes.items() if names]
    totals += [f"{report.unchanged:,} unchanged"] if report.unchanged else []
    embedded = f" Embedded {count(report.embedded, 'passage')}." if report.embedded else ""
    say(f"Documents: {', '.join(totals) or 'none'}.{embedded}")


def warn_of_troubles(report: Report, index: str) -> None:
    for source in report.offline:
        warn(f"The source {short_name(source.document)} is offline: {source.reason}. What was read from it is kept.")
    warn_of_problems(report.problems, index)
    _list(
        [
            f"{short_name(name)} is restricted, since it seems to come from what you restricted."
            for name in report.restricted
        ],
        warn,
    )
    if report.restricted:
        warn(f"To see from where, and who may read it: {command('status', index)}")
        warn(f"If it should be public: {_for_each('allow {} --everyone', report.restricted, index)}")
    _list([f"{short_name(name)} is left out, since it came from what you excluded." for name in report.excluded], warn)
    if report.excluded:
        warn(f"To have it read: {_for_each('exclude --undo {}', report.excluded, index)}")
    show_held(report.held, index, warn)
    warn_of_skipped(report.skipped, index)
    warn_of_vectors(report.without_vector, index)


def show_held(held: Sequence[Problem], index: str, write: Callable[[str], None], *, in_full: bool = False) -> None:
    lines = [f"Held for the owner alone: {sentence(found).replace(f'{Path.cwd()}{os.sep}', '')}" for found in held]
    _list(lines, write, f" See: {command('status', index)}", most=len(lines) if in_full else _MOST_NAMED)
    if held:
        settling = _for_each("allow {} --everyone", [found.document for found in held], index)
        write(f"To settle it: {settling}  (or name its readers in place of --everyone)")


def _for_each(words: str, names: Sequence[str], index: str) -> str:
    return command(words.format(shell_word(short_name(names[0])) if len(names) == 1 else "PATH"), index)


def warn_of_problems(problems: Sequence[Problem], index: str) -> None:
    _list([f"Problem: {sentence(problem)}" for problem in problems], warn, f" See: {command('status', index)}")


def warn_of_skipped(skipped: Sequence[Problem], index: str) -> None:
    if skipped:
        reasons = Counter(found.reason.partition(";")[0] for found in skipped)
        summary = "; ".join(f"{reason} ({number:,})" for reason, number in reasons.most_common())
        warn(f"Skipped: {summary}. To list them: {command('status --skipped', index)}")


def warn_of_vectors(missing: int, index: str) -> None:
    if missing:
        warn(f"No vectors yet for {count(missing, 'passage')}, which are found by their words alone.")
        warn(f"To make them: {command('sync', index)}")


def sentence(problem: Problem) -> str:
    return f"{short_name(problem.document)} {problem.reason}."


def command(words: str, index: str) -> str:
    is_default = index in (find_index(), resolved(find_index()))
    return f"openbook {words}" if is_default else f"openbook {words} --index {shell_word(short_name(index))}"


def _list(lines: Sequence[str], write: Callable[[str], None], hint: str = "", most: int = _MOST_NAMED) -> None:
    for line in lines[:most]:
        write(line)
    if len(lines) > most:
        write(f"... and {len(lines) - most:,} more.{hint}")


def show_rules(rules: Sequence[Rule]) -> None:
    say("Access rules:" if rules else "There are no access rules.", bold=True)
    for rule in rules:
        origin = f"  (came from {short_name(rule.origin) or 'a removed file'})" if rule.inherited else ""
        say(f"  {short_name(rule.path)}: {', '.join(rule.principals) or 'the owner alone'}{origin}")
