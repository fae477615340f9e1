import io
from dataclasses import replace

import pypdfium2 as pdfium
import pypdfium2.raw as raw
import pytest
from papers import FILLING, pdf

from moce.documents.legibility import flaws, unread
from moce.documents.open import open_file, open_picture
from moce.documents.transforms import cropped

STYLES = [("Helvetica", 10), ("Times-Roman", 15), ("Courier-Bold", 12)]


def marked(mark, text="1,540.80", font="Helvetica", size=12):
    """A page with one text at the origin. `mark` is given the canvas and its width, in ems."""

    def draw(canvas):
        canvas.translate(200, 400)
        canvas.scale(size, size)
        canvas.setFont(font, 1)
        canvas.setLineWidth(0.07)
        canvas.drawString(0, 0, text)
        mark(canvas, canvas.stringWidth(text))

    return pdf([draw])


def reasons(data):
    picture = open_picture(data)
    assert picture.lines
    return " ".join(flaws(picture, picture.lines))


def read_as(picture, *texts, score=0.99):
    """The picture as if OCR had found these texts in its first lines, and no others."""
    (part,) = picture.text
    pairs = zip(part.lines, texts, strict=False)
    lines = tuple(replace(line, text=text, score=score, flaw="") for line, text in pairs)
    return replace(picture, text=(part._replace(reader="ocr", lines=lines),))


def raised(canvas, width, text="2"):
    canvas.setFontSize(0.65)
    canvas.drawString(width, 0.35, text)


def white_box(canvas, left, width):
    canvas.setFillGray(1)
    canvas.rect(left, -0.3, width, 1.4, stroke=0, fill=1)
    canvas.setFillGray(0)


def ticked(canvas, _):
    canvas.rect(-1.4, -0.1, 0.9, 0.9)
    canvas.lines([(-1.2, 0.4, -1, 0.1), (-1, 0.1, -0.4, 1)])


@pytest.mark.parametrize(("font", "size"), STYLES)
@pytest.mark.parametrize(
    ("mark", "reason"),
    [
        (lambda c, w: c.line(0, 0.3, w, 0.3), "struck out"),
        (lambda c, w: c.line(-0.2, 0, w + 0.2, 0.7), "struck out"),
        (lambda c, w: white_box(c, w / 2, w), "partly covered"),
        (lambda c, w: c.drawString(0.1, 0, "7,213.95"), "same place"),
        (lambda c, w: c.line(-0.6, 0.3, -0.15, 0.3), "minus"),
        (lambda c, w: c.circle(-1, 0.35, 0.42), "check box"),
    ],
)
def test_a_mark_that_changes_what_a_line_says_is_a_flaw(mark, reason, font, size):
    assert reason in reasons(marked(mark, font=font, size=size))


def test_a_box_whose_state_is_known_is_no_flaw():
    assert open_picture(marked(ticked)).lines[0].text.startswith("☒")
    assert not reasons(marked(ticked))


@pytest.mark.parametrize(("font", "size"), STYLES)
@pytest.mark.parametrize(
    ("mark", "text"),
    [
        (lambda c, w: c.line(0, -0.1, w, -0.1), "Shipping 1,540.80"),
        (lambda c, w: c.rect(-5, -0.25, 20, 1.2), "1,540.80"),
        (lambda c, w: c.circle(-1, 0.35, 0.2, fill=1), "An item"),
        (lambda c, w: raised(c, w, "st"), "May 21"),
        (lambda c, w: None, "-12 \N{EM DASH} 15"),
        (lambda c, w: None, "T O T A L"),
    ],
)
def test_underlines_rules_bullets_and_dashes_are_none(mark, text, font, size):
    assert reasons(marked(mark, text, font, size)) == ""


def test_an_annotation_strikes_out_too():
    with pdfium.PdfDocument(marked(lambda c, w: None)) as document:
        note = raw.FPDFPage_CreateAnnot(page := document[0], raw.FPDF_ANNOT_STRIKEOUT)
        raw.FPDFAnnot_SetRect(note, raw.FS_RECTF(200, 410, 247, 398))
        corners = raw.FS_QUADPOINTSF(200, 410, 247, 410, 200, 398, 247, 398)
        raw.FPDFAnnot_AppendAttachmentPoints(note, corners)
        raw.FPDFPage_CloseAnnot(note)
        page.close()
        document.save(file := io.BytesIO())
    assert reasons(file.getvalue()) == '"1,540.80" seems to be struck out'


def test_covered_text_gives_way_to_what_is_printed_over_it():
    def corrected(canvas, width):
        white_box(canvas, -0.2, width + 1)
        canvas.drawString(0, 0, "1,450.80")

    picture = open_picture(marked(corrected))
    assert [line.text for line in picture.lines] == ["1,450.80"]
    assert flaws(picture, picture.lines) == []


def test_a_flaw_in_the_text_layer_survives_cropping():
    picture = open_picture(marked(lambda c, w: None, "Tome\N{ACUTE ACCENT}"))
    crop = cropped(picture, (300, 700, 700, 900))
    assert "accent" in flaws(crop, crop.lines)[0]


@pytest.mark.parametrize(
    ("printed", "read", "reason"),
    [
        ("-4.5", "4.5", "minus"),
        ("Change -4.5", "Change 4.5", "minus"),
        ("Moscow", "Mo", "does not account"),
        ("[x] Yes [ ] No", "[x] Yes [ ] No", "check box"),
    ],
)
def test_ocr_is_held_to_the_ink(printed, read, reason):
    picture = read_as(open_picture(pdf([printed])), read)
    (flaw,) = flaws(picture, picture.lines)
    assert flaw.startswith(f'"{read}"')
    assert reason in flaw


def test_a_page_is_unread_where_its_lines_do_not_cover_or_fit_its_ink():
    rows = ["Delivery note", "Carrier Moorland", "Parcels 6"]
    picture = open_picture(pdf([*rows, lambda canvas: canvas.rect(40, 500, 300, 130)]))
    assert unread(picture) == unread(read_as(picture, *rows)) == []
    assert "print or writing" in unread(read_as(picture, *rows[:2]))[0]
    assert unread(read_as(picture, "De", "Ca", rows[2])) == [
        "2 of 3 lines do not match their print"
    ]
    assert "3 of 3" in unread(read_as(picture, *rows, score=0.7))[0]
    assert "images" in unread(replace(picture, unread=True))[0]
    assert unread(replace(picture, text=()))


@pytest.mark.parametrize("behind", [False, True])
def test_a_scanners_hidden_text_serves_the_search_and_is_no_evidence(behind):
    scan = open_picture(pdf(FILLING)).image.resize((600, 800))

    def hidden(canvas):
        for number, text in enumerate(FILLING):
            canvas.drawString(50, 600 - 18 * number, text, mode=0 if behind else 3)

    file = open_file(pdf([hidden, scan]))
    assert FILLING[0] in file.texts()[0]
    assert file.picture(0).text == ()
