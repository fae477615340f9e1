"""What is cited can be read: on a phone, on a large scan, in a wide table, under a long name."""

import io
from dataclasses import replace

import numpy as np
import pytest
from browser import overflows
from fakes import PAGE
from PIL import Image, ImageDraw

from moce.documents.open import open_picture
from moce.documents.transforms import turned
from moce.evidence.store import Evidence, Ref
from moce.report import view
from moce.report.closeups import Mark, close_ups
from moce.report.drawing import annotate
from moce.schema.answer import Answer, ParsedCell, ParsedTable, Step, Trace
from moce.schema.query import Figure, Query

PHONE = {"width": 390, "height": 800}
ADDRESS = [(100, top, 330, top + 20) for top in (200, 222, 244)]


def inked(size, boxes):
    """A black bar stands for the print in each box."""
    image = Image.new("RGB", size, "white")
    for x0, y0, x1, y1 in boxes:
        ImageDraw.Draw(image).rectangle((x0, y0, x1 - 1, y1 - 1), "black")
    return image


def citing(image, boxes, name=""):
    evidence = [
        Evidence(
            id=f"E{n}",
            type="TEXT",
            text="A line",
            expert="ocr",
            score=1,
            ref=Ref(image=0, file=name or None, bbox=box),
        )
        for n, box in enumerate(boxes, 1)
    ]
    steps = [Step(level="FINAL", text="A line", cites=[item.id for item in evidence])]
    picture = open_picture(image)
    query = Query((picture,), "What?", figures=(Figure(0, name, picture, evidence),))
    return query, Answer(answer="A line", support="supported", steps=steps, evidence=evidence)


def show(web, query, answer, trace=None):
    web.set_viewport_size(PHONE)
    web.set_content(view.page(view.preview_query(query, trace or Trace()), answer))


def on_screen(locator):
    return Image.open(io.BytesIO(locator.screenshot())).convert("RGB")


def ink(image):
    return np.asarray(image).max(axis=2) < 110


@pytest.mark.parametrize(
    ("size", "line"),
    [((800, 3000), (500, 2600, 700, 2630)), ((4000, 5000), (300, 900, 3700, 960))],
    ids=["the total of a long receipt", "a line across a large scan"],
)
def test_a_cited_line_is_legible_and_whole_and_the_picture_can_be_enlarged(web, size, line):
    show(web, *citing(inked(size, [line]), [line]))
    small = web.locator(".moce-box").bounding_box()["height"]
    dark = ink(on_screen(web.locator(".moce-close-up img")))
    edges = np.flatnonzero(np.diff(dark.any(axis=1), prepend=False, append=False))
    tall = edges[1] - edges[0]
    assert small < 5 and tall >= 16
    assert dark.sum() / tall**2 == pytest.approx(
        (line[2] - line[0]) / (line[3] - line[1]), rel=0.12
    )
    web.get_by_label("Enlarge").check()
    assert web.locator(".moce-box").bounding_box()["height"] >= 15
    assert not overflows(web)
    web.get_by_label("Enlarge").uncheck()
    assert web.locator(".moce-box").bounding_box()["height"] == small


def test_of_very_many_cited_lines_the_decisive_one_comes_first(web):
    boxes = [(50, top, 150, top + 10) for top in range(0, 1200, 100)]
    query, answer = citing(inked((600, 1200), boxes), boxes)
    answer.steps.append(Step(level="FINAL", text="The last", cites=["E12"]))
    figure = query.figures[0]._replace(cited=answer.decisive_first)
    show(web, replace(query, figures=(figure,)), answer)
    assert web.locator(".moce-close-up:visible .moce-cite").all_inner_texts() == ["E12", "E1", "E2"]


def test_a_close_up_has_detail_that_the_small_copy_lost():
    image = Image.new("RGB", (4000, 5000), "white")
    for x in range(1000, 1400, 2):
        ImageDraw.Draw(image).line((x, 1000, x, 1043), "black")
    (one,) = close_ups(open_picture(image), [Mark((1000, 1000, 1400, 1044))])
    middle = ink(one.image)[one.image.height // 2]
    assert np.count_nonzero(np.diff(middle)) == 400


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_close_up_of_a_sideways_scan_is_upright(turn):
    line = (100, 200, 300, 220)
    upright = open_picture(inked((600, 800), [(100, 200, 140, 210)]))
    read = turned(open_picture(upright.image.rotate(-turn, expand=True)), turn)
    (expected,) = close_ups(upright, [Mark(line)])
    (found,) = close_ups(read, [Mark(read.frame.box(line))])
    assert found.image.tobytes() == expected.image.tobytes()


def test_nothing_covers_the_lines_of_an_address(web):
    image = inked((600, 800), [(x0, y0 + 4, x1, y1 - 4) for x0, y0, x1, y1 in ADDRESS])
    query, answer = citing(image, ADDRESS)
    show(web, query, answer)
    assert web.locator(".moce-close-up").count() == 1
    web.get_by_label("Enlarge").check()
    marked = ink(on_screen(web.locator(".moce-window")))
    web.add_style_tag(content=".moce-box { display: none }")
    bare = ink(on_screen(web.locator(".moce-window")))
    assert bare.sum() > 5000 and (marked != bare).sum() < 0.1 * bare.sum()
    drawn = annotate(query, answer)
    assert (ink(drawn.crop((0, 0, 600, 800))) == ink(image)).all()
    assert drawn.getpixel((105, 201)) != (255, 255, 255) == drawn.getpixel((105, 195))


def test_a_long_file_name_cuts_nothing_off(web):
    name = "Invoice_" * 14 + ".pdf"
    show(web, *citing(PAGE, ADDRESS, name))
    assert not overflows(web)
    assert name in web.locator(".moce-evidence li").first.inner_text()
    assert web.locator(".moce-evidence li > bdi").first.bounding_box()["width"] > 100


@pytest.mark.parametrize("cited", [1, 12])
def test_a_wide_table_shows_its_cited_cells(web, cited):
    def row(*numbers):
        return [ParsedCell(id=f"E{312 - n}", text=str(n), check="unchecked") for n in numbers]

    rows = [("North", row(*range(100, 112))), ("East", row(*range(300, 312)))]
    header = ["Region", *map(str, range(2010, 2022))]
    table = ParsedTable(image=0, title="", header=header, rows=rows, complete=True)
    show(web, *citing(PAGE, [None] * cited), Trace(tables=[table]))
    cells = web.locator("td.moce-cited:visible")
    assert cells.all_inner_texts() == [str(n) for n in range(312 - cited, 312)]
    assert all(b["x"] + b["width"] < 390 for b in (cell.bounding_box() for cell in cells.all()))
    assert "2021" in web.locator(".moce-excerpt").inner_text()
    web.get_by_text("The whole table").click()
    assert web.locator("details td:visible").count() == 24
    assert not overflows(web)
