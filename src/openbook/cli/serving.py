"""The commands that serve an index, and say who may call it."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import TYPE_CHECKING, Any

import click

from openbook.cli import options, rendering
from openbook.cli.output import say, say_json, short_name, warn
from openbook.errors import OpenbookError

if TYPE_CHECKING:
    from openbook.server.service import Service


@contextmanager
def _service(index: str | None, models: dict[str, Any], *, create: bool) -> Iterator[Service]:
    from openbook.book import Book
    from openbook.server.service import Service

    with Book(
        index, create=create, progress=lambda done: service.note_progress(done), **options.given(**models)
    ) as book:
        service: Service = Service(book)
        yield service


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, metavar="N")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on. 0.0.0.0 is all of them."
)
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="A name by which clients reach this server.")
@options.strict
@options.answering
@options.shared
def serve(port: int, host: str, hosts: tuple[str, ...], index: str | None, as_json: bool, **models: Any) -> None:
    """Serve the web page, the HTTP API, an OpenAI-compatible endpoint and MCP, and keep the index up to date.

    Every call needs a token. The first start makes one, and prints a link that carries it.

    \b
    Examples:
      openbook serve
      openbook serve --llm ollama:llama3.2 --host 0.0.0.0 --allow-host docs.example.com
    """
    import uvicorn

    from openbook.server.app import create_app

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            if self.should_exit:  # A second Ctrl-C. uvicorn would cancel its tasks, with a traceback for each.
                os._exit(130)
            super().handle_exit(sig, frame)

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise OpenbookError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each response would wait 40 ms for an ACK.
    with listener, _service(index, models, create=True) as service:
        shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address, tokens = f"http://{shown}:{listener.getsockname()[1]}/", service.book.tokens
        secret = None if tokens.list() else tokens.create("admin", role="admin")
        if as_json:
            say_json({"address": address, "token": secret}, compact=True)
        elif secret:
            say(f"Serving {short_name(service.book.location)}. This link holds an admin token, and is shown only once:")
            say(f"{address}#token={secret}", bold=True)
        else:
            say(f"Serving {short_name(service.book.location)} at {address}")
            say(f"For another token: {rendering.command('token create NAME', service.book.location)}")
            say("If you have lost the admin token, add --role admin to that, and sign in with what it prints.")
        if service.book.status().rules:
            warn("Some documents are restricted. A token sees those only if it was made with --as PRINCIPAL.")
        # The access log would keep the names of documents, which stand in addresses.
        app = create_app(service, (*hosts, host))
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):
            Server(config).run([listener])


@click.command()
@options.strict
@options.answering
@options.principals
@options.index
def mcp(principals: list[str] | None, index: str | None, **models: Any) -> None:
    """Serve MCP on standard input and output, for a client that starts this command itself.

    \b
    Examples:
      openbook mcp --index /srv/handbook/.openbook
      claude mcp add openbook -- openbook mcp --index "$PWD/.openbook"
    """
    from openbook.server.tools import mcp_server

    with _service(index, models, create=False) as service, service.running():
        mcp_server(service, lambda _: (principals, None)).run("stdio")


@click.group()
def token() -> None:
    """Create, list and revoke the tokens that `serve` accepts.

    \b
    Examples:
      openbook token create ada --as group:hr --role writer
      openbook token list --json
    """


@token.command()
@click.argument("name")
@click.option(
    "--as", "principals", metavar="PRINCIPAL", multiple=True, help="Whose documents it sees. Repeat it for several."
)
@click.option(
    "--role",
    type=click.Choice(["reader", "writer", "admin"]),
    default="reader",
    show_default=True,
    help="A writer may upload. An admin may also remove whatever it sees.",
)
@options.shared
def create(name: str, principals: tuple[str, ...], role: Any, index: str | None, as_json: bool) -> None:
    """Make a token, and print its secret. That is shown only once."""
    with options.opened(index) as book:
        secret = book.tokens.create(name, principals, role)
        [account] = [found.account for found in book.tokens.list() if found.name == name]
    if account != name:
        warn(f"An earlier token had this name, and keeps its uploads and its log. This one is token:{account}.")
    say_json({"name": name, "token": secret}) if as_json else say(secret)


@token.command("list")
@options.shared
def list_tokens(index: str | None, as_json: bool) -> None:
    """Show each token's name, role and principals."""
    with options.opened(index) as book:
        tokens = book.tokens.list()
    if as_json:
        say_json({"tokens": tokens})
    for found in () if as_json else tokens:
        say(f"{found.name:<20} {found.role:<7} {found.created[:10]}  {', '.join(found.principals)}")
    if not tokens:
        warn("There are no tokens. To make one: openbook token create NAME")


@token.command()
@click.argument("name")
@options.shared
def revoke(name: str, index: str | None, as_json: bool) -> None:
    """End a token. Running servers refuse it from their next request on."""
    with options.opened(index) as book:
        book.tokens.revoke(name)
    say_json({"revoked": name}) if as_json else say(f"Revoked {name}.")


COMMANDS = [serve, mcp, token]
