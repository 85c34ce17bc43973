"""Reads source code, cut at its definitions.

It goes by indentation and by how a definition's first line looks. That needs no grammar, so it serves many languages,
and code that does not compile.
"""

import re
from collections.abc import Iterator

from openbook.readers.outline import Outline, Reading
from openbook.readers.text import decode, stanzas

_MODIFIERS = (
    r"(?:(?:export|default|public|private|protected|internal|static|final|abstract|async|pub(?:\([\w ]+\))?|unsafe"
    r"|const|open|sealed|data|override|suspend|local|partial|declare|typedef)\ +)*"
)
_DEFINITION = re.compile(
    rf"""{_MODIFIERS}(?:
        (?:def|defp|class|function\*?|fn|fun|sub|interface|trait|module|defmodule|namespace|object|record|mod)
            \ +(?:self\.)?([\w.:$]+)(?![\w.:$]|\ *=|.*;$)
      | (?:struct|enum|union|type)\ +(\w+)[^=;()]*\{{$
      | impl(?:<.*?>)?\ +(?:.*\ for\ +)?(\w+)
      | func\ +(?:\(.*?\)\ *)?(\w+)
      | (?:(?:let|var)\ +)?([\w.$]+)\ *(?:=|<-)\ *(?:async\ *)?(?:function\b|\([^()]*\)[^=()]*=>\ *[{{(]$)
      | (?i:create\ +(?:or\ +replace\ +)?(?:table|view|function|procedure)\ +(?:if\ not\ exists\ +)?)([\w."]+)
    )""",
    re.VERBOSE,
)
_SIGNATURE = re.compile(r"(?:[\w:<>\[\],.?]+[ *&]+){0,8}([A-Za-z_~][\w:~]*) ?\([^;=\"']*$")
_BODY_FOLLOWS = re.compile(r"[^;{}]*\)[^;{}()=]*\{")
_STATEMENTS = re.compile(r"(?:if|else|elif|for|foreach|while|switch|catch|return|new|match|with|using|do|await|lock)\b")
_LEAD_IN = ("#", "//", "/*", "*", "@", "--", "[", "template")
_TAIL = re.compile(r"[)\]}{]|end\b|where\b|(?:public|private|protected):|#|//|\w+:$")
_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
_LONGEST_LINE = 300


def read_code(data: bytes) -> Reading:
    lines = decode(data).split("\n")
    outline, start = Outline(), 0

    def add_until(end: int) -> None:
        nonlocal start
        for stanza, line in stanzas("\n".join(lines[start:end])):
            outline.add("code", stanza, (start + line, start + line + stanza.count("\n")))
        start = end

    open_indents: list[int] = []
    for at, indent, text in _statements(lines):
        name = _defined(text, lines[at : at + 8])
        if name or (open_indents and indent <= open_indents[-1] and not _TAIL.match(text)):
            first = at
            while first > start and lines[first - 1].lstrip().startswith(_LEAD_IN):
                first -= 1
            add_until(first)
            outline.leave(indent)
            open_indents = [outer for outer in open_indents if outer < indent]
            if name:
                outline.enter(indent, name)
                open_indents.append(indent)
    add_until(len(lines))
    return outline.reading


def _statements(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """The number, indentation and text of each line that is not blank, a comment's body or inside a long string."""
    quote = None
    for at, line in enumerate(lines):
        text = line.strip()
        if text and not quote and not text.startswith(("*", "/*", "@")):
            yield at, len(line.expandtabs()) - len(line.expandtabs().lstrip()), text[:_LONGEST_LINE]
        for mark in _TRIPLE_QUOTE.findall(line):
            quote = None if mark == quote else quote or mark


def _defined(text: str, following: list[str]) -> str | None:
    if found := _DEFINITION.match(text):
        return next(filter(None, found.groups())).rstrip(":").strip('"')
    if "(" in text and not _STATEMENTS.match(text) and (found := _SIGNATURE.match(text)):
        rest = " ".join(line[:_LONGEST_LINE] for line in following).partition("(")[2]
        if rest.partition("{")[0].count(")") == rest.partition("{")[0].count("(") + 1 and _BODY_FOLLOWS.match(rest):
            return found[1]
    return None
