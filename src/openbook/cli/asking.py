"""The commands that take a question."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from openbook.cli import options, rendering
from openbook.cli.output import TextStream, count, say, say_json, warn
from openbook.cli.progress import ProgressDisplay
from openbook.errors import ModelError, NotFoundError, UsageError
from openbook.records import Answer

if TYPE_CHECKING:
    from openbook.book import Book

NO_ANSWER = 3


@click.command()
@click.argument("question")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@click.option("--explain", is_flag=True, help="Also show each stage: its candidates, their scores and its time.")
@options.strict
@options.deep
@options.answering
@options.scoped
@options.shared
def ask(
    question: str,
    paths: tuple[str, ...],
    explain: bool,
    strict: bool | None,
    deep: bool,
    principals: list[str] | None,
    where: tuple[str, ...],
    index: str | None,
    as_json: bool,
    **models: Any,
) -> None:
    """Answer a question, with quotes and their places.

    With paths, it answers from those alone. Paths that are not in the index are read into a private cache, and never
    added to it. If the documents hold no answer, it says so and exits with status 3.

    \b
    Examples:
      openbook ask "How long is the refund window?" docs/ terms.pdf
      openbook ask "How do I rotate a key?" --where team=platform --explain
      openbook ask "Compare the two plans" --llm ollama:llama3.2 --deep --strict
    """
    from openbook.retrieval import Query

    Query(question)  # A bad question fails before a long read.
    with current(index, paths, principals, where, **models) as (book, filters):
        answer = answered(book, question, as_json, strict=strict, deep=deep, where=filters, principals=principals)
    if as_json:
        say_json(answer)
    elif explain:
        rendering.show_trace(answer.trace)
    if answer.abstained:
        click.get_current_context().exit(NO_ANSWER)


def answered(book: "Book", question: str, as_json: bool, **asking: Any) -> Answer:
    """Unless JSON is wanted, the answer is shown while it is written."""
    stream = TextStream()
    try:
        answer = book.ask(question, on_text=None if as_json else stream.write, **asking)
    finally:
        stream.close()
    if not as_json:
        rendering.show_sources(answer)
    for note in answer.notes:
        warn(note)
    return answer


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@options.strict
@options.deep
@options.answering
@options.scoped
@options.shared
def chat(
    paths: tuple[str, ...],
    strict: bool | None,
    deep: bool,
    principals: list[str] | None,
    where: tuple[str, ...],
    index: str | None,
    as_json: bool,
    **models: Any,
) -> None:
    """Ask one question after another, with follow-ups such as "And in Sweden?".

    Type /new to forget the conversation, and /quit to leave. With --json, each answer is one line.

    \b
    Examples:
      openbook chat
      openbook chat docs/ --llm ollama:llama3.2
    """
    history: list[dict[str, str]] = []
    with current(index, paths, principals, where, **models) as (book, filters):
        for question in _typed_lines():
            if question == "/new":
                history = []
                continue
            try:
                book.refresh()
                asking = {"strict": strict, "deep": deep, "where": filters, "principals": principals}
                answer = answered(book, question, as_json, history=history, **asking)
            except (ModelError, UsageError) as error:
                if not sys.stdin.isatty():
                    raise
                warn(f"Error: {error}")  # The conversation is worth keeping.
                continue
            say_json(answer, compact=True) if as_json else say()
            history += [{"role": "user", "content": question}, {"role": "assistant", "content": answer.text}]


def _typed_lines() -> Iterator[str]:
    if is_typed := sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  It gives input() its line editing.
        warn("Ask a question. /new forgets the conversation, and /quit ends it.")
    with suppress(EOFError):
        while (line := input("> " if is_typed and sys.stdout.isatty() else "").strip()) not in ("/quit", "/exit"):
            if line:
                yield line


@click.command()
@click.argument("query")
@click.option("-k", default=10, show_default=True, metavar="N", help="How many passages to show.")
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "vector"]), default="hybrid", show_default=True)
@click.option("--no-rerank", is_flag=True, help="Skip the reranker: quicker, and less exact.")
@options.searching
@options.scoped
@options.shared
def search(
    query: str,
    k: int,
    mode: Any,
    no_rerank: bool,
    principals: list[str] | None,
    where: tuple[str, ...],
    index: str | None,
    as_json: bool,
    **models: Any,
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
    with current(index, (), principals, where, **models) as (book, filters):
        hits = book.search(query, k, mode=mode, rerank=not no_rerank, where=filters, principals=principals)
    if as_json:
        say_json({"hits": hits})
    elif hits:
        rendering.show_hits(hits)
    else:
        warn("Nothing matches.")


@contextmanager
def current(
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


COMMANDS = [ask, chat, search]
