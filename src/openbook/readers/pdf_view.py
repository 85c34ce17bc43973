"""A PDF as it looks: its plain text, and pictures of its pages with a quote marked."""

import pickle
import re
import struct
import subprocess
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.errors import NotFoundError, ReadError
from openbook.readers import limits
from openbook.settings import python_command, python_environment

_pdfium = threading.Lock()  # It is not thread-safe.
_WIDTH, _TALLEST = 1200, 3000  # pixels
_MARKER = np.array([1, 0.92, 0.45])  # Multiplied in, so that the letters stay black.
_SECONDS = 20
_ANCHOR = 16  # letters


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    import pypdfium2

    with _pdfium:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            raise ReadError(f"The document cannot be shown as a PDF ({error}).") from error


def plain_text(data: bytes) -> str:
    with _opened(data) as document:
        return "\n".join(page.get_textpage().get_text_range() for page in document)


def page_picture(data: bytes, number: int, quote: str) -> bytes:
    """As a PNG file. Pages count from 1. Another process draws it, so that a crash or a hang costs only the picture."""
    program = "from openbook.readers.pdf_view import serve; serve()"
    with suppress(subprocess.SubprocessError):
        job = pickle.dumps((data, number, quote))
        done = subprocess.run(
            python_command(program),
            input=job,
            capture_output=True,
            check=True,
            timeout=_SECONDS,
            env=python_environment(),
        )
        return done.stdout
    raise NotFoundError(f"Page {number} cannot be shown as a picture.")


def serve() -> None:
    limits.enforce()
    sys.stdout.buffer.write(_drawn(*pickle.load(sys.stdin.buffer)))


def _drawn(data: bytes, number: int, quote: str) -> bytes:
    with _opened(data) as document:
        page = document[number - 1]
        bitmap = page.render(scale=min(_WIDTH / page.get_width(), _TALLEST / page.get_height()), rev_byteorder=True)
        pixels, place = np.array(bitmap.to_numpy()[:, :, :3]), bitmap.get_posconv(page)
        marked = np.zeros(pixels.shape[:2], bool)
        for left, bottom, right, top in _boxes(page.get_textpage(), quote):
            (x, other_x), (y, other_y) = map(
                sorted, zip(place.to_bitmap(left, top), place.to_bitmap(right, bottom), strict=True)
            )
            marked[max(y - 4, 0) : other_y + 4, max(x - 4, 0) : other_x + 4] = True
    pixels[marked] = pixels[marked] * _MARKER
    return _png(pixels)


def _boxes(text: Any, quote: str) -> Iterator[tuple[float, float, float, float]]:
    """Letters alone are compared, since the reader has changed spacing, hyphens and the layout of tables."""
    import pypdfium2.raw

    codes = (pypdfium2.raw.FPDFText_GetUnicode(text, at) for at in range(text.count_chars()))
    letters = [(at, letter) for at, code in enumerate(codes) if code < 0x110000 for letter in _letters(chr(code))]
    page, wanted = "".join(letter for _, letter in letters), _letters(quote)
    pieces = [wanted] if wanted in page else [wanted[at:][:_ANCHOR] for at in range(0, len(wanted), _ANCHOR // 2)]
    after = 0
    for piece in pieces:
        if (len(piece) > _ANCHOR // 2 or len(pieces) == 1) and piece and (start := page.find(piece, after)) >= 0:
            after, first, last = start, letters[start][0], letters[start + len(piece) - 1][0]
            yield from map(text.get_rect, range(text.count_rects(first, last - first + 1)))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """Eight lines, where an imaging library would be 20 MB."""
    height, width, _ = pixels.shape
    rows = np.insert(pixels.reshape(height, -1), 0, 0, axis=1).tobytes()
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows, 3),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
