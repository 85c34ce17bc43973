"""The commands that take a question."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from openbook.cli import options, rendering
from openbook.cli.opening import current, start_loading
from openbook.cli.output import TextStream, say, say_json, warn
from openbook.errors import ModelError, UsageError
from openbook.records import Answer

if TYPE_CHECKING:
    from openbook.book import Book

NO_ANSWER = 3


@click.command()
@click.argument("question")
@options.paths
@click.option("--explain", is_flag=True, help="Also show each stage: its candidates, their scores and its time.")
@options.strict
@options.deep
@options.answering
@options.scoped
@options.shared
def ask(
    question: str, paths: tuple[str, ...], explain: bool, strict: bool | None, deep: bool, as_json: bool, **chosen: Any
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
    if chosen["principals"] is None and len(paths) > 1 and " " not in question and not any(map(os.path.lexists, paths)):
        raise UsageError(f"{paths[0]} does not exist. If it is a part of the question, put that in quotation marks.")
    start_loading(chosen)
    from openbook.retrieval import Query

    Query(question)  # A bad question fails before a long read.
    with current(paths, **chosen) as (book, scope):
        answer = answered(book, question, as_json, strict=strict, deep=deep, **scope)
    if as_json:
        say_json(answer)
    elif explain:
        rendering.show_trace(answer.trace)
    if answer.abstained:
        click.get_current_context().exit(NO_ANSWER)


def answered(book: Book, question: str, as_json: bool, **asking: Any) -> Answer:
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
@options.paths
@options.strict
@options.deep
@options.answering
@options.scoped
@options.shared
def chat(paths: tuple[str, ...], strict: bool | None, deep: bool, as_json: bool, **chosen: Any) -> None:
    """Ask one question after another, with follow-ups such as "And in Sweden?".

    Type /new to forget the conversation, and /quit to leave. With --json, each answer is one line.

    \b
    Examples:
      openbook chat
      openbook chat docs/ --llm ollama:llama3.2
    """
    start_loading(chosen)
    history: list[dict[str, str]] = []
    with current(paths, **chosen) as (book, scope):
        for question in _typed_lines():
            if question == "/new":
                history = []
                continue
            try:
                book.refresh()
                answer = answered(book, question, as_json, history=history, strict=strict, deep=deep, **scope)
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
def search(query: str, k: int, mode: Any, no_rerank: bool, as_json: bool, **chosen: Any) -> None:
    """Show the passages that best match a query.

    \b
    Examples:
      openbook search "refund window" -k 3
      openbook search ERR-4012 --mode keyword --where "modified>=2025-01" --json
      openbook search -- "--force flag"
    """
    start_loading(chosen, embeds=mode != "keyword", reranks=not no_rerank, answers=False)
    from openbook.retrieval import Query

    Query(query, k)
    with current((), **chosen) as (book, scope):
        hits = book.search(query, k, mode=mode, rerank=not no_rerank, **scope)
    if as_json:
        say_json({"hits": hits})
    elif hits:
        rendering.show_hits(hits)
    else:
        warn("Nothing matches.")


COMMANDS = [ask, chat, search]
