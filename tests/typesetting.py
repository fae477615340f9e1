"""PDFs that print their text in the odd ways that real programs do."""

import re
import zlib
from pathlib import Path

import matplotlib
from papers import pdf
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from moce.documents.open import open_file

STYLES = [("Helvetica", 9), ("Times-Roman", 14), ("Courier-Bold", 11)]


def embedded(name):
    """Registers one of the fonts that matplotlib ships."""
    if name not in pdfmetrics.getRegisteredFontNames():
        path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
        pdfmetrics.registerFont(TTFont(name, path))
    return name


def in_ems(draw, font="Helvetica", size=12, **options):
    """A page on which `draw` has a canvas whose unit is the size of its font."""

    def scaled(canvas):
        canvas.translate(80, 600)
        canvas.scale(size, size)
        canvas.setFont(font, 1)
        canvas.setLineWidth(0.07)
        draw(canvas)

    return pdf([scaled], **options)


def read(data):
    """The first page, once it is seen to agree with its picture."""
    file = open_file(data)
    page, picture = file.page(0), file.picture(0)
    assert (page.lines, page.size) == (picture.lines, picture.image.size)
    return page


def texts(data):
    """The lines, none of which may be in doubt."""
    lines = read(data).lines
    assert not [line for line in lines if line.flaw]
    return [line.text for line in lines]


def remapped(data, letter, code):
    """The file, with `letter` named as `code`. It must not be compressed."""
    old = f"<{ord(letter):04X}>".encode()
    changed, count = re.subn(rb"(<\w\w> )" + old, rb"\1" + f"<{code:04X}>".encode(), data)
    assert count
    return changed


def stream(content, entries=""):
    packed = zlib.compress(content if isinstance(content, bytes) else content.encode())
    head = f"<<{entries}/Filter/FlateDecode/Length {len(packed)}>>stream\n"
    return head.encode() + packed + b"\nendstream"


def handwritten(content, *others, page="", resources="", catalog=""):
    """A page that inherits its A4 size, with the font /F. `others` are objects 6, 7 and so on."""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1/MediaBox[0 0 595 842]>>",
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R"
        f"/Resources<</Font<</F 5 0 R>>{resources}>>{page}>>",
        stream(content),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        *others,
    ]
    data, table = b"%PDF-1.7\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (
            number,
            body if isinstance(body, bytes) else body.encode(),
        )
    size = len(objects) + 1
    end = (
        f"xref\n0 {size}\n{table}trailer<</Root 1 0 R/Size {size}>>\nstartxref\n{len(data)}\n%%EOF"
    )
    return data + end.encode()
