"""A user's own expert, with no change to moce."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from fakes import EXAMPLES, PAGE, PHOTO, Expert, Model, NoEmbedder, objects, page, pipeline
from PIL import Image

from moce import InputError, MoceError, Pipeline
from moce.cli.experts import experts
from moce.evidence.records import Detection, Detections, Label, Labels
from moce.experts.conformance import check_expert
from moce.schema.expert import Card
from moce.schema.runtime import Options

LINK = "https://example.org/menu"


def with_code():
    code = Image.fromarray(cv2.QRCodeEncoder.create().encode(LINK))
    image = PHOTO.resize((600, 450))
    image.paste(code.resize((232, 232), Image.Resampling.NEAREST), (300, 100))
    return image


def swapped(settings):
    settings = {"answerer.length": "short"} | settings
    return Pipeline(overrides=settings, backend=Model("Hello."), embedder=NoEmbedder())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", *install, EXAMPLES / "qr-expert"], check=True)
    return folder


def test_the_installed_example_is_routed_to_and_cited(site, monkeypatch, tmp_path, capsys):
    with pytest.raises(InputError, match="unknown expert 'qr'"):
        swapped({"router.experts": "qr"})
    monkeypatch.syspath_prepend(site)
    assert "qr" not in swapped({}).experts
    asked = swapped({"router.experts": "qr"})
    result = asked.answer(with_code(), "What does the QR code say?")
    (cited,) = result.cited
    assert (result.answer, result.support, cited.expert) == (LINK, "supported", "qr")
    assert np.allclose(cited.ref.bbox, (316, 116, 516, 316), atol=4)
    assert asked.answer(with_code(), "What is the weather like?").experts == []
    assert asked.answer(with_code(), "Who made the QR code?").support == "unsupported"
    with_code().save(tmp_path / "code.png")
    experts(check=["qr"], image=[tmp_path / "code.png"])
    assert capsys.readouterr().out == "qr conforms (records checked: 1)\n"
    assert len((EXAMPLES / "qr-expert/moce_qr.py").read_text().splitlines()) < 40


class ScratchOptions(Options):
    score: float = 0.5


class Scratches:
    card = Card(name="x", summary="", model="m", provides="objects", cost=1, classes=("scratch",))
    identity = "m@1"

    def __init__(self, options: ScratchOptions, runtime):
        self.options = options

    def load(self):
        pass

    def run(self, image, request):
        return Detections((Detection("scratch", (1, 1, 9, 9), self.options.score),), ("scratch",))


@pytest.fixture
def by_path(monkeypatch):
    monkeypatch.setitem(sys.modules, "workshop", sys.modules[__name__])
    return {"router.experts": "detr,marks", "experts.marks.import_path": "workshop:Scratches"}


def test_an_import_path_with_its_own_settings_works_beside_another_detector(by_path):
    asked = swapped(by_path | {"experts.marks.score": "0.99"})
    for one in (asked, asked.afresh()):
        result = one.answer(PHOTO, "Is there a scratch?")
        assert (result.answer, [(e.expert, e.score) for e in result.cited]) == (
            "yes",
            [("marks", 0.99)],
        )
    assert asked.settings()["experts"]["marks"]["score"] == 0.99


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("scor", "1", "unknown setting 'experts.marks.scor'; valid here: score"),
        ("import_path", "workshop:Gone", "could not import the expert 'workshop:Gone'"),
        ("import_path", "workshop:LINK", "is no expert"),
    ],
)
def test_a_wrong_path_or_setting_is_one_line(by_path, key, value, message):
    with pytest.raises(InputError, match=message):
        swapped(by_path | {f"experts.marks.{key}": value})


def failing(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize(
    ("run", "warning"),
    [
        (failing(RuntimeError("out of memory\nmore")), "RuntimeError: out of memory"),
        (lambda *_: objects(("dog", (0, 0, 999, 9), 0.99)), "inside a frame of (400, 300)"),
        (lambda *_: None, "it gave NoneType, and its card promises objects"),
    ],
)
def test_an_expert_that_fails_is_a_warning_and_is_tried_again_later(run, warning):
    asked = pipeline(
        Model("No."), settings={"cache.enabled": True}, detr=objects(("dog", (1, 1, 9, 9), 0.999))
    )
    asked.calibrated = True
    detector = asked.experts["detr"]
    detector.run = run
    result = asked.answer(PHOTO, "Is there a dog?")
    assert (result.answer, result.support, result.confidence) == ("no", "unsupported", None)
    assert (result.experts, result.evidence) == ([], [])
    (said,) = result.warnings
    assert said.startswith("detr failed") and said.endswith(warning)
    del detector.run
    assert asked.answer(PHOTO, "Is there a dog?").experts == ["detr"]


def test_an_expert_that_cannot_load_is_an_error():
    asked = pipeline(ocr=page("a"))
    asked.experts["ocr"].load = failing(OSError("no such file"))
    with pytest.raises(MoceError, match=r"^could not load the expert ocr: no such file$"):
        asked.answer(PAGE, "What?")


def drifting():
    expert = Expert("x", Labels(()))
    names = map(str, range(99))
    expert.run = lambda *_: Labels((Label(next(names)),))
    return expert


def drawing():
    expert = Expert("x", Labels(()))
    expert.run = lambda image, _: image.putpixel((0, 0), (1, 2, 3)) or Labels(())
    return expert


@pytest.mark.parametrize(
    ("expert", "breach"),
    [
        (Expert("x", objects(("dog", (0, 0, 5, 5), 0.9))), r"frame of \(1, 1\)"),
        (Expert("x", objects(("dog", (0, 0, 0.5, 1), 0.9))), "whole pixels"),
        (Expert("x", objects(("dog", (0, 0, 1, 1), 90))), "between 0 and 1"),
        (Expert("x", objects(("dodo", (0, 0, 1, 1), 0.9))), "not among its classes"),
        (Expert("x", objects(("dog", (0, 0, 1, 1), np.float32(0.9)))), "more than tuples"),
        (Expert("x", replace(objects(), items=[])), "more than tuples"),
        (drifting(), "second run"),
        (drawing(), "changed the image"),
    ],
)
def test_the_conformance_test_finds_breaches(expert, breach):
    with pytest.raises(AssertionError, match=breach):
        check_expert(expert)
