import io

import pypdfium2
import pytest
from helpers import find, lacking, read, texts, write
from pdfs import drawn
from reportlab.lib.utils import ImageReader

import openbook
from openbook.errors import NotADocumentError
from openbook.readers import FormatReader, formats

LINES = ["The lighthouse keeper lives on the island", "and trims the lamp every evening."]


@pytest.fixture(autouse=True)
def ocr_extra():
    if not formats.has_ocr():
        lacking("the ocr extra is not installed")


def picture(lines=LINES):
    return pypdfium2.PdfDocument(drawn(lines))[0].render(scale=2).to_pil().crop((100, 200, 700, 400))


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_a_picture_is_read_any_way_up(degrees):
    assert " ".join(texts(read("a.png", png(picture().rotate(degrees, expand=True))))) == " ".join(LINES)


def test_a_picture_without_text_is_skipped():
    with pytest.raises(NotADocumentError):
        read("a.png", png(picture([])))


def test_a_scanned_page_is_reported_without_the_extra_and_read_once_it_is_there(models, docs, tmp_path, monkeypatch):
    class InThisProcess(FormatReader):
        pass

    def scan(canvas):
        canvas.drawImage(ImageReader(picture()), 20, 400, 540, 180)

    write(docs, {"mixed.pdf": drawn(["A page of ordinary text."], scan)})
    with openbook.open(tmp_path / "index", reader=InThisProcess()) as book:
        with monkeypatch.context() as patch:
            patch.setattr(formats, "find_spec", lambda _: None)
            [problem] = book.add(docs).problems
            assert "page 2" in problem.reason and 'pip install "openbook[ocr]' in problem.reason
            assert find(book, "ordinary") and not find(book, "lighthouse")
        assert not book.sync().problems
        assert find(book, "lighthouse")[0].page == 2
