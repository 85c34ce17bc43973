"""Reads HTML: the page's content, without its menus, scripts and footers."""

import re

import turbohtml
from turbohtml import Element, Node, Text

from openbook.readers.outline import Outline, Reading, one_line
from openbook.records import Kind, Lines

# Only what the page itself marks as clutter goes. Guessing at the main content would lose text in silence.
_CLUTTER = (
    "script, style, template, svg, nav, button, select, dialog, [aria-hidden=true], .headerlink, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], [role=menu], body > footer, "
    ".navheader, .navfooter, .mw-editsection"
)
_INLINE = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd label mark nobr q rp rt ruby s samp "  # noqa: SIM905
    "small span strike strong sub sup time tt u var wbr math".split()
)
_BLOCKS = "p, div, pre, table, ul, ol, h1, h2, h3, h4, h5, h6"
_HEADING = re.compile(r"h[1-6]")
_TERM_LEVEL = 10


def read_html(data: bytes) -> Reading:
    page = turbohtml.parse(data, detect_encoding=True)
    title = page.select_one("head > title")
    outline = Outline()
    add_html(page, outline)
    own_title = outline.finish().title
    return outline.finish(own_title or (title.text if title else ""))


def add_html(page: Node, outline: Outline, *, numbered: bool = True) -> None:
    """`numbered` is false where the page's lines are not those of the user's file."""
    page.remove(_CLUTTER)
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
    return inner if node.tag in _INLINE else f" {inner} "


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 7 else default


class _Walker:
    def __init__(self, outline: Outline, numbered: bool) -> None:
        self._outline, self._numbered = outline, numbered
        self._marker = ""
        self._depth = 0

    def children(self, parent: Element, kind: Kind) -> None:
        run: list[Node] = []
        line = parent.source_line or 1
        for child in parent.children:
            if isinstance(child, Element) and (child.tag not in _INLINE or child.select_one(_BLOCKS)):
                self._add_run(run, kind, line)
                self._element(child, kind)
                run, line = [], (self._lines(child) or (1, 1))[1]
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
            self._outline.add("code", element.text.lstrip("\n"), self._lines(element))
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
        if caption:
            self.children(caption, "paragraph")
        rows = []
        from_above: dict[int, tuple[str, int]] = {}  # By column: a cell that spans rows, and how many are left.
        for row in table.select("tr"):
            cells: list[str] = []
            own = [cell for cell in row.children if isinstance(cell, Element)][::-1]
            while own or len(cells) in from_above:
                if len(cells) in from_above:
                    (text, left), width = from_above.pop(len(cells)), 1
                else:
                    cell = own.pop()
                    text, left, width = _text(cell), _number(cell.attr("rowspan"), 1), _number(cell.attr("colspan"), 1)
                if left > 1:
                    from_above[len(cells)] = text, left - 1
                cells += [text, *[""] * (min(width, 50) - 1)]
            rows.append((cells, self._lines(row)))
        self._outline.table(rows, caption=_text(caption) if caption else "")

    def _lines(self, element: Element) -> Lines | None:
        if not self._numbered or not (first := element.source_line):
            return None
        return first, first + element.text.rstrip().count("\n")
