"""Each built-in expert, on real weights where they can be had and on random ones otherwise."""

import os
import subprocess
import sys

import numpy as np
import pytest
import tiny
import torch
from fakes import EXAMPLES, PAGE, PHOTO, Model
from PIL import Image

from moce import InputError, MoceError, Pipeline
from moce.evidence.geometry import iou
from moce.evidence.records import Document
from moce.experts.conformance import check_expert
from moce.experts.got_ocr.expert import looping
from moce.experts.registry import expert_names
from moce.experts.yolo import import_ultralytics
from moce.schema.expert import Request

pytestmark = pytest.mark.weights

COFFEE = Image.open(EXAMPLES / "coffee.jpg")
RECEIPT = Image.open(EXAMPLES / "receipt.png").convert("RGB")
RESNET = "timm/resnet18.a1_in1k"


def expert(name, **settings):
    overrides = {f"experts.{name}.{key}": value for key, value in settings.items()}
    return Pipeline(overrides=overrides | {"router.experts": name}).experts[name]


def yolo_file(folder, design):
    """An untrained network of two classes, whose coarsest level takes everything for a dent."""
    import_ultralytics()
    from ultralytics.nn import tasks

    torch.manual_seed(0)
    network = tasks.SegmentationModel if "seg" in design else tasks.DetectionModel
    model = network(f"{design}.yaml", nc=2, verbose=False).requires_grad_(False)
    model.names = {0: "scratch", 1: "deep_dent"}
    head = model.model[-1]
    head.cv3[-1][-1].bias[1] = 1.0
    head.cv2[-1][-1].bias.view(4, -1)[:, 1] = 20
    if "seg" in design:
        head.cv4[-1][-1].bias.fill_(1.0)
        head.proto.cv3.bn.bias.fill_(1.0)
    task = "segment" if "seg" in design else "detect"
    torch.save({"model": model, "train_args": {"task": task, "imgsz": 128}}, folder / "own.pt")
    return str(folder / "own.pt")


@pytest.fixture(scope="module")
def got(tmp_path_factory):
    return tiny.got_ocr(tmp_path_factory.mktemp("got"))


SETTINGS = {
    "detr": lambda folder: {"side": 320},
    "sam": lambda folder: {"model": tiny.sam(folder)},
    "deplot": lambda folder: {"max_patches": 256, "max_tokens": 24},
    "ocr": lambda folder: {},
    "pix2struct": lambda folder: {"model": tiny.pix2struct(folder, is_vqa=True), "max_tokens": 4},
    "got-ocr": lambda folder: {"model": tiny.got_ocr(folder), "max_tokens": 8},
    "owl": lambda folder: {},
    "yolo": lambda folder: {"model": yolo_file(folder, "yolo11n-seg")},
    "classifier": lambda folder: {"model": RESNET},
    "reader": lambda folder: {},
}


@pytest.mark.parametrize("name", expert_names()[: len(SETTINGS)])
def test_every_built_in_expert_conforms(name, tmp_path):
    records = check_expert(expert(name, **SETTINGS[name](tmp_path)), [COFFEE])
    assert records or name in ("pix2struct", "deplot", "reader")


def test_cards_need_no_download_and_no_model_library():
    script = (
        "import sys; from moce.cli.experts import experts; experts(every=True);"
        "assert not {'torch', 'transformers', 'huggingface_hub', 'openai'} & sys.modules.keys()"
    )
    listed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(name in listed for name in SETTINGS)


def test_owl_finds_what_detr_has_no_class_for(embedder):
    asked = Pipeline(
        overrides={"router.experts": "detr,owl"},
        backend=Model("Yes.", sure=0.99),
        embedder=embedder,
    )
    result = asked.answer(COFFEE, "Is there a saucer?")
    assert (result.answer, result.support, result.experts) == ("yes", "supported", ["owl"])
    assert iou(result.cited[0].ref.bbox, (76, 70, 480, 390)) > 0.7
    assert not asked.experts["owl"].run(COFFEE, Request(nouns=("giraffe",))).items


def test_owlv2_boxes_are_placed_in_the_picture_and_not_in_its_padding(tmp_path):
    found = expert("owl", model=tiny.owlv2(tmp_path), threshold=0.01).run(
        PHOTO.resize((400, 200)), Request(nouns=("cup",))
    )
    # Four patches to the padded square's side, each centred on its lower right corner.
    assert max(iou(one.box, (150, 50, 250, 150)) for one in found.items) > 0.95
    assert len(found.items) == 8


def test_the_classifier_names_a_picture_or_a_region():
    classifier = expert("classifier", model=RESNET)
    assert classifier.run(COFFEE, Request()).items[0].name == "espresso"
    page = PAGE.resize((2000, 1500))
    page.paste(COFFEE, (1000, 900))
    region = (1000, 900, 1000 + COFFEE.width, 900 + COFFEE.height)
    best = classifier.run(page, Request((region,))).items[0]
    assert (best.name, best.box) == ("espresso", region)


def test_the_classifier_takes_a_users_own_timm_model(tmp_path, embedder):
    import timm

    model = timm.create_model("test_vit", num_classes=2).requires_grad_(False)
    model.head.weight.zero_()
    model.head.bias[1] = 4
    timm.models._hub.save_for_hf(
        model, tmp_path, {"label_names": ["sharp", "blurry"]}, safe_serialization=True
    )
    settings = {"router.experts": "classifier", "experts.classifier.model": str(tmp_path)}
    asked = Pipeline(overrides=settings, backend=Model("No."), embedder=embedder)
    result = asked.answer(PHOTO, "Is the picture sharp?")
    assert (result.answer, result.support) == ("no", "supported")
    assert [(e.text, e.score) for e in result.cited] == [
        ('The picture is of the class "blurry"', 0.982)
    ]


@pytest.mark.parametrize("design", ["yolo11n", "yolo11n-seg"])
def test_yolo_gives_what_ultralytics_does_for_a_users_weights(tmp_path, design):
    file, threads = yolo_file(tmp_path, design), torch.get_num_threads()
    found = expert("yolo", model=file).run(PHOTO.resize((512, 384)), Request())
    assert torch.get_num_threads() == threads
    (stock,) = (
        import_ultralytics()
        .YOLO(file)
        .predict(PHOTO.resize((128, 96)), conf=0.15, retina_masks=True, device=torch.device("cpu"))
    )
    assert found.classes == ("scratch", "deep dent")
    assert len(found.items) > 1
    assert np.allclose([one.box for one in found.items], stock.boxes.xyxy * 4, atol=1.01)
    assert np.allclose([one.reported for one in found.items], stock.boxes.conf, atol=1e-3)
    areas = [] if stock.masks is None else (stock.masks.data.sum((1, 2)) * 16).tolist()
    assert [sum(mask.runs.counts[1::2]) for mask in found.masks] == areas
    assert bool(areas) == ("seg" in design)


def test_yolo_runs_no_code_in_a_checkpoint(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(MoceError, match="could not load"):
        expert("yolo", model=str(tmp_path / "trap.pt")).load()
    assert not (tmp_path / "sprung").exists()


def test_ultralytics_leaves_the_reading_of_images_alone():
    import_ultralytics()
    assert Image.open.__module__ == "PIL.Image"


def test_yolo_says_what_it_lacks(monkeypatch):
    with pytest.raises(InputError, match=r"gone\.pt is neither a \.pt file"):
        expert("yolo", model="gone.pt").load()
    monkeypatch.setitem(sys.modules, "ultralytics", None)
    with pytest.raises(MoceError, match=r"pip install 'moce\[yolo\]'$"):
        expert("yolo").load()


@pytest.mark.parametrize("is_vqa", [True, False])
def test_pix2struct_is_asked_the_question_only_if_it_was_trained_so(tmp_path, embedder, is_vqa):
    settings = {"router.experts": "pix2struct", "experts.pix2struct.max_tokens": 4}
    settings["experts.pix2struct.model"] = tiny.pix2struct(tmp_path, is_vqa=is_vqa)
    asked = Pipeline(overrides=settings, backend=Model("13.80"), embedder=embedder)
    result = asked.answer(RECEIPT, "What is the total?")
    assert (result.experts, result.evidence) == (["pix2struct"], [])
    assert "had not ended" in result.warnings[0]
    reader = asked.experts["pix2struct"].model
    reader.read = lambda image, instruction, **_: (f"[{instruction}]", True)
    text = asked.answer(PAGE, "What is it?").evidence[0].text
    assert text == (
        'The reader\'s answer is "[What is it?]"' if is_vqa else 'The reader\'s summary is "[]"'
    )


def test_pix2struct_reads_with_trained_weights_of_its_architecture():
    reader = expert("pix2struct", model="google/deplot", max_patches=1024)
    request = Request(question="Generate underlying data table of the figure below:")
    (passage,) = reader.run(Image.open(EXAMPLES / "chart.png").convert("RGB"), request).items
    assert "North | 41.5" in passage.text


def test_got_ocr_is_not_run_on_a_picture_without_text(got):
    reader = expert("got-ocr", model=got)
    reader.transcribe = None
    assert reader.run(COFFEE, Request()) == Document(())


def test_got_ocr_is_stopped_in_a_loop_and_none_of_that_is_evidence(got):
    reader = expert("got-ocr", model=got)
    reader.load()
    passes = []
    reader.model.register_forward_hook(lambda *_: passes.append(1))
    page = reader.run(RECEIPT, Request())
    assert 256 <= len(passes) < 400 < reader.options.max_tokens
    assert page.items == expert("ocr").run(RECEIPT, Request()).items
    assert "looped" in page.warnings[0]


def test_got_ocr_stops_at_the_end_of_its_turn(got):
    reader = expert("got-ocr", model=got)
    reader.load()
    script = iter(reader.processor.tokenizer.encode("Total \\$5<|im_end|>more"))

    def follow(layer, inputs, logits):
        logits[..., next(script)] = 99

    reader.model.lm_head.register_forward_hook(follow)
    assert reader.transcribe(RECEIPT) == ("Total \\$5", True)


def test_a_row_of_equal_cells_is_no_loop():
    assert not looping([*range(200), *[7, 8] * 100])
    assert looping([*range(200), *[7, 8, 9] * 100])


def test_the_papers_flow_runs_whole_with_a_small_answerer_standing_in(got, tmp_path):
    settings = {
        "answerer": {"model": "HuggingFaceTB/SmolVLM-256M-Instruct", "edge": 512},
        "bloom.max_tokens": 32,
        "experts.got-ocr": {"model": got, "max_tokens": 8},
        "experts.pix2struct": {"model": tiny.pix2struct(tmp_path, is_vqa=True), "max_tokens": 4},
        "experts.deplot": {"max_patches": 1024},
        "experts.sam.model": tiny.sam(tmp_path / "sam"),
    }
    paper = Pipeline("paper", overrides=settings)
    for image, question, experts, kinds in [
        (
            "chart.png",
            "Which region is highest?",
            ["got-ocr", "pix2struct", "deplot"],
            {"TEXT", "TABLE"},
        ),
        ("coffee.jpg", "What colour is the cup?", ["detr", "sam"], {"ENTITY", "REGION"}),
    ]:
        result, trace = paper.trace(EXAMPLES / image, question)
        assert (result.experts[-len(experts) :], trace.plan, result.support) == (
            experts,
            None,
            "unsupported",
        )
        assert kinds <= {item.type for item in result.evidence}
        assert result.answer and trace.draft
