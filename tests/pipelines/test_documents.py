import io

import numpy as np
import pytest
from fakes import PAGE, PHOTO, Expert, Model, objects, page, pipeline
from papers import FILLING, pdf
from PIL import Image, ImageDraw
from reportlab.lib.pdfencrypt import StandardEncryption

from moce import InputError, Pipeline
from moce.documents import limits
from moce.documents.open import open_file, open_picture

SALES = [
    ("Segment", "2022", "2023"),
    ("Marine", "1.234,50", "1.310,00"),
    ("Rail", "820,00", "(45,50)"),
    ("Air", "2.105,00", "2.240,75"),
    ("Total", "4.159,50", "3.505,25"),
]
REPORT = pdf(
    ["Annual report", "Northwind"],
    list(zip(["Auditor", "Sales", "People", "Plans", "Risks", "Notes"], "345678", strict=True)),
    ["Auditor: Marlow LLP"],
    [*FILLING, "", "Sales", *SALES, "", *FILLING],
    ["The group employed 4,812 people at the end of the", "year, in its depots. It grew."],
    *[FILLING] * 7,
)


@pytest.fixture
def ask(embedder):
    def ask(file, question, own="Maybe.", **seen):
        ask.model = Model(own, genre="Document", sure=0.9)
        ask.pipeline = pipeline(ask.model, embedder, **({"ocr": page()} | seen))
        return ask.pipeline.answer(file, question)

    return ask


@pytest.mark.parametrize(
    ("question", "own", "answer", "number"),
    [
        ("Who is the auditor?", "Marlow LLP", "Marlow LLP", 3),
        ("What were Marine sales in 2023?", "1", "1310", 4),
        ("What is the sum of Marine and Rail in 2023?", "1", "1264.5", 4),
        ("Which segment had the highest sales in 2022?", "Air", "Air", 4),
        ("How many people does the group employ?", "4,812", "4,812", 5),
    ],
)
def test_the_page_is_found_and_cited_with_no_ocr(ask, question, own, answer, number):
    result = ask(REPORT, question, own)
    assert (result.answer, result.support, result.experts) == (answer, "supported", ["pdf"])
    assert {item.ref.page for item in result.evidence} == {number}
    assert len({picture.digest for p in ask.model.prompts for picture in p.pictures}) <= 1
    assert ask.pipeline.experts["ocr"].runs == 0


@pytest.mark.parametrize(
    "sentence",
    [
        "The group did not employ 4,812 people as the papers had said.",
        "The group employs its own people to look after all 4,812 trucks.",
    ],
)
def test_a_sentence_that_leaves_room_for_doubt_supports_nothing(ask, sentence):
    result = ask(pdf([sentence]), "How many people does the group employ?", "4,812")
    assert (result.support, [item.text for item in result.cited]) == ("unsupported", [sentence])


def test_a_word_that_is_spelt_nearly_alike_is_no_key(ask):
    bill = pdf([("Total", "12.00"), "0.68", "Thank you for shopping"])
    assert ask(bill, "What is the shipping cost?", "0.68").support == "unsupported"


def test_pages_that_disagree_are_rivals_until_one_is_named(ask):
    bills = pdf(*([("Total", amount), "Thank you"] for amount in ("10.00", "25.00", "31.50")))
    result = ask(bills, "What is the total?", "10.00")
    assert result.support == "unsupported"
    assert {result.answer, *result.alternatives} >= {"10.00", "25.00", "31.50"}
    for words, amount in (("on page 2", "25.00"), ("on the last page", "31.50")):
        result = ask(bills, f"What is the total {words}?", amount)
        assert (result.answer, result.support) == (amount, "supported")
    with pytest.raises(InputError, match="page 9, and the document has 3"):
        ask(bills, "What is the total on page 9?")


def test_one_page_proves_no_absence(ask):
    result = ask(REPORT, "What is the passport number?")
    assert (result.answer, result.support) == ("Maybe", "unsupported")
    assert "12 pages were searched, and only page" in result.warnings[0]
    photos = saved([PHOTO, PHOTO.rotate(180)])
    seen = objects(("cat", (1, 2, 30, 40), 0.999))
    assert ask(photos, "Is there a dog?", "No.", detr=seen).support == "unsupported"
    assert ask(photos, "Is there a dog on page 2?", "No.", detr=seen).support == "supported"


def test_a_lone_row_overleaf_counts(ask):
    low, question = ["Sales", *[""] * 24, *SALES[:-1]], "Which segment is highest in 2022?"
    assert ask(pdf(low), question, "Air").support == "supported"
    assert ask(pdf(low, [("Road", "9.000,00", "1,00")]), question, "Air").answer == "Road"


def saved(images, kind="TIFF", **options):
    images[0].save(file := io.BytesIO(), kind, save_all=True, append_images=images[1:], **options)
    return file.getvalue()


class Reader(Expert):
    """Reads the text that belongs to a page's width."""

    def __init__(self, pages):
        super().__init__("ocr", page())
        self.pages = pages

    def run(self, image, request):
        self.runs += 1
        return self.pages[image.width]


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_scanned_pages_are_each_read_once(embedder, kind):
    reader = Reader({600: page("Dear Sir", "Hello"), 601: page("Policy: 77-A", "Thank you")})
    scans = saved([PAGE, Image.new("RGB", (601, 800), "white")], kind)
    own = Pipeline(
        overrides={"router.experts": ["ocr"], "cache.enabled": False},
        backend=Model("77-A", genre="Document"),
        embedder=embedder,
        experts={"ocr": reader},
    )
    for _ in range(2):
        result = own.answer(scans, "What is the policy?")
    assert (result.answer, result.cited[0].ref.page, reader.runs) == ("77-A", 2, 2)


def texts(data):
    return [line.text for line in open_picture(data).lines]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_box_is_in_points_of_the_page_as_shown(ask, turn):
    def draw(canvas):
        width, height = (800, 600) if turn % 180 else (600, 800)
        canvas.setPageSize((600, 800))
        canvas.setPageRotation(turn)
        canvas.translate(width / 2, height / 2)
        canvas.rotate(turn)
        canvas.drawString(-200, 100, "Policy: 77-A")

    data = pdf([draw])
    (item,) = ask(data, "What is the policy?", "77-A").evidence
    picture = open_picture(data)
    ink = picture.image.convert("L").point(lambda shade: shade < 128).getbbox()
    assert item.ref.bbox == pytest.approx([side / 2 for side in ink], abs=4)
    assert item.ref.bbox[0] == pytest.approx(100, abs=2)


def test_what_was_typed_into_a_form_is_read():
    def field(canvas):
        canvas.acroForm.textfield("Oslo", name="city", x=180, y=594, width=100, height=20)

    assert texts(pdf(["City:", field])) == ["City:", "Oslo"]


def test_text_that_cannot_be_seen_is_no_evidence():
    def hidden(canvas):
        canvas.drawString(50, 400, "Total 1.00")
        canvas.rect(40, 390, 200, 30, fill=1)
        canvas.drawString(900, 400, "Total 2.00")
        canvas.setFillGray(1)
        canvas.drawString(50, 300, "Total 3.00")

    assert texts(pdf(["Total ........ 9.00", hidden])) == ["Total", "9.00"]


def test_text_in_an_image_on_the_page_is_read_too(ask):
    stamp = page(*[""] * 15, "Stamp: PAID")
    result = ask(pdf([*FILLING, PHOTO]), "What is the stamp?", "PAID", ocr=stamp)
    assert (result.answer, result.experts) == ("PAID", ["ocr", "pdf"])
    assert {item.expert for item in result.cited} == {"ocr"}


def test_a_scan_with_only_a_stamp_for_text_goes_to_ocr_at_its_own_resolution():
    assert open_file(pdf([PAGE, "Scanned with a phone"])).texts() == [None]
    assert open_picture(saved([PHOTO], "PDF", resolution=300)).image.size == PHOTO.size


def test_a_pdf_that_only_forbids_copying_is_read():
    assert texts(pdf(["Hello"], encrypt=StandardEncryption("", "owner", canCopy=0))) == ["Hello"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf(["Hello"], encrypt="secret"), "encrypted"),
        (REPORT[:300], "truncated or damaged"),
        (REPORT, "limit of 11 pages"),
        (saved([PAGE.resize((6, 8))] * 12), "limit of 11 pages"),
    ],
    ids=["encrypted", "cut", "long pdf", "long tiff"],
)
def test_a_bad_document_is_refused_before_any_model_loads(monkeypatch, data, cause):
    monkeypatch.setattr(limits, "MAX_PAGES", 11)
    with pytest.raises(InputError, match=cause):
        pipeline(model := Model()).answer(data, "What?")
    assert not model.loaded


def test_a_poster_is_drawn_at_a_bounded_size():
    picture = open_picture(pdf([lambda canvas: canvas.setPageSize((14_000, 14_000)), "Hello"]))
    assert (picture.image.size, picture.frame.size) == ((4000, 4000), (14_000, 14_000))


def test_heic_is_read_upright():
    import pillow_heif

    image = Image.new("RGB", (128, 64), "white")
    ImageDraw.Draw(image).rectangle((0, 0, 31, 31), "red")
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_pillow(image.rotate(90, expand=True)).save(
        file := io.BytesIO(), exif=exif.tobytes()
    )
    read = open_picture(file.getvalue()).image
    assert np.abs(np.asarray(read, int) - np.asarray(image)).mean() < 3
    with pytest.raises(InputError, match="damaged"):
        open_picture(file.getvalue()[:-40])


def test_a_fax_is_given_square_pixels_and_a_thumbnail_is_no_page():
    picture = open_picture(saved([PAGE], dpi=(204, 98)))
    assert (picture.image.size, picture.frame.box((0, 0, 600, 1600))) == (
        (600, 1600),
        (0, 0, 600, 800),
    )
    small = PAGE.resize((6, 8))
    small.encoderinfo = {"tiffinfo": {254: 1}}
    assert open_file(saved([PAGE, small])).count == 1
