import pytest
from pdfs import drawn, flowed, paragraph
from reportlab.platypus import PageBreak, Table

from openbook.errors import ReadError
from openbook.readers import FormatReader

GRID = [("GRID", (0, 0), (-1, -1), 0.5, "grey"), ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")]
FILLER = "This sentence is here so that the page has a body of ordinary text. " * 4


def read(data):
    return FormatReader().read("a.pdf", data)


def text_of(data):
    return " ".join(block.text for block in read(data).blocks)


def test_blocks_know_their_page_and_heading():
    parts = [paragraph("Storage", "Heading1"), paragraph(FILLER), PageBreak(), paragraph(f"Keep it dry. {FILLER}")]
    last = read(flowed(parts)).blocks[-1]
    assert (last.text[:12], last.page, last.part, last.headings) == ("Keep it dry.", 2, "page 2", ("Storage",))


def test_bookmarks_give_the_heading_path():
    def page(title, level):
        def draw(canvas):
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, level)
            canvas.drawString(72, 600, f"What there is to say about {title.lower()}.")

        return draw

    blocks = read(drawn(page("Motors", 0), page("Cables", 1))).blocks
    assert [block.headings[:2] for block in blocks] == [("Motors",), ("Motors", "Cables")]


def test_running_headers_and_page_numbers_are_left_out():
    def decorate(canvas, document):
        canvas.setFont("Helvetica", 9)
        canvas.drawString(72, 810, "Acme internal manual")
        canvas.drawString(280, 30, f"Page {document.page} of 4")

    text = text_of(flowed([part for _ in range(4) for part in (paragraph(FILLER), PageBreak())], decorate))
    assert "of 4" not in text
    assert text.count("Acme internal manual") == 1


def test_content_in_the_margins_is_kept_though_it_is_regular():
    def page(number, total):
        def draw(canvas):
            for height, line in (
                (800, f"Cover applies to zone {number}"),
                (600, FILLER[:67]),
                (40, f"Total: {total}.00"),
            ):
                canvas.drawString(72, height, line)

        return draw

    text = text_of(drawn(*(page(number, total) for number, total in enumerate([500, 200, 500, 500], 1))))
    assert (text.count("Cover applies"), text.count("Total: 500.00")) == (4, 3)


def test_a_sentence_and_a_word_are_joined_across_breaks():
    first = [FILLER[:67], "The committee met to discuss the inter-", "national agreement and decided that the"]
    blocks = read(drawn(first, ["budget would stay as it was. Nothing else was said at that meeting."])).blocks
    assert blocks[0].text.endswith("international agreement and decided that the budget would stay as it was.")
    assert (blocks[1].text, blocks[1].page) == ("Nothing else was said at that meeting.", 2)


def test_a_compound_keeps_its_hyphen_across_lines():
    assert (
        text_of(
            drawn([FILLER[:67], "A self-locking nut is used here, because only a self-", "locking nut holds."])
        ).count("self-locking")
        == 2
    )


def test_marks_that_mean_something_in_markdown_are_kept():
    line = r"Compute 2*x + y_1 * z_2, save it in C:\temp\*.csv, and note <u> or [a](b) or `c` or #1."
    assert text_of(drawn([line])) == line


def test_two_columns_are_read_one_after_the_other():
    def columns(canvas):
        for left, side in ((60, "left"), (320, "right")):
            for number in range(25):
                canvas.drawString(left, 740 - 14 * number, f"the {side} column has its line number {number} here")

    text = text_of(drawn(columns))
    assert text.index("left column has its line number 24") < text.index("right column has its line number 0")


def test_a_table_keeps_its_header_on_the_next_page():
    rows = [["Part", "Price", "Stock"], *([f"bolt {n}", f"{n}.50", f"{n * 3}"] for n in range(60))]
    blocks = read(flowed([Table(rows, style=GRID)])).blocks
    assert [block.text for block in blocks] == [" | ".join(row) for row in rows]
    last = blocks[-1]
    assert (last.text, last.page, last.header) == ("bolt 59 | 59.50 | 177", 2, "Part | Price | Stock")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_page_is_read_in_order(degrees):
    def turned(canvas):
        canvas.translate(300, 400)
        canvas.rotate(degrees)
        for number, line in enumerate(["The first line comes first.", "Then comes the second.", "The third is last."]):
            canvas.drawString(-100, -40 * number, line)

    assert text_of(drawn(turned)) == "The first line comes first. Then comes the second. The third is last."


def test_more_than_a_thousand_pages_are_read():
    blocks = read(drawn(*([f"This is leaf {n} of the book."] for n in range(1, 1021)))).blocks
    assert (blocks[-1].text, blocks[-1].page) == ("This is leaf 1020 of the book.", 1020)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (drawn(["Secret"], encrypt="sesame"), "password-protected"),
        (drawn(["Whole"])[:400], "cut short"),
        (b"\x01\x02\x03\0\x04", "not a PDF"),
    ],
    ids=["locked", "half-copied", "misnamed"],
)
def test_an_unreadable_pdf_gets_its_true_reason(data, reason):
    with pytest.raises(ReadError, match=reason):
        read(data)
