"""PDFs with a real text layer."""

import io

from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

FILLING = ["The teams went on with their work as they had planned to do it."] * 4


def pdf(*pages, **options):
    """A page is a list of rows. A row is a text, cells, a PIL image or a function of the canvas."""
    canvas = Canvas(file := io.BytesIO(), (600, 800), **options)
    for rows in pages:
        for number, row in enumerate(rows):
            if callable(row):
                row(canvas)
            elif isinstance(row, str | tuple):
                for column, text in enumerate([row] if isinstance(row, str) else row):
                    canvas.drawString(50 + 130 * column, 600 - 18 * number, text)
            else:
                canvas.drawImage(ImageReader(row), 0, 0, *row.size)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def heading(text):
    """As the first row of a page."""

    def draw(canvas):
        canvas.setFont("Helvetica-Bold", 16)
        canvas.drawString(50, 600, text)
        canvas.setFont("Helvetica", 12)

    return draw
