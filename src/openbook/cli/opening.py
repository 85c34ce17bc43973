"""Opens the book that a question goes to: the index, or a private one of the paths that were named."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from openbook.cli import options, rendering
from openbook.cli.output import count, warn
from openbook.cli.progress import ProgressDisplay
from openbook.configuration import load_settings
from openbook.errors import NotFoundError, UsageError
from openbook.settings import DEFAULT_EMBEDDER, DEFAULT_GENERATOR

if TYPE_CHECKING:
    from openbook.book import Book


def start_loading(
    chosen: Mapping[str, Any], *, embeds: bool = True, reranks: bool = True, answers: bool = True
) -> None:
    """The models that a command will most likely need. Call it before importing the rest."""
    from openbook.models.local import LocalEmbedder, LocalGenerator, LocalReranker, warm_up

    settings = load_settings(reranker=chosen["reranker"], llm=chosen["llm"])
    likely = {
        LocalEmbedder(DEFAULT_EMBEDDER): embeds,
        LocalReranker(settings.reranker): reranks,
        LocalGenerator(DEFAULT_GENERATOR): answers and not settings.llm,
    }
    threads = warm_up([model for model, is_likely in likely.items() if is_likely])
    click.get_current_context().find_root().call_on_close(lambda: _wait_for(threads))


def _wait_for(threads: list[threading.Thread]) -> None:
    """Python aborts if it shuts down around a thread in native code."""
    for thread in threads:
        thread.join()


@contextmanager
def current(
    paths: Sequence[str], index: str | None, principals: list[str] | None, where: Sequence[str], **models: Any
) -> Iterator[tuple[Book, dict[str, Any]]]:
    """The book to ask, with its local folders up to date, and the scope to ask it in."""
    from openbook.book import open_private
    from openbook.book.arguments import existing_path, real_path
    from openbook.store.globs import EXACTLY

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
        yield book, {"where": filters, "principals": principals}


def _warn_of_gaps(book: Book, filters: list[Any], principals: list[str] | None, *, in_full: bool) -> None:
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
