"""The commands that take a question."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from openbook.cli import options, rendering
from openbook.cli.output import count, say_json, warn
from openbook.cli.progress import ProgressDisplay
from openbook.errors import NotFoundError, UsageError

if TYPE_CHECKING:
    from openbook.book import Book

NO_ANSWER = 3


@click.command()
@click.argument("question")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--explain", is_flag=True, help="Also show each stage: its candidates, their scores and its time.")
@options.reranker
@options.scoped
@options.shared
def ask(
    question: str,
    paths: tuple[str, ...],
    explain: bool,
    reranker: str | None,
    principals: list[str] | None,
    where: tuple[str, ...],
    index: str | None,
    as_json: bool,
) -> None:
    """Answer a question, with quotes and their places.

    With paths, it answers from those alone. Paths that are not in the index are read into a private cache, and never
    added to it. If the documents hold no answer, it says so and exits with status 3.

    \b
    Examples:
      openbook ask "How long is the refund window?" docs/ terms.pdf
      openbook ask "How do I rotate a key?" --where team=platform --explain
    """
    from openbook.retrieval import Query

    Query(question)  # A bad question fails before a long read.
    with _current(index, paths, principals, where, reranker=reranker) as (book, filters):
        answer = book.ask(question, where=filters, principals=principals)
    for note in answer.notes:
        warn(note)
    if as_json:
        say_json(answer)
    else:
        rendering.show_answer(answer)
        if explain:
            rendering.show_trace(answer.trace)
    if answer.abstained:
        click.get_current_context().exit(NO_ANSWER)


@click.command()
@click.argument("query")
@click.option("-k", default=10, show_default=True, metavar="N", help="How many passages to show.")
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "vector"]), default="hybrid", show_default=True)
@click.option("--no-rerank", is_flag=True, help="Skip the reranker: quicker, and less exact.")
@options.reranker
@options.scoped
@options.shared
def search(
    query: str,
    k: int,
    mode: Any,
    no_rerank: bool,
    reranker: str | None,
    principals: list[str] | None,
    where: tuple[str, ...],
    index: str | None,
    as_json: bool,
) -> None:
    """Show the passages that best match a query.

    \b
    Examples:
      openbook search "refund window" -k 3
      openbook search ERR-4012 --mode keyword --where "modified>=2025-01" --json
      openbook search -- "--force flag"
    """
    from openbook.retrieval import Query

    Query(query, k)
    with _current(index, (), principals, where, reranker=reranker) as (book, filters):
        hits = book.search(query, k, mode=mode, rerank=not no_rerank, where=filters, principals=principals)
    if as_json:
        say_json({"hits": hits})
    elif hits:
        rendering.show_hits(hits)
    else:
        warn("Nothing matches.")


@contextmanager
def _current(
    index: str | None, paths: Sequence[str], principals: list[str] | None, where: Sequence[str], **models: Any
) -> Iterator[tuple["Book", list[Any]]]:
    """The book to ask, with its local folders up to date, and the filters to ask it with."""
    from openbook.book import open_private
    from openbook.book.arguments import existing_path, real_path
    from openbook.store.filters import EXACTLY

    for path in paths if principals is None else ():  # To anyone else, a forbidden file and a missing one look alike.
        existing_path(path)
    filters: list[Any] = list(where)
    with ExitStack() as stack:
        book = None
        with suppress(NotFoundError) if paths else ExitStack():
            book = stack.enter_context(options.opened(index, **models))
        if book and (not paths or book.covers(*paths)):
            book.refresh()
            filters += [{"path": [EXACTLY + real_path(path) for path in paths]}] if paths else []
            is_private = False
        elif principals is not None:
            raise UsageError("--as needs paths that are in the index, since only those have access rules.")
        else:
            progress = stack.enter_context(ProgressDisplay())
            book = stack.enter_context(open_private(paths, progress=progress, **options.given(**models)))
            is_private = True
        _warn_of_gaps(book, filters, principals, in_full=is_private)
        yield book, filters


def _warn_of_gaps(book: "Book", filters: list[Any], principals: list[str] | None, *, in_full: bool) -> None:
    """A private index has had no `add` to tell the user what was left out."""
    status = book.status(where=filters, principals=principals)
    if in_full or len(status.problems) <= 3:
        rendering.warn_of_problems(status.problems, book.location)
    else:
        see = rendering.command("status", book.location)
        warn(f"{count(len(status.problems), 'document')} could not be read in full. See: {see}")
    if in_full:
        rendering.warn_of_skipped(status.skipped, book.location)
    rendering.warn_of_vectors(status.without_vector, book.location)


COMMANDS = [ask, search]
