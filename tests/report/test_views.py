import gc
import json
import pickle
import sys
import weakref

import numpy as np
import pytest
from browser import HOSTILE, injected, lit, overflows
from fakes import PAGE, PHOTO, Model, objects, page, pipeline
from PIL import Image, ImageColor

from moce import Answer
from moce.benchmarks import misses
from moce.benchmarks.evaluate import Evaluation
from moce.benchmarks.items import Item, ItemScore
from moce.cli.main import main
from moce.cli.options import PipelineFlags
from moce.documents.charts.parse import parse_table
from moce.evidence.records import Detection, Detections
from moce.experts.detr import COCO_CLASSES
from moce.experts.masks import describe_mask
from moce.pipelines.jobs import Job
from moce.report.images import colours, tinted

DOG, CAT = (40, 60, 200, 240), (260, 30, 380, 120)
PETS = objects(("dog", DOG, 0.999), ("cat", CAT, 0.999))


@pytest.fixture
def report(tmp_path, monkeypatch):
    def report(asked, question, name="out.html", *more, image=PHOTO, status=0, **saving):
        image.save(tmp_path / "in.png", **saving)
        monkeypatch.setattr(PipelineFlags, "build", lambda *_: asked)
        arguments = [tmp_path / "in.png", question, "--report", tmp_path / name, *more]
        monkeypatch.setattr(sys, "argv", ["moce", "answer", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == status
        return tmp_path / name

    return report


def test_pointing_at_or_focusing_a_citation_lights_its_region_alone(report, web):
    path = report(pipeline(Model("Yes."), detr=PETS), "Is there a dog?")
    web.goto(path.as_uri())
    assert (web.requests, lit(web)) == ([path.as_uri()], [])
    assert web.locator(".moce-answer").inner_text() == "yes"
    web.locator("dd .moce-cite").first.hover()
    assert lit(web) == ["E1"]
    web.mouse.move(0, 0)
    assert lit(web) == []
    web.get_by_label("Enlarge").press("Tab")
    assert lit(web) == ["E1"]
    web.get_by_text("not cited").click()
    web.get_by_text("There is a cat").hover()
    assert lit(web) == ["E2"]


@pytest.mark.parametrize("width", [1200, 360])
def test_a_box_lies_on_its_pixels_in_the_upright_picture(report, web, width):
    turned = Image.Exif()
    turned[0x0112] = 6
    sideways = PHOTO.rotate(90, expand=True)
    asked = pipeline(Model("Yes."), detr=PETS)
    web.set_viewport_size({"width": width, "height": 700})
    web.goto(report(asked, "Is there a dog?", image=sideways, exif=turned).as_uri())
    frame = web.locator(".moce-frame").bounding_box()
    box = web.locator(".moce-box[data-e=E1]").bounding_box()
    x, y = box["x"] - frame["x"], box["y"] - frame["y"]
    corners = np.array([x, y, x + box["width"], y + box["height"]]) * 400 / frame["width"]
    assert corners == pytest.approx(DOG, abs=1)
    assert web.locator(".moce-frame img").first.bounding_box() == frame
    assert not overflows(web)


def test_a_parsed_table_is_laid_out_with_its_cited_cells(report, web):
    table = parse_table("TITLE | Sales\nRegion | 2020 | 2021\nNorth | 1 | nan\nEast | 3 | 4")
    asked = pipeline(Model("4", genre="Chart"), deplot=table)
    web.goto(report(asked, "What is the value of East in 2021?", image=PAGE).as_uri())
    rows = [row.locator("th, td").all_inner_texts() for row in web.locator("tr").all()]
    assert rows == [["Region", "2020", "2021"], ["North", "1", ""], ["East", "3", "4"]]
    assert web.locator("td.moce-cited").all_inner_texts() == ["4"]


def test_text_from_anywhere_stays_text(report, web):
    asked = pipeline(
        Model(HOSTILE, genre="Chart"),
        settings={"mode": "experts"},
        deplot=parse_table(f"TITLE | A {HOSTILE}\n{HOSTILE} | {HOSTILE}\n{HOSTILE} | 1"),
    )
    web.goto(report(asked, HOSTILE, image=PAGE).as_uri())
    assert (web.title(), injected(web)) == (HOSTILE, 0)
    for place in (".moce-question", ".moce-answer", "caption", ".moce-evidence"):
        assert HOSTILE in "".join(web.locator(place).all_text_contents())


def test_a_step_that_quotes_the_picture_has_only_its_own_citations(report, web):
    value = "<b>Jo</b> [E1]"
    asked = pipeline(Model(value, genre="Document"), ocr=page("Title", ("Name:", value)))
    web.goto(report(asked, "What is the name?", image=PAGE).as_uri())
    assert "<b>Jo</b>" in web.locator("dd").first.inner_text()
    assert set(web.locator("dd .moce-cite").all_inner_texts()) == {"E2", "E3"}


def test_a_mask_covers_its_own_pixels(report):
    shape = np.zeros((300, 400), bool)
    shape[70:230, 50:100] = shape[200:230, 50:190] = True
    mask = describe_mask(DOG, shape, 0.99, PHOTO, PHOTO.size)
    assert (np.asarray(tinted(mask.runs, "red", PHOTO.size))[..., 3] > 0).tolist() == shape.tolist()
    seen = Detections((Detection("dog", DOG, 0.999),), COCO_CLASSES, masks=(mask,))
    asked = pipeline(Model(mask.colours[0][0]), detr=seen)
    assert 'class="moce-mask' in report(asked, "What colour is the dog?").read_text()


def test_the_png_marks_what_is_cited_and_nothing_else(report):
    asked = pipeline(Model("Yes."), detr=PETS)
    drawn = Image.open(report(asked, "Is there a dog?", "out.png"))
    colour = colours(asked.answer(PHOTO, "Is there a dog?").cited)["E1"]
    assert (
        drawn.getpixel((DOG[0], 150)) == drawn.getpixel((120, DOG[3])) == ImageColor.getrgb(colour)
    )
    assert drawn.crop(CAT).tobytes() == PHOTO.crop(CAT).tobytes()
    assert drawn.crop((0, 300, drawn.width, drawn.height)).getextrema()[0][0] < 100


def test_several_pictures_are_all_shown(report, tmp_path):
    more = ["--option-image", tmp_path / "in.png"] * 3
    html = report(pipeline(Model("B")), "Which?", "out.html", *more).read_text()
    assert (html.count("<figure"), "Option C" in html) == (4, True)
    drawn = Image.open(report(pipeline(Model("B")), "Which? " + "x" * 300, "out.png", *more))
    assert drawn.width > 3 * 400 and drawn.height > 2 * 300


@pytest.mark.parametrize("name", ["in.png", "out.pdf", "absent/out.html"])
def test_a_bad_destination_is_refused_before_any_model_loads(report, tmp_path, name):
    report(pipeline(model := Model()), "What?", name, status=2)
    assert not model.loaded
    assert Image.open(tmp_path / "in.png").tobytes() == PHOTO.tobytes()


def test_a_result_shows_the_view_in_a_notebook_and_is_still_plain_data(web):
    asked = pipeline(model := Model("Yes."), detr=PETS)
    result = asked.answer(PHOTO, "Is there a dog?")
    pixels = weakref.ref(model.prompts[0].pictures[0].image)
    copy = Answer.model_validate_json(result.model_dump_json())
    assert (copy, copy._repr_html_()) == (result, None)
    # Two results on one page do not light each other's regions.
    web.set_content(pickle.loads(pickle.dumps(result))._repr_html_() * 2)
    web.locator("dd .moce-cite").first.hover()
    assert (lit(web), web.locator(".moce-box[data-e=E1]").count()) == (["E1"], 2)
    model.prompts.clear()
    gc.collect()
    assert pixels() is None


@pytest.fixture
def evaluation(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    (tmp_path / "bad.png").write_text("no image")
    rows = [
        ("right", "a.png", "Is there a dog?", "yes", "pets"),
        ("failed", "bad.png", "Is there a cow?", "no", "farm"),
        ("guessed", "a.png", "Is there a tree?", "no", HOSTILE),
        ("backed", "a.png", "Is there a cat?", "no", "pets"),
    ]
    keys = ("id", "image", "question", "answers", "category")
    lines = (json.dumps(dict(zip(keys, row, strict=True))) for row in rows)
    (tmp_path / "q.jsonl").write_text("\n".join(lines))
    return Evaluation("custom", str(tmp_path / "q.jsonl"))


def test_a_run_has_a_page_of_its_misses(evaluation, tmp_path, web):
    report = evaluation.run(pipeline(Model("Yes."), detr=PETS), tmp_path / "run")
    path = tmp_path / "run/misses/index.html"
    assert report.files[-1] == str(path)
    web.goto(path.as_uri())
    assert (web.title(), injected(web)) == ("custom: 3 missed of 4", 0)
    shown = web.locator(".miss:visible > summary")
    assert [text.split()[-1] for text in shown.all_inner_texts()] == ["backed", "failed", "guessed"]
    assert "Expected no, answered yes" in shown.first.inner_text()
    shown.first.click()
    web.locator("dd .moce-cite").first.hover()
    assert lit(web) == ["E2"]
    assert web.locator("img").first.evaluate("i => i.decode().then(() => i.naturalWidth)") == 400
    web.select_option("#category", label="farm (1)")
    shown.click()
    assert "damaged" in web.locator(".miss:visible").inner_text()


def test_the_counts_follow_the_filters_and_an_empty_list_says_so(evaluation, tmp_path, web):
    evaluation.run(pipeline(Model("Yes."), detr=PETS), tmp_path / "run")
    web.goto((tmp_path / "run/misses/index.html").as_uri())
    assert "Showing 3 of the 3" in web.get_by_role("status").inner_text()
    web.select_option("#category", label="farm (1)")
    assert "Showing 1 of the 3" in web.get_by_role("status").inner_text()
    counts = web.locator("#support option").all_inner_texts()
    assert counts == ["all (1)", "supported (0)", "no answer (1)", "unsupported (0)"]
    web.select_option("#support", label="supported (0)")
    assert web.locator(".miss:visible").count() == 0
    assert "No miss on this page fits" in web.get_by_role("status").inner_text()


def test_predictions_get_the_page_too_and_no_miss_is_left_out(evaluation, tmp_path, monkeypatch):
    monkeypatch.setattr(misses, "_PER_PAGE", 2)
    (tmp_path / "p.jsonl").write_text('{"id": "right", "answer": "perhaps"}')
    evaluation.score(tmp_path / "p.jsonl", tmp_path / "run")
    first, second = ((tmp_path / "run/misses" / n).read_text() for n in ("index.html", "3.html"))
    assert first.count('<details class="miss') == second.count('<details class="miss') == 2
    assert "perhaps" in first and 'href="3.html"' in first


def test_a_circular_miss_shows_the_rotation_that_was_wrong():
    turns = [
        Item(Job(n, options=("x", "y")), (a,), "choice", group="1") for n, a in enumerate("AB")
    ]
    assert misses.missed(turns, [ItemScore("0", "", 0.0)], {"0": "A", "1": "A"}) == {"1": 0.0}
