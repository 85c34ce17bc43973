"""The commands that look back at a question."""

import textwrap
from typing import Any

import click

from openbook.cli import options, rendering
from openbook.cli.opening import current, start_loading
from openbook.cli.output import count, say, say_json, say_wrapped, short_name
from openbook.errors import UsageError
from openbook.records import Diagnosis, LogEntry


@click.command()
@click.argument("question")
@options.paths
@click.option(
    "--expect", metavar="TEXT", multiple=True, help="Words that the answer should rest on, roughly as they stand."
)
@click.option("--document", metavar="NAME", help="The document that should answer it. The end of its path is enough.")
@click.option("--reveal", is_flag=True, help="With --as: also tell of what they may not see.")
@options.answering
@options.scoped
@options.shared
def why(
    question: str,
    paths: tuple[str, ...],
    expect: tuple[str, ...],
    document: str | None,
    reveal: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Name the first stage that lost the evidence which you expected, and the remedy.

    \b
    Examples:
      openbook why "How long is the refund window?" --expect "within 30 days of delivery"
      openbook why "What is my salary?" --document salaries.xlsx --as user:ada --reveal
    """
    if not expect and not document:
        raise UsageError("Say what you expected, with --expect TEXT or --document NAME.")
    start_loading(chosen)
    with current(paths, **chosen) as (book, scope):
        found = book.why(question, expect, document=document, reveal=reveal, **scope)
    say_json(found) if as_json else _show_diagnosis(found)


def _show_diagnosis(found: Diagnosis) -> None:
    say(f"Lost at: {found.stage}" if found.stage else "Not lost", bold=True, fg="yellow" if found.stage else "green")
    say_wrapped(found.summary)
    if found.remedy:
        say_wrapped(f"Remedy: {found.remedy}")
    if found.evidence:
        say(f"\nThe evidence is in {rendering.source_of(found.evidence[0])}", bold=True)
    for rank in found.ranks:
        say(f"  {rank.stage:<9}{rank.rank or 'none':>5} of {rank.of}")
    if found.outranked_by:
        say("\nOutranked by", bold=True)
        rendering.show_briefly(found.outranked_by)
    if found.answer:
        say("\nThe answer was", bold=True)
        say_wrapped(textwrap.shorten(found.answer.text, 400, placeholder=" …"), "  ")


@click.command()
@click.argument("entry", required=False, metavar="[ID]")
@click.option("-n", "most", type=click.IntRange(1), default=20, show_default=True, help="How many entries to list.")
@click.option("--replay", is_flag=True, help="Ask that entry's question again.")
@click.option("--expect", metavar="TEXT", help="Save that entry as a test case, with this quote or: unanswerable")
@click.option("--cases", is_flag=True, help="Print the saved test cases, as a set for eval.")
@click.option("--clear", is_flag=True, help="Empty the log or, with --cases, the saved test cases.")
@options.answering
@options.principals
@options.shared
def log(
    entry: str | None,
    most: int,
    replay: bool,
    expect: str | None,
    cases: bool,
    clear: bool,
    principals: list[str] | None,
    index: str | None,
    as_json: bool,
    **models: Any,
) -> None:
    """List the questions that were asked, ask one again, or make it a test case.

    \b
    Examples:
      openbook log
      openbook log 3fa9c1d2e4b7 --replay
      openbook log 3fa9c1d2e4b7 --expect "within 30 days" && openbook log --cases > cases.jsonl
    """
    from openbook.readers.own_output import marked

    if (not entry and (replay or expect)) or (entry and (cases or clear)):
        raise UsageError("--replay and --expect need an entry's id, and --cases and --clear take none.")
    with options.opened(index, **models) as book:
        logbook = book.log(principals=principals)
        if clear:
            removed = logbook.clear_cases() if cases else logbook.clear()
            say_json({"removed": removed}) if as_json else say(f"Removed {count(removed, 'question')}.")
        elif cases:
            for case in logbook.cases():
                say_json(marked(case, "questions"), compact=True)
        elif not entry:
            say_json({"entries": logbook.entries(most)}) if as_json else _show_entries(logbook.entries(most))
        elif expect:
            found = logbook.entry(entry)
            case = logbook.save_case(
                found.question, quote=None if expect == "unanswerable" else expect, earlier=found.earlier
            )
            saved = "Saved. `openbook eval` without a set runs the saved test cases."
            say_json(marked(case, "questions")) if as_json else say(saved)
        elif replay:
            answer = logbook.replay(entry)
            say_json(answer) if as_json else rendering.show_answer(answer)
        else:
            say_json(logbook.entry(entry)) if as_json else _show_entries([logbook.entry(entry)], in_full=True)


def _show_entries(entries: list[LogEntry], *, in_full: bool = False) -> None:
    if not entries:
        say("No question is logged.")
    for entry in entries:
        outcome = (
            "no answer" if entry.abstained else ", ".join(dict.fromkeys(short_name(c.document) for c in entry.cited))
        )
        say(f"{entry.id}  {entry.time[:16].replace('T', ' ')}  {' '.join(entry.question.split())}")
        say(f"{'':14}{entry.asker or ', '.join(entry.principals or ['owner'])}: {outcome}", dim=True)
        if in_full:
            rendering.show_trace(entry.trace)


COMMANDS = [why, log]
