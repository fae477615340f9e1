import io
import math
import unicodedata
from operator import methodcaller

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from papers import FILLING, pdf
from typesetting import STYLES, embedded, handwritten, in_ems, read, remapped, stream, texts

from moce.documents.open import open_file
from moce.documents.pdf.bidi import logical_order

styles = pytest.mark.parametrize(("font", "size"), STYLES)
ROWS = [
    ("Item", "Count", "Price"),
    ("Rope", "12", "6.50"),
    ("Tar", "7", "14.25"),
    ("Oars", "30", "0.60"),
]
CELLS = [cell for row in ROWS for cell in row]


def table(canvas):
    for down, row in enumerate(ROWS):
        for across, cell in enumerate(row):
            canvas.drawString(8 * across, -1.8 * down, cell)


def spelt(canvas, x, y, text, tracking=0.0):
    """One text object for each letter, and none for a space."""
    for letter in text:
        if letter != " ":
            canvas.drawString(x, y, letter)
        x += canvas.stringWidth(letter) + tracking


@styles
def test_words_and_weight_are_known(font, size):
    (line,) = read(in_ems(lambda c: c.drawString(0, 0, "Net 12 kg"), font, size)).lines
    assert line.bold == ("Bold" in font)
    assert (len(line.words), line.words[0][0]) == (3, 160)
    assert line.words[0][1] < line.words[1][0] < line.words[2][1] <= line.box[2]


@pytest.mark.parametrize("weight", ["normal", "bold"])
@pytest.mark.parametrize("font", ["DejaVu Sans", "STIXGeneral"])
def test_the_weight_of_a_type_3_font_is_measured(font, weight):
    (figure := Figure()).text(0.1, 0.5, "Opening balance 2,045", family=font, weight=weight)
    figure.savefig(file := io.BytesIO(), format="pdf")
    (line,) = read(file.getvalue()).lines
    assert (line.text, line.bold) == ("Opening balance 2,045", weight == "bold")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["Will", "off", "1,110.00", "AVA", "(iii)", "to"]), min_size=1, max_size=4
    ),
    st.randoms(),
    st.sampled_from(STYLES),
)
def test_the_order_of_printing_does_not_matter(words, random, style):
    text = " ".join(words)

    def draw(canvas):
        for at in random.sample(range(len(text)), len(text)):
            canvas.drawString(canvas.stringWidth(text[:at]), 0, text[at].strip())

    assert texts(in_ems(draw, *style)) == [text]


@styles
@pytest.mark.parametrize(
    ("angle", "large", "grey", "alpha", "over"),
    [
        (35, 5, 0.8, 1, False),
        (0, 4, 0.85, 1, False),
        (-20, 3, 0, 0.2, True),
        (45, 4, 0.3, 1, True),
        (90, 3, 0.8, 1, False),
    ],
)
def test_a_watermark_is_kept_apart(font, size, angle, large, grey, alpha, over):
    def mark(canvas):
        canvas.saveState()
        canvas.translate(9, -3)
        canvas.rotate(angle)
        canvas.setFillGray(grey, alpha)
        canvas.setFont("Helvetica", large)
        canvas.drawCentredString(0, 0, "SPECIMEN")
        canvas.restoreState()

    data = in_ems(lambda c: (table(c), mark(c)) if over else (mark(c), table(c)), font, size)
    assert texts(data) == CELLS
    assert [line.text for line in read(data).watermarks] == ["SPECIMEN"]


def test_a_pale_heading_and_a_slanted_label_are_no_watermarks():
    def draw(canvas):
        table(canvas)
        canvas.setFillGray(0.7)
        canvas.setFontSize(3)
        canvas.drawString(0, 2, "INVOICE")
        canvas.setFontSize(1)
        canvas.rotate(45)
        canvas.drawString(-10, -15, "January 2024")

    assert texts(in_ems(draw)) == ["INVOICE", *CELLS, "January 2024"]


@styles
@pytest.mark.parametrize(("small", "rise"), [(0.58, 0.33), (0.7, 0.5), (0.83, 0.3)])
@pytest.mark.parametrize(
    ("before", "mark", "after", "expected"),
    [
        ("1,318", "2", "", "1,318"),
        ("Retail", "(a)", "", "Retail"),
        ("It rose.", "12,13", " Then it fell.", "It rose. Then it fell."),
        ("45.2", "b", "", "45.2"),
        ("", "3", "Restated.", "³ Restated."),
        ("80 m", "2", " each", "80 m² each"),
        ("May 21", "st", ", noon", "May 21st, noon"),
        ("le 1", "er", " mai", "le 1er mai"),
        ("3 x 10", "-6", "", "3 x 10⁻⁶"),
    ],
)
def test_a_footnote_mark_is_no_part_of_its_word(
    font, size, small, rise, before, mark, after, expected
):
    def draw(canvas):
        x = canvas.stringWidth(before)
        canvas.drawString(0, 0, before)
        canvas.drawString(x + small * canvas.stringWidth(mark), 0, after)
        canvas.setFontSize(small)
        canvas.drawString(x, rise, mark)

    assert texts(in_ems(draw, font, size)) == [expected]


def test_raised_digits_after_a_price_may_be_cents():
    def draw(canvas):
        canvas.drawString(0, 0, "$12")
        canvas.setFontSize(0.6)
        canvas.drawString(1.7, 0.3, "99")

    assert "raised mark" in read(in_ems(draw)).lines[0].flaw


def test_superscript_characters_and_subscripts():
    def draw(canvas):
        canvas.drawString(0, 2, "Staff 318² on 40 m²")
        canvas.drawString(0, 0, "CO")
        canvas.drawString(1.9, 0, " saved")
        canvas.setFontSize(0.7)
        canvas.drawString(1.5, -0.2, "2")

    assert texts(in_ems(draw)) == ["Staff 318 on 40 m²", "CO2 saved"]


@styles
@pytest.mark.parametrize("tracking", [0.09, 0.15, 0.3, 0.6])
@pytest.mark.parametrize("how", ["operator", "letters"])
def test_letter_spacing_is_closed_up(font, size, tracking, how):
    rows = ["AMOUNT TO PAY", "1,840.00", "No 7 of 2291"]

    def draw(canvas):
        for down, text in enumerate(rows):
            if how == "operator":
                canvas.drawString(0, -2 * down, text, charSpace=tracking)
            else:
                spelt(canvas, 0, -2 * down, text, tracking)

    assert texts(in_ems(draw, font, size)) == rows


@styles
def test_typed_spacing_is_closed_up_and_found_by_a_search(font, size):
    data = in_ems(lambda c: c.drawString(0, 0, "T O T A L   D U E   8 4 . 5 0"), font, size)
    assert texts(data) == open_file(data).texts() == ["TOTAL DUE 84.50"]


@pytest.mark.parametrize("text", ["1 2 3 4 5", "a + b = c", "3 x 4 m", "Plan A or B", "S M L XL"])
def test_short_words_are_not_letter_spacing(text):
    assert texts(pdf([text])) == [text]


@pytest.mark.parametrize(("tracking", "stretch"), [(-0.06, 0), (0, 1.1)])
def test_a_condensed_or_justified_line_keeps_its_words(tracking, stretch):
    text = "For more of the same"
    assert texts(
        in_ems(lambda c: c.drawString(0, 0, text, charSpace=tracking, wordSpace=stretch))
    ) == [text]


@styles
@pytest.mark.parametrize("shifts", [[(0.02, 0)], [(0.09, 0)], [(0.04, 0), (0, 0.04), (0.04, 0.04)]])
@pytest.mark.parametrize("whole", [True, False])
def test_double_printing_is_bold(font, size, shifts, whole):
    text = "Bill 1,100.55"

    def draw(canvas):
        for at, part in [(0, text)] if whole else enumerate(text):
            for x, y in [(0, 0), *shifts]:
                canvas.drawString(canvas.stringWidth(text[:at]) + x, y, part)

    assert [(line.text, line.bold) for line in read(in_ems(draw, font, size)).lines] == [
        (text, True)
    ]


@pytest.mark.parametrize("font", ["DejaVuSerif", "STIXGeneral", "DejaVuSans-Oblique"])
@pytest.mark.parametrize("accent_first", [True, False])
def test_accents_join_their_letters(font, accent_first):
    text = "Émile Dvořák à Besançon, Peña Müller Martí"
    spacing = dict(
        zip("\u0301\u030c\u0300\u0327\u0303\u0308", "\xb4\u02c7`\xb8\u02dc\xa8", strict=True)
    )

    def draw(canvas):
        x = 0
        for letter in text:
            base, *marks = unicodedata.normalize("NFD", letter)
            base = "\u0131" if marks and base == "i" else base
            width = canvas.stringWidth(base)
            parts = [(0, base), *((0.25 * base.isupper(), spacing[mark]) for mark in marks)]
            for y, part in parts[::-1] if accent_first else parts:
                canvas.drawCentredString(x + width / 2, y, part.strip())
            x += width

    assert texts(in_ems(draw, embedded(font))) == [text]


@pytest.mark.parametrize(
    ("visual", "logical"),
    [
        (["םלוע םולש"], "שלום עולם"),
        (["1,250.50 םוכס"], "סכום 1,250.50"),
        (["ףסכ 17% חוור"], "רווח 17% כסף"),
        (["שדח Acme Ltd םע הזוח"], "חוזה עם Acme Ltd חדש"),
        (["Customer: ", "ןהכ הרש"], "Customer: שרה כהן"),
        (["Sent to 12 לצרה today"], "Sent to הרצל 12 today"),
        (["%15 مصخ"], "خصم 15%"),
        (["(שדח) רצומ"], "מוצר (חדש)"),
        (["18/03/2024 :ךיראת"], "תאריך: 18/03/2024"),
        (["\ufee1\ufefc\ufeb3 25 \ufe8f\ufe8e\ufe91"], "باب 25 سلام"),
    ],
)
@pytest.mark.parametrize("by_letter", [True, False])
def test_right_to_left_text_is_in_reading_order(visual, logical, by_letter):
    def draw(canvas):
        if by_letter:
            return spelt(canvas, 0, 0, "".join(visual))
        for at, part in enumerate(visual):
            canvas.drawString(canvas.stringWidth("".join(visual[:at])), 0, part)

    assert texts(in_ems(draw, embedded("DejaVuSans"))) == [logical]


@pytest.mark.parametrize(("codes", "word"), [(b"06440627", "سلام"), (b"06440645", "سلمم")])
def test_an_arabic_ligature_that_is_named_as_two_letters(codes, word):
    draw = methodcaller("drawString", 0, 0, "\ufee1\ufefc\ufeb3")
    data = in_ems(draw, embedded("DejaVuSans"), pageCompression=0)
    assert texts(data.replace(b"> <FEFC>", b"><%s>" % codes)) == [word]


@settings(max_examples=200, derandomize=True)
@given(st.text("אבגab12 ,.%-", min_size=1))
def test_reordering_loses_nothing(text):
    assert sorted(logical_order(text)) == sorted(text)


def misnamed(text, letter, code, font):
    def draw(canvas):
        canvas.drawString(0, 2, "Results of the year in brief")
        canvas.drawString(0, 0, text)

    return remapped(in_ems(draw, embedded(font), 10, pageCompression=0), letter, code)


@pytest.mark.parametrize(
    "font", ["DejaVuSans", "DejaVuSerif-Bold", "STIXGeneral", "DejaVuSansMono"]
)
@pytest.mark.parametrize("code", [0, 2, 0x32, 0xE012, 0xFFFD])
def test_a_minus_is_known_by_its_shape(font, code):
    assert texts(misnamed("\u22124.5 and 7", "\u2212", code, font))[1] == "-4.5 and 7"


@pytest.mark.parametrize(
    "font", ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "STIXGeneral", "STIXGeneralBol"]
)
@pytest.mark.parametrize("ligature", "ﬀﬁﬂﬃﬄ")
def test_a_ligature_is_known_by_its_shape(font, ligature):
    expected = unicodedata.normalize("NFKC", word := f"ba{ligature}ed")
    assert texts(misnamed(word, ligature, 0xFFFD, font))[1] == expected
    assert texts(misnamed(word, ligature, ord(expected[-3]), font))[1] == expected


@pytest.mark.parametrize("font", ["DejaVuSans", "STIXGeneral"])
@pytest.mark.parametrize("letter", "ñüßÑħП€")
def test_a_line_with_another_unknown_glyph_is_left_to_ocr(font, letter):
    file = open_file(misnamed(f"Mu{letter}oz", letter, 0xFFFD, font))
    assert (file.page(0), file.picture(0).unread) == (None, True)
    assert [line.text for line in file.picture(0).lines] == ["Results of the year in brief"]


@pytest.mark.parametrize(("shown", "meant"), [("W", "ffi"), ("W", "fl"), ("WW", "a b")])
def test_a_glyph_may_be_given_its_actual_text(shown, meant):
    content = f"BT/F 12 Tf 50 700 Td(O)Tj/Span<</ActualText({meant})>>BDC({shown})Tj EMC(ce)Tj ET"
    assert texts(handwritten(content)) == [f"O{meant}ce"]


def test_an_unknown_glyph_by_itself_is_a_flaw():
    line = read(misnamed("Due € 12", "€", 0xFFFD, "DejaVuSans")).lines[1]
    assert "does not name" in line.flaw


@pytest.mark.parametrize("angle", [90, 180, 270])
@pytest.mark.parametrize("rotation", [0, 90])
def test_a_sideways_table_is_read_upright_and_cited_where_it_is_shown(angle, rotation):
    def draw(canvas):
        canvas.setPageRotation(rotation)
        canvas.translate(300, 300)
        canvas.rotate(angle)
        canvas.scale(10, 10)
        canvas.setFontSize(1)
        table(canvas)

    data = pdf([draw])
    assert texts(data) == CELLS
    picture = open_file(data).picture(0)
    for line in picture.lines:
        assert picture.image.crop(line.box).convert("L").getextrema()[0] < 100
        shown = [2 * edge for edge in picture.frame.box(line.box)]
        assert picture.shown.image.crop(shown).convert("L").getextrema()[0] < 100


def test_a_running_head_does_not_keep_a_sideways_table_on_its_side():
    def draw(canvas):
        canvas.drawString(50, 770, FILLING[0])
        canvas.translate(200, 200)
        canvas.rotate(90)
        canvas.scale(10, 10)
        canvas.setFontSize(1)
        table(canvas)

    assert [text for text in texts(pdf([draw])) if text != FILLING[0]] == CELLS


@styles
@pytest.mark.parametrize("gutter", [0.8, 2])
@pytest.mark.parametrize("across", [True, False])
def test_columns_of_prose_stay_apart(font, size, gutter, across):
    text = "the rain fell on us"

    def draw(canvas):
        places = [(x, -1.2 * y) for x in (0, canvas.stringWidth(text) + gutter) for y in range(3)]
        for x, y in sorted(places, key=lambda place: -place[1]) if across else places:
            canvas.drawString(x, y, text)

    assert texts(in_ems(draw, font, size)) == [text] * 6


def test_evenly_spaced_cells_are_no_justified_line():
    data = in_ems(lambda c: c.drawString(0, 0, "yes yes yes yes", wordSpace=1.2))
    assert texts(data) == ["yes"] * 4


def test_a_rule_parts_cells_that_nearly_touch():
    def draw(canvas):
        canvas.drawString(0, 0, "120 450")
        canvas.line(1.8, -1, 1.8, 2)

    assert texts(in_ems(draw)) == ["120", "450"]


def test_a_flattened_form_keeps_the_size_that_it_inherits():
    field = "<</Subtype/Widget/FT/Tx/T(a)/V(Oslo)/F 4/Rect[150 805 250 825]/AP<</N 7 0 R>>>>"
    look = stream(
        "BT/F 12 Tf 2 5 Td(Oslo)Tj ET",
        "/Subtype/Form/BBox[0 0 100 20]/Resources<</Font<</F 5 0 R>>>>",
    )
    data = handwritten(
        "BT/F 12 Tf 50 810 Td(City:)Tj ET",
        field,
        look,
        page="/Annots[6 0 R]",
        catalog="/AcroForm<</Fields[6 0 R]>>",
    )
    assert texts(data) == ["City:", "Oslo"]
    assert read(data).size == (1190, 1684)


def test_rules_and_fills_are_found_inside_forms():
    def draw(canvas):
        canvas.beginForm("part")
        canvas.rect(0, 0, 100, 20)
        canvas.rect(0, 50, 100, 0.5, stroke=0, fill=1)
        canvas.line(0, 60, 50, 90)
        canvas.setFillGray(0.9)
        canvas.rect(0, 100, 100, 20, stroke=0, fill=1)
        canvas.setFillGray(1)
        canvas.rect(0, 200, 100, 20, stroke=0, fill=1)
        canvas.endForm()
        canvas.translate(100, 100)
        canvas.scale(2, 1)
        canvas.doForm("part")

    page = read(pdf(["Hello", draw]))
    expected = [
        (200, 1360, 200, 1400),
        (200, 1360, 600, 1360),
        (200, 1400, 600, 1400),
        (600, 1360, 600, 1400),
        (200, 1299, 600, 1300),
    ]
    assert len(page.rules) == len(expected)
    assert all(any(math.dist(rule, box) < 4 for rule in page.rules) for box in expected)
    assert page.fills == (pytest.approx((200, 1160, 600, 1200), abs=1),)


def test_a_border_that_is_filled_as_a_ring_is_four_rules():
    page = read(handwritten("BT/F 9 Tf 60 60 Td(Hi)Tj ET 50 50 200 40 re 51 51 198 38 re f*"))
    assert (len(page.rules), page.fills, page.lines[0].text) == (4, (), "Hi")
