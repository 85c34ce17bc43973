"""Finds the pages of a PDF whose own text is missing or garbled, and reads their pictures."""

import re
from collections import defaultdict
from typing import Any

import pypdfium2

from openbook.readers import ocr
from openbook.readers.formats import has_ocr
from openbook.readers.pdf_page import Page, PageBlock, all_text

_STAMP = 150  # A scan may have this many characters of real text: a page number, a court's stamp, an app's name.
_SCAN_PIXELS = 2000
_GARBLED = re.compile("[\ufffd\ue000-\uf8ff\x00-\x08]")


def read_scans(pages: list[Page], document: Any) -> list[str]:
    """Returns what is lost all the same."""
    lost: dict[str, list[int]] = defaultdict(list)
    for page in pages:
        text = all_text(page.blocks)
        is_garbled = len(_GARBLED.findall(text)) > 0.3 * len(text) or not page.height
        if not is_garbled and not (len(text) < _STAMP and _is_picture(document[page.number - 1], has_text=bool(text))):
            continue
        if not has_ocr():
            what = "text that cannot be decoded" if is_garbled else "a picture in place of text"
            lost[f"has {what} on {{}}; {ocr.NEEDS_OCR}"].append(page.number)
            continue
        picture = document[page.number - 1]
        found = ocr.recognize(picture.render(scale=_SCAN_PIXELS / max(picture.get_size())).to_pil())
        if is_garbled or len("".join(found.paragraphs)) > len(text):
            page.blocks = [PageBlock("paragraph", paragraph, 0) for paragraph in found.paragraphs if paragraph]
        if not found.is_legible or (is_garbled and not page.blocks):
            lost["has text that is not legible on {}"].append(page.number)
    return [reason.replace("{}", _page_list(numbers), 1) for reason, numbers in lost.items()]


def _is_picture(page: Any, *, has_text: bool) -> bool:
    area, shapes = 0.0, 0
    for part in page.get_objects():
        shapes += part.type == pypdfium2.raw.FPDF_PAGEOBJ_PATH
        if part.type == pypdfium2.raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = part.get_bounds()
            area += (right - left) * (top - bottom)
    share = area / (page.get_width() * page.get_height())
    # Some printers turn each letter into a shape.
    return bool(share > 0.5 if has_text else share > 0.05 or shapes > 100)


def _page_list(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 20} more" if len(numbers) > 20 else ""
    return f"page{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:20]))}{more}"
