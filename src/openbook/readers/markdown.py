"""Reads Markdown. Blocks keep the file's own text, so that a quote can be found in it with any editor."""

import re
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from openbook.readers.outline import Outline, Reading
from openbook.readers.text import decode, stanzas
from openbook.records import Kind

_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[\w\"'#].*\n)(?:.*\n){0,500}?)(?:---|\.\.\.)[ \t]*(?:\n|$)")
_KINDS: dict[str, Kind] = {"fence": "code", "code_block": "code", "list_item_open": "list", "tr_open": "table"}
_HEADING_MARKUP = re.compile(r"\]\([^()]*\)|\{#[\w-]+\}|[\[`]|\*\*")


def read_markdown(data: bytes) -> Reading:
    outline = Outline()
    text = _take_front_matter(decode(data), outline)
    add_markdown(text, outline)
    title = outline.reading.metadata.get("title")
    return outline.finish(title if isinstance(title, str) else "")


def add_markdown(text: str, outline: Outline, *, numbered: bool = True) -> None:
    """`numbered` is false where the Markdown's lines are not those of the user's file."""
    lines = text.split("\n")
    done = 0

    def add(kind: Kind, start: int, end: int, header: str = "") -> str:
        body = "\n".join(lines[start:end]).rstrip()
        outline.add(kind, body, (start + 1, start + 1 + body.count("\n")) if numbered else None, header)
        return body

    def add_unparsed(end: int) -> None:  # Link definitions leave no token.
        for stanza, line in stanzas("\n".join(lines[done:end])):
            add("paragraph", done + line - 1, done + line + stanza.count("\n"))

    header = ""
    tokens = _PARSER.parse(text)
    for at, token in enumerate(tokens):
        if not token.map or token.map[0] < done or _is_container(token):
            continue
        start, end = token.map
        add_unparsed(start)
        if token.type == "heading_open":
            name = _HEADING_MARKUP.sub("", tokens[at + 1].content)
            place = (start + 1, start + 1 + name.count("\n")) if numbered else None
            outline.heading(int(token.tag[1]), tokens[at + 1].content, place, name=name)
        elif token.type == "thead_open":
            header = add("table", start, end)
            end += 1  # The row of dashes.
        elif token.type != "hr":
            add(_KINDS.get(token.type, "paragraph"), start, end, header if token.type == "tr_open" else "")
        done = end
    add_unparsed(len(lines))


def _is_container(token: Token) -> bool:
    return token.type in ("bullet_list_open", "ordered_list_open", "table_open", "tbody_open")


def _take_front_matter(text: str, outline: Outline) -> str:
    """Move it into the outline, and return the text with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text)):
        return text
    first = text.count("\n", 0, found.start(1)) + 1
    try:
        # The base loader keeps values as typed: YAML would make "no" false, and 1.10 the number 1.1.
        fields: Any = yaml.load(found[1], yaml.BaseLoader)
    except yaml.YAMLError:
        if re.match(r"[\w-]+:", found[1]):
            outline.reading.losses.append("its front matter is not valid YAML, so it was read as text, not as metadata")
        return text
    if not isinstance(fields, dict):
        return text
    outline.reading.metadata.update(fields)
    outline.add("fields", found[1], (first, first + found[1].rstrip().count("\n")))
    return "\n" * found[0].count("\n") + text[found.end() :]
