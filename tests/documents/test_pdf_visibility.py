import pytest
from papers import FILLING, pdf
from PIL import Image
from reportlab.lib.utils import ImageReader
from typesetting import STYLES, handwritten, in_ems, read, stream, texts

from moce.documents.open import open_file, open_picture
from moce.documents.pdf import worker
from moce.documents.pdf.view import View

SEEN = "BT/F 12 Tf 50 700 Td(Seen by all who look)Tj ET "
TEXT = "BT/F 12 Tf 50 600 Td(Total 9.00)Tj ET "
BOX = "40 590 200 30 re "
OFF = "/OCProperties<</OCGs[6 0 R]/D<</OFF[6 0 R]>>>>"
FORM = "/Subtype/Form/BBox[0 0 595 842]/Resources<</Font<</F 5 0 R>>>>"


def page_with(content, **options):
    return handwritten(
        SEEN + content,
        "<</Type/OCG/Name(a)>>",
        stream(TEXT, FORM),
        stream(TEXT, FORM + "/OC 6 0 R") if "/Off Do" in content else "null",
        stream(TEXT, FORM.replace("595 842", "40 40")),
        resources="/ExtGState<</Clear<</ca 0>>/Half<</ca .5>>/Multiply<</BM/Multiply>>>>"
        "/Properties<</L 6 0 R>>/XObject<</Form 7 0 R/Off 8 0 R/Small 9 0 R>>",
        catalog=OFF,
        **options,
    )


@pytest.mark.parametrize(
    "content",
    [
        f"1 g {TEXT}",
        f".98 g {TEXT}",
        f"3 Tr {TEXT}",
        f"/Clear gs {TEXT}",
        f"{BOX} f {TEXT}",
        f"{TEXT} {BOX} f",
        f"{TEXT} 1 g {BOX} f",
        f"{TEXT} 1 G 30 w 40 604 m 240 604 l S",
        f"{TEXT} q 200 0 0 30 40 590 cm BI/W 1/H 1/BPC 8/CS/G/F/AHx ID ff> EI Q",
        f"0 0 9 9 re W n {TEXT}",
        f"0 0 m 595 0 l 595 842 l W n {TEXT}",
        f"1 0 0 1 900 0 cm {TEXT}",
        f".01 0 0 .01 99 99 cm {TEXT}",
        f"/OC/L BDC {TEXT} EMC",
        "/Off Do",
        "/Small Do",
        "0 0 9 9 re W n /Form Do",
        f"/Form Do 1 g {BOX} f",
    ],
)
def test_text_that_cannot_be_seen_is_left_out(content):
    assert texts(page_with(content)) == ["Seen by all who look"]


@pytest.mark.parametrize(
    "content",
    [
        f"{BOX} f 1 g {TEXT}",
        f"{TEXT} /Half gs 1 1 0 rg {BOX} f",
        f"{TEXT} /Multiply gs 1 1 0 rg {BOX} f",
        f"1 g 1 Tr {TEXT}",
        f"{BOX} W n {TEXT}",
        "1 0 0 1 100 -300 cm 0 500 300 200 re W n /Form Do",
        f"q 200 0 0 30 40 590 cm BI/W 1/H 1/BPC 8/CS/G/F/AHx ID 00> EI Q 1 g {TEXT}",
        f"{TEXT.replace('9.00', '1,777.25')} 1 g {BOX} f 0 g {TEXT}",
    ],
)
def test_text_that_can_be_seen_stays(content):
    assert texts(page_with(content)) == ["Seen by all who look", "Total 9.00"]


def test_an_annotation_can_cover_text():
    note = "/Annots[<</Subtype/Square/Rect[40 590 240 620]/IC[0 0 0]/C[0 0 0]>>]"
    assert texts(page_with(TEXT, page=note)) == ["Seen by all who look"]


def test_a_striped_and_ruled_table_is_read_without_drawing_it(monkeypatch):
    monkeypatch.delattr(View, "draw")
    content = f".9 g {BOX} f 0 g 40 690 200 30 re f {TEXT} {BOX} S 1 g {SEEN}"
    document = worker._Document(handwritten(content))
    assert len(document.answer("read", 0).page.lines) == 2
    document.pdf.close()


@pytest.mark.parametrize(("font", "size"), STYLES)
@pytest.mark.parametrize("how", ["clip", "cover"])
def test_a_cell_ends_where_its_neighbour_cuts_it_off(font, size, how):
    def draw(canvas):
        edge = canvas.stringWidth("Slates for the")
        canvas.saveState()
        if how == "clip":
            (path := canvas.beginPath()).rect(-1, -1, edge + 1, 3)
            canvas.clipPath(path, stroke=0)
        canvas.drawString(0, 0, "Slates for theatre roof 4471")
        canvas.restoreState()
        if how == "cover":
            canvas.setFillGray(1)
            canvas.rect(edge, -1, 20, 3, stroke=0, fill=1)
            canvas.setFillGray(0)
        canvas.drawString(edge + 0.3, 0, "1260")

    lines = read(in_ems(draw, font, size)).lines
    assert [(line.text, bool(line.flaw)) for line in lines] == [
        ("Slates for the", True),
        ("1260", False),
    ]


@pytest.mark.parametrize("how", ["invisible", "clear", "behind"])
@pytest.mark.parametrize("share", [1, 0.5])
def test_a_scanners_text_is_left_to_ocr(how, share):
    scan = open_picture(pdf(FILLING)).image.resize((600, 800))

    def draw(canvas):
        canvas.scale(share, share)
        if how != "behind":
            canvas.drawImage(ImageReader(scan), 0, 0, 600, 800)
        canvas.setFillAlpha(0 if how == "clear" else 1)
        for number, text in enumerate(FILLING):
            canvas.drawString(50, 600 - 18 * number, text, mode=3 if how == "invisible" else 0)
        if how == "behind":
            canvas.drawImage(ImageReader(scan), 0, 0, 600, 800)

    file = open_file(pdf([draw]))
    assert (file.page(0), file.picture(0).text) == (None, ())


def test_a_scan_that_is_stamped_is_left_to_ocr_and_a_blank_page_is_not():
    assert open_file(pdf([Image.new("RGB", (600, 800), "grey"), "Scanned"])).page(0) is None
    assert read(handwritten("")).lines == ()
