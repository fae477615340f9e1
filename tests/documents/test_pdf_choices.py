import pytest
from papers import pdf
from typesetting import STYLES, embedded, handwritten, in_ems, read, texts

LABELS = ["Post", "Courier van", "Collect"]
SECOND = ["☐ Post", "☒ Courier van", "☐ Collect"]


def options(box, font="Helvetica", size=11, step=(11, 0)):
    def draw(canvas):
        for number, label in enumerate(LABELS):
            canvas.saveState()
            canvas.translate(number * step[0], number * step[1])
            canvas.drawString(1.4, 0, label)
            box(canvas, number == 1)
            canvas.restoreState()

    return in_ems(draw, font, size)


def square(canvas):
    canvas.rect(0, -0.1, 0.9, 0.9)


def rounded(canvas):
    canvas.roundRect(0, -0.1, 0.9, 0.9, 0.12)


def four_lines(canvas):
    for line in [
        (0, -0.1, 0.9, -0.1),
        (0, 0.8, 0.9, 0.8),
        (0, -0.1, 0, 0.8),
        (0.9, -0.1, 0.9, 0.8),
    ]:
        canvas.line(*line)


def circle(canvas):
    canvas.circle(0.45, 0.35, 0.45)


def symbol(text, font):
    def draw(canvas):
        canvas.setFont(font if font == "ZapfDingbats" else embedded(font), 1)
        canvas.drawString(0, 0, text)

    return draw


def cross(canvas):
    canvas.lines([(0, -0.1, 0.9, 0.8), (0, 0.8, 0.9, -0.1)])


def tick(canvas):
    canvas.lines([(0.15, 0.4, 0.4, 0.1), (0.4, 0.1, 1, 1)])


def letter(canvas):
    canvas.setFont("Helvetica", 0.85)
    canvas.drawCentredString(0.45, 0.05, "X")


def dot(canvas):
    canvas.circle(0.45, 0.35, 0.2, fill=1)


def solid(canvas):
    canvas.rect(0, -0.1, 0.9, 0.9, fill=1)


@pytest.mark.parametrize(("font", "size"), STYLES)
@pytest.mark.parametrize("step", [(11, 0), (0, -1.5)])
@pytest.mark.parametrize(
    ("box", "mark"),
    [
        (square, cross),
        (square, letter),
        (square, solid),
        (square, symbol("✔", "ZapfDingbats")),
        (rounded, tick),
        (four_lines, tick),
        (circle, dot),
        (symbol("☐", "DejaVuSans"), letter),
    ],
)
def test_a_drawn_box_starts_its_label(font, size, step, box, mark):
    data = options(lambda canvas, on: (box(canvas), on and mark(canvas)), font, size, step)
    assert texts(data) == SECOND
    assert read(data).rules == ()


@pytest.mark.parametrize(
    ("pair", "font"),
    [
        ("☐☒", "DejaVuSans"),
        ("☐☑", "DejaVuSans"),
        ("□■", "DejaVuSerif"),
        ("○◉", "DejaVuSans"),
        ("○●", "STIXGeneral"),
        ("❏■", "ZapfDingbats"),
    ],
)
def test_a_box_may_be_a_glyph(pair, font):
    assert texts(options(lambda canvas, on: symbol(pair[on], font)(canvas))) == SECOND


def test_boxes_within_one_text():
    data = in_ems(lambda c: c.drawString(0, 0, "Member: ☐ Yes ☒ No"), embedded("DejaVuSans"))
    assert texts(data) == ["Member:", "☐ Yes", "☒ No"]


@pytest.mark.parametrize("style", ["check", "cross", "circle", "star"])
@pytest.mark.parametrize("radio", [True, False])
def test_a_form_field_starts_its_label(style, radio):
    def draw(canvas):
        for number, label in enumerate(LABELS):
            place = {"x": 50, "y": 598 - 20 * number, "size": 12, "buttonStyle": style}
            canvas.drawString(68, 600 - 20 * number, label)
            if radio:
                canvas.acroForm.radio(name="way", value=f"v{number}", selected=number == 1, **place)
            else:
                canvas.acroForm.checkbox(name=f"v{number}", checked=number == 1, **place)

    assert texts(pdf([draw])) == SECOND


def test_a_field_with_no_appearance_has_its_value():
    field = "<</Subtype/Widget/FT/Btn/T(a)/V/Yes/AS/Yes/F 4/Rect[50 698 62 710]>>"
    content = "BT/F 12 Tf 68 700 Td(Agreed)Tj ET"
    data = handwritten(content, field, page="/Annots[6 0 R]", catalog="/AcroForm<</Fields[6 0 R]>>")
    assert texts(data) == ["☒ Agreed"]


def test_boxes_that_follow_their_labels_are_lines_of_their_own():
    def draw(canvas):
        for x, label in ((0, "Yes"), (4, "No")):
            canvas.drawRightString(x - 0.4, 0, label)
            canvas.rect(x, -0.1, 0.9, 0.9)
        cross(canvas)

    assert texts(in_ems(draw)) == ["Yes", "☒", "No", "☐"]


def swatch(canvas, on):
    canvas.setFillColor("orange" if on else "navy")
    solid(canvas)


def comb(canvas, _):
    for x in (-1.8, -0.9, 0):
        canvas.rect(x, -0.1, 0.9, 0.9)


def marker(canvas, _):
    canvas.line(-0.6, 0.35, 1.3, 0.35)
    canvas.setFillGray(1)
    canvas.rect(0, 0, 0.7, 0.7, fill=1)


@pytest.mark.parametrize(
    "shape", [swatch, comb, marker, lambda c, _: circle(c), lambda c, _: solid(c)]
)
def test_swatches_combs_markers_and_bullets_are_no_boxes(shape):
    assert texts(options(shape)) == LABELS


def test_nested_bullets_and_codes_are_no_boxes():
    def draw(canvas):
        canvas.drawString(0, 0, "● Fruit")
        canvas.drawString(2, -1.5, "○ Pears")
        canvas.drawString(0, -3, "□-1010")

    assert texts(in_ems(draw, embedded("DejaVuSans"))) == ["● Fruit", "○ Pears", "□-1010"]
