import io

import numpy as np
import pytest
from fakes import PHOTO, Expert, Model, NoEmbedder, page
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from moce import InputError, Pipeline
from moce.documents.open import open_picture
from moce.documents.transforms import cropped, turned
from moce.evidence.frame import to_pixels, to_runs
from moce.evidence.records import TextLine, TextLines
from moce.experts.tilt import bearing
from moce.pipelines import inputs as intake
from moce.reasoning.language.question import Question
from moce.retrieval.places import choose_panel

MARK = (50, 20, 90, 30)


def marked(size=(200, 120)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).rectangle((*MARK[:2], MARK[2] - 1, MARK[3] - 1), "black")
    return image


def ink(image):
    return image.convert("L").point(lambda shade: 255 * (shade < 128))


@given(st.sampled_from([90, -90, 180]) | st.floats(-180, 180))
def test_boxes_and_masks_find_their_way_back(degrees):
    picture = turned(open_picture(marked()), degrees)
    picture = cropped(picture, (3, 5, *picture.image.size))
    mask = ink(picture.image)
    assert to_pixels(picture.frame.mask(to_runs(mask))).getbbox() == pytest.approx(MARK, abs=2)
    x0, y0, x1, y1 = box = picture.frame.box(mask.getbbox())
    assert ((x0 + x1) / 2, (y0 + y1) / 2) == pytest.approx((70, 25), abs=2)
    assert degrees % 90 or box == MARK


def test_a_huge_photo_is_reduced_and_its_boxes_are_not():
    exif = Image.Exif()
    exif[0x0112] = 6
    marked((5200, 6000)).rotate(90, expand=True).save(file := io.BytesIO(), "JPEG", exif=exif)
    picture = open_picture(file.getvalue())
    assert picture.image.size == (2600, 3000)
    assert picture.frame.box(ink(picture.image).getbbox()) == pytest.approx(MARK, abs=2)


def test_too_many_pixels_in_all_are_refused_before_any_is_decoded(monkeypatch):
    marked().save(file := io.BytesIO(), "JPEG")
    monkeypatch.setattr(intake, "MAX_PIXELS_IN_ALL", 50_000)
    with pytest.raises(InputError, match="pixels in all"):
        intake.open_inputs([file.getvalue()[:-50]] * 3, "What?")


def quad(degrees, length=200):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[0, 0], [length, 0], [length, 20], [0, 20]]) @ [[cos, sin], [-sin, cos]]


def test_a_bearing_is_that_of_most_long_lines():
    assert bearing([quad(5)] * 9 + [quad(0, 22)] * 9)[0] == pytest.approx(5)
    assert bearing([quad(-40)] * 20 + [quad(0, 60)] * 3).level == [20, 21, 22]
    assert not bearing([quad(degrees) for degrees in range(0, 90, 15)]).sample


class Sideways(Expert):
    def run(self, image, request):
        if request.straighten and image.width > image.height:
            return TextLines((), tilt=90)
        return page("Policy: 77-A", "Date: today")


@pytest.mark.parametrize(
    ("image", "size"),
    [(marked((400, 300)), (300, 400)), (PHOTO, (400, 300))],
    ids=["page", "photo"],
)
def test_a_page_is_turned_and_a_photo_with_sideways_text_is_not(image, size):
    model = Model()
    Pipeline(
        overrides={"router.experts": ["ocr"], "cache.enabled": False},
        backend=model,
        embedder=NoEmbedder(),
        experts={"ocr": Sideways("ocr", page())},
    ).answer(image, "What is written?")
    assert model.prompts[0].pictures[0].image.size == size


PANELS = [(x, y, x + 100, y + 100) for y in (0, 100) for x in (0, 100)]
TITLES = ["Sales by region", "Costs by region", "Visitors by month", "Returns by month"]
LINES = [
    *(
        TextLine(t, (x, y, x + 90, y + 9), 1, y)
        for t, (x, y, _, _) in zip(TITLES, PANELS, strict=True)
    ),
    TextLine("The office of the region is in Oslo", (0, 300, 200, 310), 1, 300),
]


@pytest.mark.parametrize(
    ("question", "panel", "sure", "rest"),
    [
        ("Which region has the highest costs?", 1, True, None),
        ("In the bottom left chart, what is May?", 2, True, "what is May?"),
        ("What is May in the last graph?", 3, True, "What is May?"),
        ("Which month is highest in the chart on the right?", 3, True, "Which month is highest?"),
        ("Which month is highest?", 2, False, None),
        ("Where is the region's office?", None, True, None),
    ],
)
def test_the_question_picks_the_chart(question, panel, sure, rest):
    choice = choose_panel(Question(question, NoEmbedder()), PANELS, LINES)
    assert choice[:2] == (None if panel is None else PANELS[panel], sure)
    assert choice.question.text == (rest or question)
