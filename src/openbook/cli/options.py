"""The options that several commands share."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

from openbook.cli.progress import ProgressDisplay

if TYPE_CHECKING:
    from openbook.book import Book

PATH = click.Path(readable=False)  # It checks nothing, and makes the shell complete file names.


def _expanded(_context: object, _argument: object, given: tuple[str, ...]) -> tuple[str, ...]:
    """The shells of Windows leave this to the program."""
    if os.name != "nt":
        return given
    return tuple(path for typed in given for path in ("*" in typed and sorted(glob.glob(typed))) or [typed])  # noqa: PTH207


paths = click.argument("paths", nargs=-1, type=PATH, callback=_expanded, metavar="[PATH]...")
sources = click.argument("sources", nargs=-1, required=True, type=PATH, callback=_expanded, metavar="SOURCE...")
index = click.option(
    "--index",
    type=PATH,
    metavar="DIR",
    help="A folder or a postgresql:// address. Default: the nearest .openbook from here upward.",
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
reranker = click.option("--reranker", metavar="MODEL", help="A Hugging Face name or a folder.")
_MODELS = [
    click.option(
        "--llm",
        metavar="PROVIDER:MODEL",
        help="A chat model: ollama:, openai:, anthropic: or gemini: and its name, or http://HOST:PORT/v1#MODEL.",
    ),
    click.option("--window", type=int, metavar="TOKENS", help="The chat model's window, if its server does not tell."),
    click.option(
        "--rewrite", type=click.Choice(["multi", "hypothetical"]), help="Also search the chat model's rewritings."
    ),
    reranker,
]
_WRITING = [
    click.option("--instructions", metavar="TEXT", help="Added to the chat model's prompt."),
    click.option(
        "--prompt",
        type=click.File(encoding="utf-8-sig", errors="replace"),
        callback=lambda _context, _option, file: file and file.read(),
        help="A file that replaces the chat model's prompt.",
    ),
    click.option("--verifier", metavar="MODEL", help="The entailment model that checks claims, or llm."),
]
strict = click.option(
    "--strict/--no-strict", default=None, help="Leave out the claims that the evidence does not support."
)
deep = click.option("--deep", is_flag=True, help="Let the chat model search and read on before it answers.")
ray = click.option("--ray", metavar="ADDRESS", help="Read and embed on a Ray cluster: HOST:PORT, or auto.")
no_embed = click.option("--no-embed", is_flag=True, help="Only read the text. A later sync makes the vectors.")


def shared[F: Callable[..., Any]](command: F) -> F:
    return index(as_json(command))


def scoped[F: Callable[..., Any]](command: F) -> F:
    return principals(where(command))


def searching[F: Callable[..., Any]](command: F) -> F:
    """These, and those of `answering`, are options of `openbook.open` under the same names."""
    return reduce(lambda decorated, option: option(decorated), reversed(_MODELS), command)


def answering[F: Callable[..., Any]](command: F) -> F:
    return searching(reduce(lambda decorated, option: option(decorated), reversed(_WRITING), command))


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def opened(index: str | None, *, create: bool = False, **options: Any) -> Iterator[Book]:
    from openbook.book import Book

    with ProgressDisplay() as progress, Book(index, create=create, progress=progress, **given(**options)) as book:
        yield book
