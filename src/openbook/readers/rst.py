"""Reads reStructuredText, with the directives and roles of Sphinx.

docutils would refuse those, and takes a minute for a manual that this reads in a second.
"""

import re
import textwrap

from openbook.readers import rst_tables
from openbook.readers.outline import Outline, Reading
from openbook.readers.text import LIST_ITEM, decode
from openbook.records import Kind

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1{2,}$")
_DIRECTIVE = re.compile(r"\.\. +([\w:-]+?) ?::(?: +(.*))?$")
_OPTION = re.compile(r" +:[\w-]+:(?: |$)")
_MODULE_FIELD = re.compile(r"^:(\w+): *")
_SUBSTITUTION = re.compile(r"(?m)^ *\.\. \|([\w -]+)\| replace:: (.{1,200})$")
_GRID_BORDER = re.compile(r"\+[-=+]+\+$")
_SIMPLE_BORDER = re.compile(r"=+(?: +=+)+$")
_INLINE = re.compile(r"``(.+?)``(?!`)|(?::([\w:.+-]{1,40}):)?`([^`]+)`(_{0,2})|\\ ", re.DOTALL)
_LINK = re.compile(r"(.*\S)(\s+)<([^<>]+)>", re.DOTALL)

_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "productionlist", "math", "raw"}
_UNSEEN = {"index", "highlight", "toctree", "contents", "tabularcolumns", "testsetup", "testcleanup", "default-domain"}
_DEFINITION = re.compile(
    r"(?:\w+:)?(?:\w*(?:function|method)|class|exception|attribute|property|data|decorator|macro|member|type|var"
    r"|struct|describe|envvar|cmdoption|option|opcode|pdbcommand)$"
)
_LABELS = {
    "moduleauthor": "Module author",
    "sectionauthor": "Section author",
    "versionadded": "New in version",
    "versionchanged": "Changed in version",
    "seealso": "See also",
}
_PROSE_ROLES = {"ref", "term", "doc", "dfn", "abbr", "emphasis", "strong", "guilabel", "menuselection", "sup", "sub"}
_DEFINITION_LEVEL = 100  # Below every heading. Deeper indentation is a deeper level.


def read_rst(data: bytes) -> Reading:
    return _Parser(decode(data)).read()


def _plain(text: str) -> str:
    """Inline markup as a reader sees it. Line breaks stay, so that quotes keep their line numbers."""
    return _INLINE.sub(_plain_inline, text) if "`" in text else text


def _plain_inline(match: re.Match[str]) -> str:
    literal, role, body, is_link = match.groups()
    if body is None:
        return f"`{literal}`" if literal else ""
    if (role or is_link) and (link := _LINK.fullmatch(body)):
        if is_link and "://" in link[3]:
            return f"{link[1]}{link[2]}({link[3]})"
        body = link[1] + link[2].strip(" ")
    if role in ("pep", "rfc"):
        return f"{role.upper()} {body}"
    return body if is_link or role in _PROSE_ROLES else f"`{body.lstrip('~!.') or body}`"


def _field_name(match: re.Match[str]) -> str:
    return "" if match[1] == "synopsis" else f"{match[1].capitalize()}: "


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


class _Parser:
    def __init__(self, text: str) -> None:
        meanings = dict(_SUBSTITUTION.findall(text))
        if meanings:
            text = re.sub(
                r"(?<!\.\. )\|([\w -]{1,40})\|(?![^\n]*\|$)", lambda use: meanings.get(use[1], use[0]), text, flags=re.M
            )
        self._lines = [line.expandtabs().rstrip() for line in text.split("\n")]
        self._outline = Outline()
        self._styles: list[tuple[str, bool]] = []
        self._module = ""

    def read(self) -> Reading:
        at = 0
        while at < len(self._lines):
            at = self._block(at) if self._lines[at] else at + 1
        return self._outline.finish()

    def _line(self, at: int) -> str:
        return self._lines[at] if at < len(self._lines) else ""

    def _block(self, at: int) -> int:
        """Read the block that starts at this line, and return the line after it."""
        line = self._lines[at].lstrip()
        indent = _indent(self._lines[at])
        self._outline.leave(_DEFINITION_LEVEL + indent)
        if not indent and (after := self._heading(at)):
            return after
        if line == ".." or (line.startswith(".. ") and not line.startswith(".. [")):
            return self._directive(at, indent)
        if _GRID_BORDER.match(line) or _SIMPLE_BORDER.match(line):
            return self._table(at)
        if _ADORNMENT.match(line) and not self._line(at + 1):
            return at + 1
        if line.startswith(">>>"):
            return self._code(at, self._stanza_end(at))
        return self._paragraph(at, indent)

    def _heading(self, at: int) -> int | None:
        has_overline = bool(_ADORNMENT.match(self._lines[at])) and self._line(at + 2) == self._lines[at]
        at += has_overline
        title, underline = self._line(at), self._line(at + 1)
        is_rule = _ADORNMENT.match(underline) or (len(title) < 3 and underline in ("==", "--", "=", "-"))
        if not title or not is_rule:
            return None
        if (style := (underline[0], has_overline)) not in self._styles:
            self._styles.append(style)
        text = _plain(title.strip())
        self._outline.heading(self._styles.index(style), text, (at + 1, at + 1), name=text.replace("`", ""))
        return at + 2

    def _directive(self, at: int, indent: int) -> int:
        found = _DIRECTIVE.match(self._lines[at].lstrip())
        if not found:  # A comment, a link target or a substitution.
            return self._indented_end(at + 1, indent) if self._line(at + 1) or self._lines[at][-2:] != ".." else at + 1
        name, argument = found[1].lower(), found[2] or ""
        if name in _UNSEEN:
            return self._indented_end(at + 1, indent)
        if name in _CODE:
            start = at + 1
            while _OPTION.match(self._line(start)):
                start += 1
            if name == "math":
                self._add("code", argument, at)
            return self._code(start, self._indented_end(start, indent))
        end = at + 1
        while self._line(end) and _indent(self._lines[end]) > indent:
            end += 1
        if name in ("list-table", "csv-table"):
            return self._listed_table(name, argument, at, end, indent)
        more = [line.strip() for line in self._lines[at + 1 : end]]
        if name in ("module", "currentmodule"):
            self._module = "" if argument == "None" else argument
            self._add("paragraph", "\n".join(_MODULE_FIELD.sub(_field_name, line) for line in more), at + 1)
        elif _DEFINITION.match(name) and argument:
            self._definition(name, [argument, *(line for line in more if not line.startswith(":"))], at, indent)
        else:
            label = _LABELS.get(name, name.capitalize())
            joint = " " if name.startswith(("version", "deprecated")) else ": "
            text = "\n".join([f"{label}{joint}{argument}".rstrip(), *more])
            return self._add_prose("paragraph", text, at, end, indent + 3)
        return end

    def _definition(self, directive: str, signatures: list[str], at: int, indent: int) -> None:
        name = signatures[0].partition("(")[0].strip()
        is_member = indent or ":" in directive or directive.endswith(("method", "attribute", "option", "describe"))
        if self._module and not is_member and "." not in name and directive != "envvar":
            name = f"{self._module}.{name}"
        lines = (at + 1, at + len(signatures))
        self._outline.heading(
            _DEFINITION_LEVEL + indent, "\n".join(line.rstrip("\\ ") for line in signatures), lines, name=name
        )

    def _paragraph(self, at: int, indent: int) -> int:
        item = LIST_ITEM.match(self._lines[at])
        end = at + 1
        while (
            (line := self._line(end)) and not (item and LIST_ITEM.match(line)) and not _DIRECTIVE.match(line.lstrip())
        ):
            end += 1
        text = "\n".join(line.lstrip() for line in self._lines[at:end])
        body_indent = item.end() - 1 if item else max(indent, _indent(self._lines[end - 1]))
        return self._add_prose("list" if item else "paragraph", text, at, end, body_indent)

    def _add_prose(self, kind: Kind, text: str, at: int, end: int, indent: int) -> int:
        if not text.endswith("::"):
            self._add(kind, _plain(text), at)
            return end
        introduction = text[:-2]
        self._add(kind, _plain(introduction + ":" if introduction[-1:].strip() else introduction), at)
        return self._code(end, self._indented_end(end, indent))

    def _code(self, start: int, end: int) -> int:
        while start < end and not self._lines[start]:
            start += 1
        self._add("code", textwrap.dedent("\n".join(self._lines[start:end])), start)
        return end

    def _table(self, at: int) -> int:
        rows, end = rst_tables.drawn(self._lines, at)
        self._outline.table(([_plain(cell) for cell in cells], lines) for cells, lines in rows)
        return end

    def _listed_table(self, directive: str, caption: str, at: int, body: int, indent: int) -> int:
        end = self._indented_end(body, indent)
        self._add("paragraph", _plain(caption), at)
        read = rst_tables.listed if directive == "list-table" else rst_tables.separated
        rows = read(self._lines, at + 1, end)
        self._outline.table((([_plain(cell) for cell in cells], lines) for cells, lines in rows), caption=caption)
        return end

    def _add(self, kind: Kind, text: str, at: int) -> None:
        self._outline.add(kind, text, (at + 1, at + 1 + text.rstrip().count("\n")))

    def _stanza_end(self, at: int) -> int:
        while self._line(at):
            at += 1
        return at

    def _indented_end(self, at: int, indent: int) -> int:
        while at < len(self._lines) and (not self._lines[at] or _indent(self._lines[at]) > indent):
            at += 1
        return at
