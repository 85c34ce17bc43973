"""The options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from openbook.cli.progress import ProgressDisplay

if TYPE_CHECKING:
    from openbook.book import Book

F = TypeVar("F", bound=Callable[..., Any])

index = click.option(
    "--index", metavar="DIR", help="The index. Default: OPENBOOK_INDEX, or the nearest .openbook from here upward."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
principals = click.option(
    "--as",
    "principals",
    metavar="PRINCIPAL",
    multiple=True,
    callback=lambda _context, _option, given: list(given) or None,
    help="See only what this user or group may see. Repeat it for several.",
)
where = click.option(
    "--where", metavar="KEY=VALUE", multiple=True, help="Filter: team=sales, year>=2023, tag=a,b or path=docs/**."
)
embedder = click.option("--embedder", metavar="MODEL", help="A Hugging Face name or a folder. The index remembers it.")
reranker = click.option(
    "--reranker", metavar="MODEL", envvar="OPENBOOK_RERANKER", help="A Hugging Face name or a folder."
)
no_embed = click.option("--no-embed", is_flag=True, help="Only read the text. A later sync makes the vectors.")


def shared(command: F) -> F:
    return index(as_json(command))


def scoped(command: F) -> F:
    return principals(where(command))


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def opened(location: str | None, *, create: bool = False, **options: Any) -> Iterator["Book"]:
    from openbook.book import Book

    with ProgressDisplay() as progress, Book(location, create=create, progress=progress, **given(**options)) as book:
        yield book
