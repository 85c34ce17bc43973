"""Makes the PDFs that tests read."""

import io

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate

STYLES = getSampleStyleSheet()


def paragraph(text, style="BodyText"):
    return Paragraph(text, STYLES[style])


def flowed(parts, on_page=lambda canvas, document: None, **options):
    file = io.BytesIO()
    SimpleDocTemplate(file, **options).build(parts, onFirstPage=on_page, onLaterPages=on_page)
    return file.getvalue()


def drawn(*pages, **options):
    """Each page is a function that draws on the canvas, or a list of lines."""
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for number, line in enumerate(page):
                canvas.drawString(72, 700 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()
