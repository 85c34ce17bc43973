"""Writes to the terminal. Results go to standard output, and everything else to standard error."""

import dataclasses
import json
import logging
import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

import click

# A document or a file's name must not be able to move the cursor, retitle the window or reverse the text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "", **style: Any) -> None:
    click.echo(click.style(_safe(text), **style) if style else _safe(text))


def _width() -> int:
    """Lines are folded only for a terminal: a pipe gets them as they are."""
    return min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize


class TextStream:
    """Folds text that comes in pieces."""

    def __init__(self) -> None:
        self._column, self._hanging = 0, ""

    def write(self, text: str) -> None:
        width, shown = _width(), ""
        for word in re.findall(r"\n|[^\S\n]*\S+|[^\S\n]+", _safe(text)):
            if not self._column:
                self._hanging = "> " if word == ">" else ""
            elif word != "\n" and self._column + len(word) > width:
                word = f"\n{self._hanging}{word.lstrip()}"
            self._column = len(word) - 1 if word.startswith("\n") else self._column + len(word)
            shown += word
        click.echo(re.sub(r"\[un(?:supported|checked)\]", lambda mark: click.style(mark[0], "yellow"), shown), nl=False)

    def close(self) -> None:
        if self._column:
            click.echo()


def say_wrapped(text: str, indent: str = "", **style: Any) -> None:
    width = _width()
    for line in text.split("\n"):
        hanging = indent + ("> " if line.startswith("> ") else "")
        folded = textwrap.wrap(line, width, initial_indent=indent, subsequent_indent=hanging, break_on_hyphens=False)
        say("\n".join(folded), **style)


def warn(text: str) -> None:
    click.echo(_safe(text), err=True)


def say_json(result: Any, *, compact: bool = False) -> None:
    text = json.dumps(result, default=dataclasses.asdict, ensure_ascii=False, indent=None if compact else 2)
    # Bytes, because JSON is UTF-8 whatever the terminal's encoding is.
    click.echo(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())


def short_name(name: str) -> str:
    """A path from the working folder, where it lies under that."""
    path = Path(name)
    shown = str(path.relative_to(Path.cwd())) if path.is_absolute() and path.is_relative_to(Path.cwd()) else name
    return shown.replace("\n", "\\n")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(self.format(record))
