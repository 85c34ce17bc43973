import io
import struct
import zipfile

import openpyxl
import pytest
import xlwt
from helpers import read, saved, texts

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(state):
    book = openpyxl.Workbook()
    book.active["A1"], book.create_sheet("Pay")["A1"] = "Lantern", "Salary"
    book["Pay"].sheet_state = ["visible", "hidden", "veryHidden"][state]
    return saved(book)


def strict_xlsx(state):
    archive = zipfile.ZipFile(io.BytesIO(xlsx(state)))
    return zipped(
        {
            name: archive.read(name)
            .replace(b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml")
            .replace(b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument")
            for name in archive.namelist()
        }
    )


def xls(state):
    (book := xlwt.Workbook()).add_sheet("Parts").write(0, 0, "Lantern")
    (sheet := book.add_sheet("Pay")).write(0, 0, "Salary")
    sheet.visibility = state
    return saved(book)


def ods(state):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    sheets = "".join(
        f'<table:table table:name="{style}" table:style-name="{style}"><table:table-row><table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell></table:table-row></table:table>'
        for style, text in (("ta1", "Lantern"), ("ta2", "Salary"))
    )
    style = f'<style:style style:name="ta2" style:family="table"><style:table-properties table:display="{str(not state).lower()}"/></style:style>'
    content = f"<office:document-content {spaces}><office:automatic-styles>{style}</office:automatic-styles><office:body><office:spreadsheet>{sheets}</office:spreadsheet></office:body></office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def xlsb(state):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def relations(kind, *targets):
        each = "".join(f'<Relationship Id="{t}" Type="{RELATION}/{kind}" Target="{t}"/>' for t in targets)
        return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{each}</Relationships>'

    def sheet(text):
        return record(145) + record(0, bytes(25)) + record(6, bytes(8) + wide(text)) + record(146)

    listed = (record(156, struct.pack("<II", s, 1) + wide(f"{n}.bin") + wide(n)) for n, s in (("a", 0), ("b", state)))
    return zipped(
        {
            "_rels/.rels": relations("officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": relations("worksheet", "a.bin", "b.bin"),
            "xl/workbook.bin": record(131) + record(143) + b"".join(listed) + record(144) + record(132),
            "xl/a.bin": sheet("Lantern"),
            "xl/b.bin": sheet("Salary"),
        }
    )


@pytest.mark.parametrize("state", [0, 1, 2], ids=["visible", "hidden", "very hidden"])
@pytest.mark.parametrize("make", [xlsx, strict_xlsx, xls, ods, xlsb])
def test_a_hidden_sheet_is_left_out_and_reported(make, state):
    reading = read(f"book.{make.__name__.removeprefix('strict_')}", make(state))
    assert "Lantern" in texts(reading) and ("Salary" in texts(reading)) == (not state)
    assert reading.losses == ["has a hidden sheet, which was left out; unhide what should be read"] * bool(state)


def test_an_empty_hidden_sheet_is_no_problem():
    book = openpyxl.Workbook()
    book.active["A1"], book.create_sheet("Spare").sheet_state = "Lantern", "hidden"
    assert not read("a.xlsx", saved(book)).losses
