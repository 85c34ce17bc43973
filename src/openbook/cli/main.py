"""Gathers the commands, and turns errors into one line and an exit status."""

import logging
import os
import sys
from typing import Any

import click

from openbook.cli import asking, diagnosing, evaluating, indexing, inspecting, serving
from openbook.cli.output import WarningHandler, warn
from openbook.errors import OpenbookError, UsageError
from openbook.settings import collect_garbage_rarely


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, click would expand even a quoted glob, and make principals of all the files after the first.
        return super().main(*arguments, **options, windows_expand_args=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OpenbookError as error:
            warn(f"Error: {error}")
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            ctx.exit(130)  # Or click would say "Aborted!". `__main__` has the message.


@click.group(
    cls=_Commands,
    commands=[
        command for part in (asking, indexing, inspecting, diagnosing, evaluating, serving) for command in part.COMMANDS
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="openbook")
def main() -> None:
    """Ask your documents, and get answers that you can check.

    \b
    Examples:
      openbook ask "How long is the refund window?" docs/
      openbook add docs/ && openbook search "refund window"

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 the documents hold no answer.
    """
    collect_garbage_rarely()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin on the cores that the models need.
    log = logging.getLogger("openbook")
    log.setLevel(logging.INFO)
    log.handlers = [WarningHandler()]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A terminal that lacks a character must not lose the answer over it.
            stream.reconfigure(errors="backslashreplace")
