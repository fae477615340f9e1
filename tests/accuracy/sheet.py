"""Pages and charts to draw on. Fonts come with the libraries, so every machine has the same."""

from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import matplotlib
import pypdfium2
from matplotlib.figure import Figure
from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import simpleSplit
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
BUILT_IN = {
    "Helvetica": "Helvetica-Bold",
    "Times-Roman": "Times-Bold",
    "Courier": "Courier-Bold",
}
EMBEDDED = {
    "DejaVuSans": "DejaVuSans-Bold",
    "DejaVuSansMono": "DejaVuSansMono-Bold",
    "DejaVuSerif": "DejaVuSerif-Bold",
    "STIXGeneral": "STIXGeneralBol",
}
BOLD = BUILT_IN | EMBEDDED
for name in (*EMBEDDED, *EMBEDDED.values()):
    registerFont(TTFont(name, FONTS / f"{name}.ttf"))

STYLES = {
    "plain": [],
    "rules": [("LINEBELOW", (0, row), (-1, row), 0.7, "black") for row in (0, -1)],
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "gray"), ("BACKGROUND", (0, 0), (-1, 0), "#e4e4e4")],
    "stripes": [
        ("BACKGROUND", (0, 0), (-1, 0), "#c9dbea"),
        ("ROWBACKGROUNDS", (0, 1), (-1, -1), ["white", "#f0f4f8"]),
    ],
}


class Sheet:
    """Writes down a page, in points from its lower left corner."""

    def __init__(self, canvas, font, size, page, margin):
        self.canvas, self.font, self.size = canvas, font, size
        self.left, self.right = margin, page[0] - margin
        self.y = self.top = page[1] - margin

    def skip(self, points=12):
        self.y -= points

    def turn(self):
        self.canvas.showPage()
        self.y = self.top

    def put(self, text, x, size=None, bold=False, anchor=0):
        """Writes on the current line. `anchor` is the share of the text that lies left of `x`."""
        font, size = BOLD[self.font] if bold else self.font, size or self.size
        width = self.canvas.stringWidth(text, font, size)
        self.canvas.setFont(font, size)
        self.canvas.drawString(x - anchor * width, self.y, text)
        return width

    def line(self, text, right="", size=None, bold=False, centred=False):
        self.skip(1.5 * (size or self.size))
        x = (self.left + self.right) / 2 if centred else self.left
        self.put(text, x, size, bold, anchor=0.5 * centred)
        if right:
            self.put(right, self.right, size, bold, anchor=1)

    def paragraph(self, text):
        self.skip(8)
        for line in simpleSplit(text, self.font, self.size, self.right - self.left):
            self.line(line)

    def rule(self, dash=()):
        self.skip(8)
        self.canvas.setDash(list(dash))
        self.canvas.line(self.left, self.y, self.right, self.y)
        self.canvas.setDash([])

    def table(self, rows, widths, aligns, style="plain", bold=(0,), extra=()):
        """Sets a table against the right margin. `aligns` has an `l` or an `r` for each column."""
        commands = [
            ("FONT", (0, 0), (-1, -1), self.font, self.size),
            *(("FONT", (0, i), (-1, i), BOLD[self.font], self.size) for i in bold),
            *(("ALIGN", (i, 0), (i, -1), "RIGHT") for i, a in enumerate(aligns) if a == "r"),
            *STYLES[style],
            *extra,
        ]
        table = Table([[str(cell) for cell in row] for row in rows], widths, style=commands)
        width, height = table.wrapOn(self.canvas, self.right - self.left, self.y)
        self.skip(height + 12)
        table.drawOn(self.canvas, self.right - width, self.y)

    def check_box(self, label, x, checked, cross=True):
        draw, y = self.canvas, self.y - 1
        draw.rect(x, y, 10, 10)
        if checked and cross:
            draw.lines([(x + 1, y + 1, x + 9, y + 9), (x + 1, y + 9, x + 9, y + 1)])
        elif checked:
            draw.lines([(x + 2, y + 5, x + 4, y + 2), (x + 4, y + 2, x + 9, y + 9)])
        self.put(label, x + 16)

    def struck(self, text, x):
        y = self.y + 0.3 * self.size
        self.canvas.line(x - 2, y, x + self.put(text, x) + 2, y)

    def covered(self, text, x):
        """Leaves the text in the text layer, under a white box."""
        width = self.put(text, x)
        self.canvas.setFillColor("white")
        self.canvas.rect(x - 2, self.y - 4, width + 4, self.size + 4, stroke=0, fill=1)
        self.canvas.setFillColor("black")


@contextmanager
def sheet(path, font, size=10, page=A4, margin=50):
    """A sheet that is saved as a PDF with a text layer, or as a PNG, by the path's suffix."""
    pdf = BytesIO()
    canvas = Canvas(pdf, pagesize=page, invariant=True)
    canvas.setLineWidth(0.8)
    yield Sheet(canvas, font, size, page, margin)
    canvas.save()
    if path.suffix == ".pdf":
        path.write_bytes(pdf.getvalue())
    else:
        picture = pypdfium2.PdfDocument(pdf.getvalue())[0].render(scale=2).to_pil()
        picture.convert("L").save(path, optimize=True)


@contextmanager
def chart(path, title, font="DejaVu Sans", size=11):
    """Axes that are saved as a PNG."""
    png = BytesIO()
    with matplotlib.rc_context({"font.family": font, "font.size": size}):
        figure = Figure(figsize=(7.6, 4.8), dpi=100, layout="constrained")
        axes = figure.subplots()
        axes.set_title(title, fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        figure.savefig(png, format="png")
    Image.open(png).convert("RGB").save(path, optimize=True)


def decimal_comma(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


def bracketed(amount, digits=0):
    """An amount as accounts print it, with brackets for minus."""
    text = f"{abs(amount):,.{digits}f}"
    return f"({text})" if amount < 0 else text
