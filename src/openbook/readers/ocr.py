"""Reads text from pictures, with the `ocr` extra."""

import io
import os
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from openbook.errors import NotADocumentError, ReadError
from openbook.readers import limits
from openbook.readers.formats import has_ocr
from openbook.readers.outline import Outline, Reading, join_lines
from openbook.settings import install_command

NEEDS_OCR = f"to read it, run: {install_command('ocr')}"
_SURE = 0.9
_LEGIBLE = 0.5


class _Line(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float
    text: str


class Recognized(NamedTuple):
    paragraphs: list[str]
    is_legible: bool


def read_image(data: bytes) -> Reading:
    if not has_ocr():
        raise ReadError(f"is a picture; {NEEDS_OCR}")
    from PIL import Image, ImageOps, ImageSequence

    Image.MAX_IMAGE_PIXELS = limits.MOST_PIXELS // 2  # It refuses at twice this.
    outline = Outline()
    try:
        image = Image.open(io.BytesIO(data))
        frames = ImageSequence.Iterator(image) if image.format == "TIFF" else iter([image])
        for number, frame in enumerate(frames, 1):
            if image.format == "TIFF":
                outline.page, outline.part = number, f"page {number}"
            upright = ImageOps.exif_transpose(frame).convert("RGBA")
            found = recognize(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright))
            for paragraph in found.paragraphs:
                outline.add("paragraph", paragraph)
            if not found.is_legible:
                outline.reading.losses.append(
                    f"has text that is not legible {f'on {outline.part}' if outline.part else 'in places'}"
                )
    except Image.DecompressionBombError:
        raise ReadError(f"has more than {limits.MOST_PIXELS:,} pixels") from None
    except OSError:
        raise ReadError("is cut short, or is not a picture") from None
    if not outline.reading.blocks and not outline.reading.losses:
        raise NotADocumentError("a picture without text")
    return outline.reading


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0})


def recognize(image: Any) -> Recognized:
    """A page may have been scanned any way up, so it is turned until it reads well."""
    best: tuple[float, list[_Line], bool] = (-1, [], True)
    for degrees in (0, 90, 270, 180):
        limits.allow(limits.SECONDS_A_SCANNED_PAGE)
        result = _engine()(image.convert("RGB").rotate(degrees, expand=True))
        if not result.txts:
            break
        found = [
            (_Line(box[:, 0].min(), box[:, 0].max(), box[:, 1].min(), box[:, 1].max(), text), score)
            for box, text, score in zip(result.boxes, result.txts, result.scores, strict=True)
        ]
        widths = [max(line.right - line.left, line.bottom - line.top) for line, _ in found]
        lying = (
            width * score for width, (line, score) in zip(widths, found, strict=True) if line.right - line.left == width
        )
        quality = sum(lying) / sum(widths)
        lost = sum(width for width, (_, score) in zip(widths, found, strict=True) if score < _LEGIBLE)
        if quality > best[0]:
            best = quality, [line for line, score in found if score >= _LEGIBLE], lost < 0.2 * sum(widths)
        if quality > _SURE:
            break
    return Recognized([join_lines(line.text for line in lines) for lines in _paragraphs(best[1])], best[2])


def _paragraphs(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Reading order by recursive XY-cut (Nagy and Seth, 1984): part the columns first, else cut at the widest gap."""
    if not lines:
        return
    height = sorted(line.bottom - line.top for line in lines)[len(lines) // 2]
    across = sorted(lines, key=lambda line: line.left)
    down = sorted(lines, key=lambda line: line.top)
    gap, at = _widest_gap([(line.left, line.right) for line in across])
    # The columns of a table are narrow, and must be read row by row.
    is_prose = all(sum(len(line.text) for line in side) > 22 * len(side) > 44 for side in (across[:at], across[at:]))
    if gap > 0 and is_prose:
        yield from (*_paragraphs(across[:at]), *_paragraphs(across[at:]))
        return
    gap, at = _widest_gap([(line.top, line.bottom) for line in down])
    if gap > 0.4 * height:
        yield from (*_paragraphs(down[:at]), *_paragraphs(down[at:]))
        return
    row, rows = 0, [0]
    for above, line in pairwise(down):
        rows.append(row := row + (line.top - above.top > height / 2))
    yield [line for _, line in sorted(zip(rows, down, strict=True))]


def _widest_gap(extents: list[tuple[float, float]]) -> tuple[float, int]:
    widest, reached = (0.0, 0), extents[0][1]
    for at, (start, end) in enumerate(extents[1:], 1):
        widest, reached = max(widest, (start - reached, at)), max(reached, end)
    return widest
