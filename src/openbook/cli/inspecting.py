"""The commands that show what an index holds."""

from dataclasses import asdict

import click

from openbook.cli import options, rendering
from openbook.cli.output import count, say, say_json, short_name, warn
from openbook.records import Status


@click.command()
@click.option("--skipped", is_flag=True, help="Also list the files that were left out on purpose.")
@options.scoped
@options.shared
def status(
    skipped: bool, principals: list[str] | None, where: tuple[str, ...], index: str | None, as_json: bool
) -> None:
    """Show the sources, the counts, and every document that could not be read.

    \b
    Examples:
      openbook status --skipped
      openbook status --as group:support --json
    """
    with options.opened(index) as book:
        found = book.status(where=where, principals=principals)
    if as_json:
        say_json(found)
    else:
        _show_status(found, skipped)


def _show_status(found: Status, with_skipped: bool) -> None:
    put = f" ({found.put_documents:,} by put, of which this may be the only copy)" if found.put_documents else ""
    waiting = f" ({found.without_vector:,} without a vector yet)" if found.without_vector else ""
    say(f"Index      {short_name(found.index)} (format {found.format})")
    say(f"Embedder   {found.embedder or 'none yet'}")
    say(f"Documents  {found.documents:,}{put}")
    say(f"Passages   {found.passages:,}{waiting}")
    say("Sources:" if found.sources else "There are no sources. Add one with: openbook add FOLDER", bold=True)
    for source in found.sources:
        age = rendering.age(source.as_of)
        offline = f", OFFLINE: {source.offline}" if source.offline else ""
        say(f"  {short_name(source.location)}: {count(source.documents, 'document')}{age}{offline}")
    if found.rules:
        rendering.show_rules(found.rules)
    rendering.show_held(found.held, found.index, say, in_full=True)
    if found.excluded:
        say(f"Excluded (to bring one back: {rendering.command('exclude --undo PATH', found.index)}):", bold=True)
    for name in found.excluded:
        say(f"  {short_name(name)}")
    if found.problems:
        say("Problems:", bold=True)
    for problem in found.problems:
        say(f"  {rendering.sentence(problem)}")
    if found.skipped:
        say(
            "Skipped:" if with_skipped else f"Skipped: {len(found.skipped):,}. --skipped lists them.", bold=with_skipped
        )
    for left_out in found.skipped if with_skipped else ():
        say(f"  {short_name(left_out.document)}: {left_out.reason}")
    for advice in found.advice:
        say(advice)


@click.command()
@click.argument("document", type=options.PATH)
@options.principals
@options.shared
def show(document: str, principals: list[str] | None, index: str | None, as_json: bool) -> None:
    """Show exactly what was read of a document, and how it was cut.

    \b
    Examples:
      openbook show docs/refunds.pdf
      openbook show refunds.pdf --json
    """
    with options.opened(index) as book:
        passages = book.passages(document, principals=principals)
        found = book.document(document, principals=principals)
    if found.problem:
        warn(f"Problem: {short_name(found.name)} {found.problem}.")
    if as_json:
        fields = ("text", "page", "lines", "place", "headings")
        listed = [{field: getattr(passage, field) for field in fields} for passage in passages]
        say_json({"document": found.name} | asdict(found) | {"passages": listed})
        return
    say(f"{short_name(found.name)}: {count(len(passages), 'passage')}", bold=True)
    for key, value in found.metadata.items():
        say(f"  {key}: {', '.join(map(str, value)) if isinstance(value, list) else value}", dim=True)
    for number, passage in enumerate(passages, 1):
        say("\n--- " + " | ".join(filter(None, (str(number), passage.place, " > ".join(passage.headings)))), bold=True)
        say(passage.text)


COMMANDS = [status, show]
