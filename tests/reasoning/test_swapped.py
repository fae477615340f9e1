"""Reasoning with other experts than the default ones, and with a model that writes more."""

import json
import re
from dataclasses import replace

import pytest
from fakes import EXAMPLES, PAGE, PHOTO, Expert, Model, objects, page

from moce import Pipeline
from moce.documents.charts.parse import parse_table
from moce.evidence.records import (
    Detection,
    Detections,
    Label,
    Labels,
    Mask,
    Masks,
    Passage,
    Passages,
    RunLengths,
)
from moce.experts.base import detection
from moce.schema.backend import JsonGrammar, Reply

pytestmark = pytest.mark.weights

BOX = (10, 10, 90, 90)
DOG = objects(("dog", BOX, 0.999))
SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class Listening(Expert):
    def __init__(self, observation, **card):
        super().__init__("any", observation)
        self.card = self.card.model_copy(update=card)

    def run(self, image, request):
        self.request = request
        return self.observation


class Prompted(Listening):
    """Like OWL-ViT, it finds `there` whatever is said of it."""

    def __init__(self, *there):
        super().__init__(DOG, classes=None, prompt="nouns")
        self.there = there

    def run(self, image, request):
        found = [Detection(n, BOX, 0.99) for n in request.nouns if n.split()[-1] in self.there]
        return Detections(tuple(found), request.nouns, prompted=True)


class Writer(Model):
    def __init__(self, written, *arguments, **more):
        super().__init__(*arguments, **more)
        self.written = written

    def generate(self, prompt, *, grammar=None, **more):
        if isinstance(grammar, JsonGrammar):
            # A plan may name a row or a column by its words, in braces.
            leaves = re.findall(r"(?m)^(L\d+): \(.*?\) (.*?)(?: = .*)?$", prompt.text)
            text = json.dumps(self.written)
            for name, words in leaves:
                text = text.replace(f"{{{words}}}", name)
            return Reply(text, 0.5)
        return super().generate(prompt, grammar=grammar, **more)


@pytest.fixture
def ask(embedder):
    def ask(question, model, image=PHOTO, settings=None, **experts):
        overrides = {"router.experts": list(experts), "cache.enabled": False} | (settings or {})
        asked = Pipeline(overrides=overrides, backend=model, embedder=embedder, experts=experts)
        return asked.answer(image, question)

    return ask


@pytest.mark.parametrize(
    ("question", "expert"), [("Is there a dog?", "detr"), ("Is there a ladder?", "owl")]
)
def test_the_first_detector_that_knows_the_noun_is_called(ask, question, expert):
    result = ask(
        question, Model("Yes.", sure=0.99), detr=Listening(DOG), owl=Prompted("ladder", "dog")
    )
    assert (result.answer, result.support, result.experts) == ("yes", "supported", [expert])


@pytest.mark.parametrize(
    ("question", "own"),
    [
        ("Is there a broken vase?", "yes"),
        ("Is there a vase on a shelf?", "yes"),
        ("How many vases are there?", "1"),
        ("Is there a tree?", "no"),
        ("Is there a tree?", "yes"),
        ("What colour is the vase?", "green"),
    ],
)
def test_a_prompted_detector_proves_no_modifier_count_or_absence(ask, question, own):
    result = ask(question, Model(own, sure=0.95), owl=Prompted("vase", "shelf"))
    assert (result.answer, result.support, result.experts) == (own, "unsupported", ["owl"])


def test_another_detectors_score_is_weighed_on_detrs_scale_and_shown_on_its_own(ask):
    assert detection("dog", BOX, 0.2, sure=0.2).score == 0.9
    seen = replace(DOG, items=(detection("dog", BOX, 0.45, sure=0.2),))
    result = ask("Is there a dog?", Model("Yes."), yolo=Listening(seen))
    assert [(item.text, item.score) for item in result.cited] == [("There is a dog", 0.45)]


def test_a_detectors_own_mask_spares_the_segmenter(ask):
    mask = Mask(BOX, BOX, RunLengths((300, 400), (0, 120_000)), 0.9, (("brown", 1.0),))
    model, sam = Model("Brown.", sure=0.3), Listening(Masks((mask,)), needs=("objects",))
    question = "What colour is the dog?"
    assert ask(question, model, yolo=Listening(DOG), sam=sam).experts == ["yolo", "sam"]
    result = ask(question, model, yolo=Listening(replace(DOG, masks=(mask,))), sam=sam)
    assert (result.experts, result.evidence[1].type) == (["yolo"], "REGION")


@pytest.mark.parametrize(
    ("question", "boxes", "support"),
    [
        ("What breed is the dog?", (BOX,), "supported"),
        ("What is this?", (), "supported"),
        ("What kind of collar is this?", (), "unsupported"),
    ],
)
def test_the_classifier_gets_the_region_that_is_asked_about(ask, question, boxes, support):
    classifier = Listening(Labels((Label("beagle", 0.95, *boxes),)))
    result = ask(question, Model("Beagle."), detr=Listening(DOG), classifier=classifier)
    assert (classifier.request.boxes, result.answer, result.support) == (boxes, "beagle", support)


def test_the_classifier_is_left_out_of_other_questions(ask):
    classifier = Listening(Labels(()), classes=("pizza", "salad"))
    assert ask("Is there a pizza?", Model("Yes."), classifier=classifier).experts == []


@pytest.mark.parametrize(
    ("read", "support"), [("Dana Lee", "supported"), ("Kim Roe", "unsupported")]
)
def test_a_readers_answer_counts_only_if_it_is_in_print(ask, read, support):
    reader = Listening(Passages((Passage(read, role="answer"),)), prompt="question")
    lines = Listening(page("Memo to all staff", "With thanks, Dana Lee"))
    model = Model(read, genre="Document", sure=0.9)
    result = ask("Who wrote it?", model, PAGE, ocr=lines, own=reader)
    assert reader.request.question == "Who wrote it?"
    assert ((result.answer, result.support) == (read, "supported")) == (support == "supported")


def step(op, *arguments):
    return {"op": op, "of": arguments}


PLANS = {"bloom.verbalizer": "generated", "bloom.plans": True}
NORTH, EAST, WEST = (step("lookup", f"{{{row}}}", "{Sales}") for row in ("North", "East", "West"))
PRODUCT = "What is North plus East, multiplied by West?"


@pytest.fixture
def planned(ask):
    def planned(question, own, *steps):
        table = parse_table("Region | Sales \n North | 40 \n East | 60 \n West | 20")
        table = replace(table, items=tuple(replace(c, check="confirmed") for c in table.items))
        model = Writer({"steps": steps}, own, genre="Chart")
        return ask(question, model, PAGE, PLANS, deplot=Listening(table))

    return planned


def test_a_written_plan_does_what_no_search_would(planned):
    steps = NORTH, EAST, step("plus", "S1", "S2"), WEST, step("times", "S3", "S4")
    result = planned(PRODUCT, "2000", *steps)
    assert (result.answer, result.warnings) == ("2000", [])
    assert {item.ref.cell for item in result.cited} == {(0, 1), (1, 1), (2, 1)}
    assert not any("times" in one.text for one in planned(PRODUCT, "2000").steps)


@pytest.mark.parametrize(
    ("own", "steps"),
    [("60", [NORTH, WEST, step("plus", "S1", "S2")]), ("40", [EAST, NORTH])],
)
def test_a_written_plan_that_strays_from_the_question_supports_nothing(planned, own, steps):
    assert planned("What is the sum of North and East?", own, *steps).support != "supported"


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([step("eval", "L1")], "did not follow its JSON schema"),
        ([step("lookup", "L999", "L1")], "did not follow its JSON schema"),
        ([step("lookup", "{Sales}", "{North}")], 'cannot run its step "lookup"'),
        ([NORTH, step("plus", "S1", "S2")], "refers to a step that comes later"),
        ([step("highest", "{all rows}", "{Sales}")], "gives no answer to this question"),
    ],
)
def test_a_faulty_plan_is_a_warning(planned, steps, fault):
    assert planned(PRODUCT, "7", *steps).warnings == [f"the model's plan {fault}, and was left out"]


@pytest.mark.parametrize(
    ("choice", "called", "warned"),
    [
        ({"sam": True, "detr": False, "ocr": True}, ["ocr", "detr", "sam"], False),
        ({"sam": False, "detr": False, "ocr": False}, [], False),
        ({"shell": True}, ["detr"], True),
    ],
)
def test_the_model_can_be_the_router(ask, choice, called, warned):
    experts = {"sam": Listening(Masks(()), needs=("objects",)), "detr": Listening(DOG)}
    model, settings = Writer(choice, "Yes."), {"router.by": "model"}
    result = ask("Is there a dog?", model, PHOTO, settings, **experts, ocr=Listening(page()))
    assert (result.experts, bool(result.warnings)) == (called, warned)


def test_in_the_papers_flow_the_answerers_word_is_final(embedder):
    model = Model("No.", stubborn=True, draft="LIST: a dog [E1].\nFINAL: yes")
    asked = Pipeline("paper", backend=model, embedder=embedder, experts={"detr": Listening(DOG)})
    result, trace = asked.trace(PHOTO, "Is there a dog?")
    drafting, answering = model.prompts
    assert (drafting.pictures, "[E1] There is a dog" in drafting.context) == ((), True)
    assert (len(answering.pictures), model.draft in answering.text) == (1, True)
    assert (result.answer, result.support, trace.plan) == ("no", "unsupported", None)


def test_a_real_model_writes_routes_and_plans_that_fit_their_schemas():
    settings = PLANS | {"router.by": "model", "router.experts": "ocr", "answerer.model": SMOL}
    asked = Pipeline(overrides=settings | {"answerer.closer_edge": 0, "bloom.max_tokens": 200})
    generate, replies = asked.backend.generate, []

    def recorded(prompt, **more):
        reply = generate(prompt, **more)
        replies.extend(
            [json.loads(reply.text)] if isinstance(more.get("grammar"), JsonGrammar) else []
        )
        return reply

    asked.backend.generate = recorded
    result = asked.answer(EXAMPLES / "receipt.png", "What stands beside Cash?")
    assert [list(reply) for reply in replies] == [["ocr"], ["steps"]]
    assert not any("schema" in warning for warning in result.warnings)
