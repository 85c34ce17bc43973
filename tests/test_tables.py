import csv
import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlwt
from helpers import read, saved, texts, write
from hypothesis import given
from hypothesis import strategies as st

from openbook.readers.cell_formats import displayed

ROWS = [["Name", "City", "Price"], ["Zoë", "Málaga, Spain", "1,5"], ["Li; Wei", "Köln", "20"], ["Åsa", "", "3"]]
EXPECTED = [" | ".join(row) for row in ROWS]


def as_csv(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_separator_and_encoding_reads_the_same(separator, encoding):
    assert texts(read("a.csv", as_csv(ROWS, delimiter=separator).encode(encoding))) == EXPECTED


@pytest.mark.parametrize("padding", [[], ["", ""]])
def test_a_title_and_empty_rows_do_not_displace_the_header(padding):
    rows = [["Price list", *padding], padding, ROWS[0], padding, *ROWS[1:3], padding, ROWS[3]]
    reading = read("a.csv", as_csv(rows, delimiter=";"))
    assert texts(reading) == ["Price list", *EXPECTED]
    assert (reading.blocks[-1].header, reading.blocks[-1].lines) == ("Price list\nName | City | Price", (8, 8))


FIRST = "Part,Price,Stock\nBell,5,7\nLamp,9,2\n"


@pytest.mark.parametrize(
    ("text", "header"),
    [
        (f"{FIRST}\nShop,Town,Owner\nOne,Ghent,Ada", "Shop | Town | Owner"),
        (f"{FIRST}\nSales\nShop,2023,2024\nOne,5,6", "Sales\nShop | 2023 | 2024"),
        (f"{FIRST}\nHorn,,\nSeat,3,4", "Part | Price | Stock"),
        (f"{FIRST}\nHorn,none,none\nSeat,3,4", "Part | Price | Stock"),
        (",Price\napple,1\npear,2", " | Price"),
        (
            "Report,Sales,2024\n\na,b,c,d,e,f,g\n1,2,3,4,5,6,7\n1,2,3,4,5,6,7",
            "Report Sales 2024\na | b | c | d | e | f | g",
        ),
        ("Shop,2023,,2024,\n,Q1,Q2,Q1,Q2\nOne,1,2,3,4", "Shop | 2023 |  | 2024\n | Q1 | Q2 | Q1 | Q2"),
    ],
)
def test_the_last_row_has_the_right_header(text, header):
    assert read("a.csv", text).blocks[-1].header == header


def test_quotation_marks_that_are_text_join_no_rows():
    lines = ["id\ttext", '1\t"Hello she said', '2\ta 5" nail']
    assert texts(read("a.tsv", "\n".join(lines))) == [line.replace("\t", " | ") for line in lines]


def test_an_unclosed_quote_is_reported():
    assert "row 2" in read("a.csv", 'a,b\n1,"open\n2,3\n').losses[0]


CELLS = st.text('ab1 ,;\t"\n', max_size=5) | st.sampled_from(["", "12", "word"])


@given(st.lists(st.lists(CELLS, max_size=4), min_size=1, max_size=70))
def test_no_grid_loses_or_repeats_a_cell(rows):
    text = "sep=,\n" + as_csv(rows)
    read_back = "".join(texts(read("a.csv", text))).replace("|", "")
    assert "".join(read_back.split()) == "".join("".join(map("".join, rows)).split())


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.256, "0.0%", "25.6%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
        (-2.5, "0", "-3"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (7, "00000", "00007"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (-1200, "[$$-409]#,##0.00;[Red][$$-409]#,##0.00", "-$1,200.00"),
        (-5, '#,##0" CR";#,##0" DR"', "5 DR"),
        (5, 'General" kg"', "5 kg"),
        (0.256, "[>0]0.0%;0.0%", "25.6%"),
        (0, '"Yes";;"No"', "No"),
        (timedelta(hours=-1.5), "[h]:mm", "-1:30"),
        (1.5, "# ?/?", "1.5"),
        (True, "General", "TRUE"),
        (datetime(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(2024, 3, 1, 14, 5), "d mmm yyyy h:mm AM/PM", "1 Mar 2024 2:05 PM"),
        (date(2024, 3, 1), "dddd, dd/mm/yy", "Friday, 01/03/24"),
        (time(9, 5), "hh:mm", "09:05"),
        (timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
    ],
)
def test_a_value_is_written_as_the_sheet_shows_it(value, number_format, shown):
    assert displayed(value, number_format) == shown


@given(
    st.floats(allow_nan=False, allow_infinity=False) | st.datetimes(),
    st.text('0#?,.%;"\\[]$-_*()Eymdhs/ ', max_size=12),
)
def test_no_format_makes_a_value_fail(value, number_format):
    assert isinstance(displayed(value, number_format), str)


def test_every_sheet_is_read_with_its_row_numbers():
    book = openpyxl.Workbook()
    sheet, other = book.active, book.create_sheet("Old")
    sheet.title, other["A1"] = "Rates", "Kept too"
    for cell, value in {"B2": "Rates 2024", "B4": "Zone", "C4": "Rate", "B7": "EU", "C7": 0.21}.items():
        sheet[cell] = value
    sheet["C7"].number_format = "0%"
    *_, rate, last = read("a.xlsx", saved(book)).blocks
    assert (rate.text, rate.header, rate.part, rate.lines) == (
        "EU | 21%",
        "Rates 2024\nZone | Rate",
        "sheet Rates",
        (7, 7),
    )
    assert last.text == "Kept too"


def test_formulas_without_results_are_reported():
    book = openpyxl.Workbook()
    book.active.append(["Total", "=1+1"])
    assert "formulas" in read("a.xlsx", saved(book)).losses[0]


def test_xls_is_read_like_xlsx():
    sheet = (book := xlwt.Workbook()).add_sheet("Rates")
    sheet.write(2, 0, date(2024, 3, 1), xlwt.easyxf(num_format_str="d mmm yyyy"))
    sheet.write(2, 1, 0.21, xlwt.easyxf(num_format_str="0%"))
    [row] = read("a.xls", saved(book)).blocks
    assert (row.text, row.part, row.lines) == ("1 Mar 2024 | 21%", "sheet Rates", (3, 3))


def test_an_answer_from_a_long_table_names_its_columns_and_row(book, docs):
    rows = [["Part", "Price"], *([f"bolt M{n}", f"{n + 100} euros"] for n in range(300))]
    book.add(write(docs, {"parts.csv": as_csv(rows)}), embed=False)
    assert all(passage.text.startswith("Part | Price\n") for passage in book.passages("parts.csv"))
    answer = book.ask("What is the price of bolt M250?")
    assert (answer.citations[0].quote, answer.citations[0].place) == ("bolt M250 | 350 euros", "row 252")
    assert "Part | Price" in answer.text
