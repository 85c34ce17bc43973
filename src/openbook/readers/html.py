"""Reads HTML: the page's content, without its menus, scripts and footers."""

import re

import turbohtml
from turbohtml import Comment, Element, Node, Text

from openbook.readers.outline import Outline, Reading, one_line
from openbook.readers.tables import Cell, unspanned
from openbook.records import Kind, Lines

# Only what the page itself marks as clutter goes. Guessing at the main content would lose text in silence.
_CLUTTER = (
    "script, style, template, svg, nav, select, dialog, .headerlink, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], [role=menu], body > footer, "
    ".navheader, .navfooter, .mw-editsection"
)
_INLINE_TAGS = """a abbr acronym b bdi bdo big br button cite code data del dfn em font i img ins kbd label mark math
nobr q rp rt ruby s samp small span strike strong sub sup time tt u var wbr"""
_INLINE = frozenset(_INLINE_TAGS.split())
_BLOCKS = "p, div, pre, table, ul, ol, h1, h2, h3, h4, h5, h6"
_HEADING = re.compile(r"h[1-6]")
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)\b([^<>]{0,500})/>")
_TERM_LEVEL = 10


def read_html(data: bytes) -> Reading:
    # In XHTML these may close themselves; to an HTML parser, the rest of the page would be their content.
    page = turbohtml.parse(_SELF_CLOSED.sub(rb"<\1\2></\1>", data), detect_encoding=True, source_locations=True)
    title = page.select_one("head > title")
    outline = Outline()
    add_html(page, outline)
    own_title = outline.finish().title
    return outline.finish(own_title or (title.text if title else ""))


def add_html(page: Node, outline: Outline, *, numbered: bool = True) -> None:
    """`numbered` is false where the page's lines are not those of the user's file."""
    # An icon or a lone "Copy" is clutter. A question that is a button, and its folded answer, are not.
    for control in page.select("[aria-hidden=true], div > button"):
        if len(control.text.split()) < 3:
            control.clear()
    for clutter in page.select(_CLUTTER):
        clutter.clear()  # It stays, empty, to mark the line on which the text goes on.
    page.strip_tags("font")
    mains = page.select("main, [role=main]")
    root = mains[0] if len(mains) == 1 and mains[0].text.strip() else page.select_one("body")
    if root is not None:
        if root.select_one("h1") is None and (title := page.select_one("h1")):
            outline.heading(1, one_line(title.text))
        _Walker(outline, numbered).children(root, "paragraph")


def _text(node: Node) -> str:
    """White space collapses as in a browser, so a line break in the result is a <br>."""
    if isinstance(node, Text):
        return node.data.replace("\n", " ")
    if not isinstance(node, Element):
        return ""
    if node.tag == "br":
        return "\n"
    if node.tag == "img":
        return f" {node.attr('alt') or ''} "
    inner = "".join(map(_text, node.children))
    if node.tag == "sup" and inner.lstrip("-−").isdigit():  # Or else 10<sup>6</sup> would read 106.
        return f"^{inner}"
    if node.tag in ("s", "del", "strike") and inner.strip():  # Without its line, it would read as still in force.
        return f"~~{inner}~~"
    return inner if node.tag in _INLINE else f" {inner} "


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 7 else default


def _content_line(element: Element) -> int:
    return element.source_location.start_tag.end_line if element.source_location else element.source_line or 1


def _end_line(element: Element) -> int:
    end_tag = element.source_location and element.source_location.end_tag
    return end_tag.end_line if end_tag else _content_line(element) + element.text.count("\n")


class _Walker:
    def __init__(self, outline: Outline, numbered: bool) -> None:
        self._outline, self._numbered = outline, numbered
        self._marker = ""
        self._depth = 0

    def children(self, parent: Element, kind: Kind) -> None:
        run: list[Node] = []
        line = _content_line(parent)
        for child in parent.children:
            if isinstance(child, Element) and (child.tag not in _INLINE or child.select_one(_BLOCKS)):
                self._add_run(run, kind, line)
                self._element(child, kind)
                run, line = [], _end_line(child)
            elif isinstance(child, Comment) and not "".join(node.text for node in run).strip():
                run, line = [], line + "".join(node.text for node in run).count("\n") + child.data.count("\n")
            else:
                run.append(child)
        self._add_run(run, kind, line)

    def _add_run(self, run: list[Node], kind: Kind, line: int) -> None:
        lines = (one_line(part) for part in "".join(map(_text, run)).split("\n"))
        if text := "\n".join(filter(None, lines)):
            source = "".join(node.text for node in run)
            first = line + source.count("\n", 0, len(source) - len(source.lstrip()))
            place = (first, first + source.strip().count("\n")) if self._numbered else None
            self._outline.add(kind, self._marker + text, place)
            self._marker = ""

    def _element(self, element: Element, kind: Kind) -> None:
        if _HEADING.fullmatch(element.tag):
            self._outline.heading(int(element.tag[1]), one_line(_text(element)), self._lines(element))
        elif element.tag == "pre":
            for line_break in element.select("br"):
                line_break.replace_with(Text("\n"))
            text = element.text.lstrip("\n")
            last = _end_line(element) - text.count("\n", len(text.rstrip()))
            lines = (max(last - text.rstrip().count("\n"), _content_line(element)), last)
            self._outline.add("code", text, lines if self._numbered else None)
        elif element.tag == "table" and not element.select_one("table, h1, h2, h3, h4, pre"):  # Else it is layout.
            self._table(element)
        elif element.tag in ("ul", "ol"):
            self._list(element)
        elif element.tag == "dl":
            self._definitions(element, kind)
        else:
            self.children(element, kind)

    def _list(self, element: Element) -> None:
        number = _number(element.attr("start"), 1)
        for item in element.children:
            if isinstance(item, Element) and item.tag == "li":
                self._marker = f"{number}. " if element.tag == "ol" else "- "
                self.children(item, "list")
                self._marker, number = "", number + 1
            elif isinstance(item, Element):
                self._element(item, "list")
            else:
                self._add_run([item], "list", element.source_line or 1)

    def _definitions(self, element: Element, kind: Kind) -> None:
        """A term that can be linked to, such as a function in a reference manual, starts a section."""
        self._depth += 1
        for child in element.children:
            if isinstance(child, Element) and child.tag == "dt" and child.attr("id"):
                term = one_line(_text(child))
                name = term.partition("(")[0] or term
                self._outline.heading(_TERM_LEVEL + self._depth, term, self._lines(child), name=name)
            elif isinstance(child, Element):
                self._element(child, kind)
            else:
                self._add_run([child], kind, element.source_line or 1)
        self._outline.leave(_TERM_LEVEL + self._depth)
        self._depth -= 1

    def _table(self, table: Element) -> None:
        caption = table.select_one("caption")
        for each in table.select("caption"):
            self.children(each, "paragraph")
        rows = [row for row in table.select("tr") if row.select_one("td, th")]
        cells = [[cell for cell in row.children if isinstance(cell, Element)] for row in rows]
        grid = (
            [Cell(_text(c), _number(c.attr("rowspan"), 1), _number(c.attr("colspan"), 1)) for c in row] for row in cells
        )
        title = one_line(_text(caption)) if caption else ""
        has_only_row_names = all([cell.tag for cell in row][:2] == ["th", "td"] for row in cells)
        placed = zip(unspanned(grid), map(self._lines, rows), strict=True)
        self._outline.table(placed, caption=title, header=title if has_only_row_names else None)

    def _lines(self, element: Element) -> Lines | None:
        if not self._numbered or not (first := element.source_line):
            return None
        return first, first + element.text.rstrip().count("\n")
