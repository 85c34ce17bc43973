import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openbook.errors import NotADocumentError, ReadError
from openbook.readers import FormatReader


def read(name, text, encoding="utf-8"):
    return FormatReader().read(name, text.encode(encoding))


def outline(reading):
    return [(block.kind, block.text, block.headings, block.lines) for block in reading.blocks]


def test_markdown_blocks_know_their_headings_and_lines():
    text = "# Guide\n\nIntro\nwraps.\n\n## Steps\n\n1. One\n2. Two\n\n```sh\n# no heading\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n"
    reading = read("a.md", text)
    steps = ("Guide", "Steps")
    assert outline(reading) == [
        ("heading", "Guide", ("Guide",), (1, 1)),
        ("paragraph", "Intro\nwraps.", ("Guide",), (3, 4)),
        ("heading", "Steps", steps, (6, 6)),
        ("list", "1. One", steps, (8, 8)),
        ("list", "2. Two", steps, (9, 9)),
        ("code", "```sh\n# no heading\n```", steps, (11, 13)),
        ("table", "| a | b |", steps, (15, 15)),
        ("table", "| 1 | 2 |", steps, (17, 17)),
    ]
    assert reading.title == "Guide"
    assert reading.blocks[-1].header == "| a | b |"


def test_front_matter_is_metadata_as_typed():
    reading = read("a.md", "---\ntitle: Terms\ncountry: no\nversion: 1.10\ntags: [a, b]\n---\nBody\n")
    assert reading.metadata == {"title": "Terms", "country": "no", "version": "1.10", "tags": ["a", "b"]}
    assert reading.title == "Terms"
    assert outline(reading)[-1] == ("paragraph", "Body", (), (7, 7))


def test_broken_front_matter_is_reported_and_still_read():
    reading = read("a.md", "---\ntitle: a: b: [\n---\nBody\n")
    assert "front matter" in reading.losses[0]
    assert "a: b" in reading.blocks[0].text


MARKDOWN_LINES = ["", "# h1", "## h2", "text", "- item", "  - deep", "1. first", "```", "    code", "> quote", "| a | b |",
                  "|---|---|", "---", "===", "[ref]: target", "<div>", "key: value", "#", "-"]  # fmt: skip


@given(st.lists(st.sampled_from(MARKDOWN_LINES), min_size=2, max_size=25), st.sampled_from(["a.md", "a.txt"]))
def test_no_word_is_lost_and_each_block_is_on_its_lines(lines, name):
    blocks = read(name, "\n".join(lines)).blocks
    assert re.findall(r"\w+", " ".join(block.text for block in blocks)) == re.findall(r"\w+", " ".join(lines))
    for block in blocks:
        assert block.text.split() == [] or block.text.split()[-1] in lines[block.lines[1] - 1]


RST = """\
=====
Tools
=====

.. module:: tools

.. _anchor:

Use :func:`~tools.cut` or ``snip``, as in :ref:`the guide <guide>`::

    cut("a")

.. function:: cut(text)

   Cuts *text*.

   .. versionadded:: 1.2

After the function.

Limits
------

====  =====
Name  Value
====  =====
size  10
====  =====

+------+-------+
| Key  | Use   |
+======+=======+
| a    | first |
|      | one   |
+------+-------+
"""


@pytest.mark.parametrize("name", ["a.rst", "a.rst.txt", "A.RST"])
def test_rst_reads_as_its_rendered_page_would(name):
    top, cut, limits = ("Tools",), ("Tools", "tools.cut"), ("Tools", "Limits")
    assert outline(read(name, RST)) == [
        ("heading", "Tools", top, (2, 2)),
        ("paragraph", "Use `tools.cut` or `snip`, as in the guide:", top, (9, 9)),
        ("code", 'cut("a")', top, (11, 11)),
        ("heading", "cut(text)", cut, (13, 13)),
        ("paragraph", "Cuts *text*.", cut, (15, 15)),
        ("paragraph", "New in version 1.2", cut, (17, 17)),
        ("paragraph", "After the function.", top, (19, 19)),
        ("heading", "Limits", limits, (21, 21)),
        ("table", "Name | Value", limits, (25, 25)),
        ("table", "size | 10", limits, (27, 27)),
        ("table", "Key | Use", limits, (31, 31)),
        ("table", "a | first one", limits, (33, 34)),
    ]


RST_LINES = ["", "", "word", "   word", "- word", "====", "----", "word::", ">>> word", ".. note:: word", "+---+---+",
             "| word  |", "=== ===", ".. function:: word", "``word``", ":role:`word`", "::"]  # fmt: skip


@given(st.lists(st.sampled_from(RST_LINES), min_size=2, max_size=25))
def test_rst_loses_no_word_however_it_is_arranged(lines):
    text = "\n".join(lines)
    assert " ".join(block.text for block in read("a.rst", text).blocks).count("word") == text.count("word")


HTML = """<title>Site</title><script>var x</script>
<nav>Menu</nav>
<h1>Prices</h1>
<p>Up to 10<sup>6</sup>
 <b>items</b>.<br>Ask us.</p>
<ol start=3><li>Pay</li><li><p>Wait</p></li></ol>
<pre>a
  b</pre>
<table><tr><th>Zone<th>Size<th>Cost
<tr><td rowspan=2>EU<td>S<td>5
<tr><td>L<td>9</table>
<footer>Privacy</footer>"""


def test_html_keeps_structure_and_drops_clutter():
    reading = read("a.html", HTML)
    assert [(block.kind, block.text, block.lines[0]) for block in reading.blocks] == [
        ("heading", "Prices", 3),
        ("paragraph", "Up to 10^6 items.\nAsk us.", 4),
        ("list", "3. Pay", 6),
        ("list", "4. Wait", 6),
        ("code", "a\n  b", 7),
        ("table", "Zone | Size | Cost", 9),
        ("table", "EU | S | 5", 10),
        ("table", "EU | L | 9", 11),
    ]
    assert reading.title == "Prices"


TAGS = ["div", "p", "span", "ul", "li", "table", "tr", "td", "dl", "dt", "h2", "pre", "a", "caption", "blockquote"]


@given(st.lists(st.sampled_from([*(f"<{t}>" for t in TAGS), *(f"</{t}>" for t in TAGS), *[" word "] * 10]), min_size=1))
def test_html_loses_no_word_however_it_is_nested(parts):
    assert " ".join(block.text for block in read("a.html", "".join(parts)).blocks).count("word") == parts.count(
        " word "
    )


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.rst"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_saved_another_way_reads_the_same(name, encoding, newline):
    text = "Café\n====\n\nThe fee is 15 € for a crème brûlée,\n“served” à la carte.\n"
    assert outline(read(name, text.replace("\n", newline), encoding)) == outline(read(name, text))


def test_colour_codes_hard_spaces_and_a_stray_nul_change_no_word():
    assert outline(read("a.md", "\x1b[32m#\xa0Title\x1b[0m\n\nText.\0\n")) == outline(
        read("a.md", "# Title\n\nText.\n")
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Tea £2.50 at 20 °C", "cp1252"), ("Łukasz mieszkał w Łodzi", "cp1250"), ("Иван живёт в Москве", "cp1251")],
)
def test_an_old_encoding_is_recognised(text, encoding):
    assert read("a.txt", text, encoding).blocks[0].text == text


def test_a_charset_in_an_example_does_not_change_the_decoding():
    assert read("a.md", '`<meta charset="koi8-r">`\n\nCafé').blocks[-1].text == "Café"


def test_binary_data_is_a_problem_only_where_text_was_promised():
    with pytest.raises(NotADocumentError):
        FormatReader().read("program", b"\x7fELF\0\0\1")
    with pytest.raises(ReadError, match="binary") as raised:
        FormatReader().read("notes.txt", b"\x7fELF\0\0\1")
    assert not isinstance(raised.value, NotADocumentError)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.html", "<p>Now <del>$50</del> $30", ["Now ~~$50~~ $30"]),
        (
            "a.html",
            "<h3><button>Why?</button></h3><div aria-hidden=true>Because we can.</div>",
            ["Why?", "Because we can."],
        ),
        ("a.xhtml", '<head><script src="a.js"/></head><p>Text.</p>', ["Text."]),
        ("a.html", "<font>" * 600 + "Text.", ["Text."]),
        ("a.rst", "Version |v| is out.\n\n.. |v| replace:: 4.2", ["Version 4.2 is out."]),
        (
            "a.rst",
            ".. list-table::\n   :header-rows: 1\n\n   * - a\n     - b\n   * - 1\n     - 2\n       3",
            ["a | b", "1 | 2 3"],
        ),
        ("a.rst", '.. csv-table::\n   :header: "a", "b"\n\n   "1, 2", 3', ["a | b", "1, 2 | 3"]),
        ("a.rst", "== ==\nOp Is\n== ==\n+  -\n== ==", ["Op | Is", "+ | -"]),
    ],
    ids=lambda value: str(value)[:25],
)
def test_markup_keeps_its_meaning(name, text, expected):
    assert [block.text for block in read(name, text).blocks] == expected


def test_html_lines_count_what_is_left_out():
    text = "<pre>\ntwo\nthree\n</pre>\n<div\n id=a>six\n<script>\n\n</script><!--\n-->ten</div>"
    assert [block.lines for block in read("a.html", text).blocks] == [(2, 3), (6, 6), (10, 10)]
