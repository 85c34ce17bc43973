"""The commands that change an index."""

import os
from dataclasses import replace

import click

from openbook.cli import options, rendering
from openbook.cli.output import say, say_json, short_name, warn
from openbook.errors import UsageError
from openbook.paths import resolved
from openbook.records import Report


def _show(report: Report, index: str, as_json: bool, *, compact: bool = False) -> None:
    if as_json:
        say_json(report, compact=compact)
    else:
        rendering.show_report(report)
    rendering.warn_of_troubles(report, index)


def _metadata(pairs: tuple[str, ...]) -> dict[str, str | list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip() or not value.strip():
            raise UsageError(f"--meta takes KEY=VALUE, not {pair!r}.")
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: found if len(found) > 1 else found[0] for key, found in values.items()}


@click.command()
@options.sources
@click.option("--allow", metavar="PRINCIPAL", multiple=True, help="Only these may see it. Repeat it for several.")
@click.option("--meta", metavar="KEY=VALUE", multiple=True, help="Metadata for --where. Repeat it for several.")
@click.option("--query", metavar="SQL", help="For a database: gives id, text, and perhaps title, allow and metadata.")
@click.option("--name", help="For a database: tells two queries apart. Default: the query's first table.")
@click.option("--max-pages", type=int, metavar="N", help="For a site: the most pages to read. Default: 1000.")
@click.option("--rate", type=float, metavar="N", help="For a site: the most requests a second. Default: 10.")
@click.option("--every", metavar="TIME", help="How often sync --watch fetches it again, such as 15m. Default: 1h.")
@options.no_embed
@options.ray
@options.embedder
@options.shared
def add(
    sources: tuple[str, ...],
    allow: tuple[str, ...],
    meta: tuple[str, ...],
    query: str | None,
    name: str | None,
    max_pages: int | None,
    rate: float | None,
    every: str | None,
    no_embed: bool,
    ray: str | None,
    embedder: str | None,
    index: str | None,
    as_json: bool,
) -> None:
    """Index files, folders, sites, database rows or buckets, and keep them as sources.

    The text can be searched as soon as it is read, while the vectors are still being made.

    \b
    Examples:
      openbook add docs/ handbook.pdf
      openbook add hr/ --allow group:hr --meta team=people
      openbook add https://example.com/manual/ s3://bucket/contracts --every 6h
      openbook add sqlite:///help.db --query "SELECT id, body AS text, team FROM tickets"
    """
    from openbook.book.catalog import source_from
    from openbook.sources import Source, SqlSource, WebSource

    def chosen(source: str) -> Source:
        if query:
            return SqlSource(source, query, name)
        if source.startswith(("http://", "https://")):
            return WebSource(source, **options.given(most_pages=max_pages, rate=rate))
        return source_from(source)

    # First, so that a mistyped path leaves no empty index behind.
    metadata, found = _metadata(meta), [chosen(source) for source in sources]
    with options.opened(index, create=True, embedder=embedder) as book:
        report = book.add(*found, allow=allow or None, meta=metadata, every=every, embed=not no_embed, ray=ray)
    _show(report, book.location, as_json)


@click.command()
@click.option("--watch", is_flag=True, help="Keep running, and sync after every change.")
@options.no_embed
@options.ray
@options.embedder
@options.shared
def sync(watch: bool, no_embed: bool, ray: str | None, embedder: str | None, index: str | None, as_json: bool) -> None:
    """Bring the index up to date with its sources, and make the missing vectors.

    \b
    Examples:
      openbook sync
      openbook sync --watch
      openbook sync --embedder intfloat/e5-small-v2
    """
    if watch and ray:
        raise UsageError("--ray is for one large sync. Run that first, and then --watch alone.")
    with options.opened(index, embedder=embedder) as book:
        if not watch:
            _show(book.sync(embed=not no_embed, ray=ray), book.location, as_json)
            return
        warn("Watching for changes. Ctrl-C stops it.")
        known = Report()
        for report in book.watch(embed=not no_embed):
            problems = tuple(problem for problem in report.problems if problem not in known.problems)
            held = tuple(found for found in report.held if found not in known.held)
            news = replace(report, problems=problems, held=held, skipped=(), without_vector=0)
            _show(report if as_json else news, book.location, as_json, compact=True)
            known = report


@click.command()
@click.argument("source", type=options.PATH)
@options.shared
def remove(source: str, index: str | None, as_json: bool) -> None:
    """Take a source and its text out of the index. Its files are not touched.

    \b
    Examples:
      openbook remove old-docs/
    """
    with options.opened(index) as book:
        _show(book.remove(source), book.location, as_json)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.option("--undo", is_flag=True, help="Read them again.")
@options.shared
def exclude(paths: tuple[str, ...], undo: bool, index: str | None, as_json: bool) -> None:
    """Keep documents out of the index, wherever their files move. The files are not touched.

    `openbook status` lists the exclusions. An upload has no file to come back from, so it is deleted for good.

    \b
    Examples:
      openbook exclude docs/drafts docs/oops.md
      openbook exclude --undo docs/drafts
    """
    with options.opened(index) as book:
        for path in paths:
            _show(book.restore(path) if undo else book.exclude(path), book.location, as_json, compact=len(paths) > 1)


@click.command()
@click.argument("path", type=options.PATH)
@click.argument("principals", nargs=-1, metavar="[PRINCIPAL]...")
@click.option("--everyone", is_flag=True, help="Lift this path's rule.")
@click.option("--reset", is_flag=True, help="Also lift the rules of everything under it.")
@options.shared
def allow(
    path: str, principals: tuple[str, ...], everyone: bool, reset: bool, index: str | None, as_json: bool
) -> None:
    """Set who may see a folder, a file, an address or whatever matches a glob.

    A caller must meet every rule that covers a document. It applies from the next question on.

    \b
    Examples:
      openbook allow docs/hr group:hr user:ada
      openbook allow "**/salaries-*.md" group:finance
      openbook allow docs/hr --everyone
    """
    if paths := [name for name in principals if os.path.lexists(name) and resolved(name) != resolved(path)]:
        raise UsageError(
            f"{paths[0]} is a path, so it cannot be a principal. Nothing was changed. Give one path, and put a glob "
            "in quotation marks, or the shell makes many of it."
        )
    if everyone == bool(principals):
        raise UsageError("Name the principals, or else give --everyone.")
    with options.opened(index) as book:
        book.allow(path, principals or None, reset=reset)
        rules = book.status().rules
    if as_json:
        say_json({"rules": rules})
    else:
        rendering.show_rules(rules)


@click.command()
@click.argument("source", type=options.PATH, metavar="FROM")
@click.argument("target", type=options.PATH, metavar="TO")
@options.as_json
def migrate(source: str, target: str, as_json: bool) -> None:
    """Copy an index, as a backup or to move it. Others may go on using it meanwhile.

    \b
    Examples:
      openbook migrate .openbook /backups/handbook-index
      openbook migrate .openbook postgresql://db.example.com/docs
    """
    with options.opened(source) as book:
        book.migrate(target)
    with options.opened(target) as copy:
        status = copy.status()
    if as_json:
        say_json(status)
    else:
        say(f"Copied {status.documents:,} documents to {short_name(status.index)}.")


COMMANDS = [add, sync, remove, exclude, allow, migrate]
