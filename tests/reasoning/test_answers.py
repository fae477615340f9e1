"""The whole pipeline with the shipped weights, over given evidence and a scripted answerer."""

from dataclasses import replace

import pytest
from fakes import PAGE, PHOTO, Model, missed, objects, page, pipeline

from moce import Pipeline
from moce.documents.charts.parse import parse_table
from moce.evidence.records import Mask, Masks, RunLengths
from moce.schema.answer import LEVELS

pytestmark = pytest.mark.weights

ROOM = objects(
    ("vase", (10, 10, 50, 90), 0.998),
    ("vase", (60, 10, 100, 90), 0.997),
    ("person", (150, 20, 230, 280), 0.999),
    ("bicycle", (260, 150, 390, 290), 0.998),
    ("couch", (0, 200, 120, 290), 0.997),
    ("tv", (300, 10, 390, 80), 0.998),
)
TABLE = "Year | Exports | Median age \n 2018 | 41.5 | 30 \n 2019 | 28 | 31 \n 2020 | 67 | 35"
RECEIPT = page(
    "CORNER HARDWARE LTD",
    "7 Mill Road",
    "Leeds LS1 4AP",
    "Tel: 0113 496 0000",
    ("Date: 04/03/18", "Cashier: 12"),
    ("Hammer", "9.00"),
    ("Subtotal", "9.00"),
    ("Tax", "1.80"),
    ("Total", "10.80"),
    ("Cash", "20.00"),
    ("Change", "9.20"),
)


@pytest.fixture
def photo(embedder):
    return lambda question, own, **model: pipeline(Model(own, **model), embedder, detr=ROOM).answer(
        PHOTO, question
    )


@pytest.fixture
def chart(embedder):
    def ask(question, own="1.", table=None, options=(), settings=None, **model):
        table = table or parse_table(TABLE)
        table = replace(
            table,
            items=tuple(
                c if c.check != "unchecked" else replace(c, check="confirmed") for c in table.items
            ),
        )
        return pipeline(
            Model(own, genre="Chart", **model), embedder, settings, deplot=table
        ).answer(PAGE, question, options=options)

    return ask


@pytest.fixture
def receipt(embedder):
    def ask(question, own="Hmm.", lines=RECEIPT):
        return pipeline(Model(own, genre="Document"), embedder, ocr=lines).answer(PAGE, question)

    return ask


@pytest.mark.parametrize(
    ("question", "answer", "cited"),
    [
        ("Is there a sofa in the picture?", "yes", "There is a couch"),
        ("can you see any vehicels?", "yes", "There is a bicycle"),
        ("Is there a dog?", "no", "No dog was detected"),
        ("How many bicycles are there?", "1", "There is a bicycle"),
        ("Is the person left or right of the bike?", "left", "The person is left of the bicycle"),
        ("On which side of the person is the bike?", "right", "The bicycle is right of the person"),
    ],
)
def test_objects(photo, question, answer, cited):
    result = photo(question, answer, sure=0.99)
    assert (result.answer, result.support) == (answer, "supported")
    assert cited in [item.text for item in result.cited]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many exports were there in 2019?", "28"),
        ("What was the median age in 2020?", "35"),
        ("What is the median of exports?", "41.5"),
        ("In which year were exports lowest?", "2019"),
        ("How much higher were exports in 2020 than in 2018?", "25.5"),
        missed("Subtract exports in 2020 from exports in 2019", "-39"),
        ("What is the sum of the two largest exports?", "108.5"),
        ("average exports 2018 to 2020", "45.5"),
        ("In how many years were exports above 40?", "2"),
        missed("What is the ratio of the highest exports to the lowest exports?", "2.3929"),
        ("Were exports in 2019 greater than in 2018?", "no"),
        ("Which year had the second highest exprots?", "2018"),
    ],
)
def test_tables(chart, question, answer):
    assert chart(question).answer == answer


def test_a_sum_is_staged_and_cites_its_cells(chart):
    result = chart("What is the difference between exports in 2020 and 2018?")
    assert result.support == "supported"
    assert [step.level for step in result.steps] == list(LEVELS[3:])
    assert {item.ref.cell for item in result.cited} == {(2, 1), (0, 1)}


def test_a_computed_value_picks_its_option(chart):
    assert chart("What were exports in 2020?", "A", options=["28", "67", "35"]).answer == "B"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the total?", "10.80"),
        ("How much did I pay?", "10.80"),
        ("What is the subtotal?", "9.00"),
        ("When was this bought?", "04/03/18"),
        ("Which store is this?", "CORNER HARDWARE LTD"),
        ("Where is the shop?", "7 Mill Road Leeds LS1 4AP"),
        ("What is the phone number?", "0113 496 0000"),
        ('What is under "Cashier"?', "12"),
    ],
)
def test_text_is_copied_as_printed(receipt, question, answer):
    result = receipt(question)
    assert result.answer == answer
    assert any(answer.split()[0] in item.text for item in result.cited)


@pytest.mark.parametrize(
    "question",
    [
        "Is there a person riding a bike?",
        "Is there a tree?",
        "Is there a woman in the picture?",
        "Is the TV on in the picture?",
        "Is there a bicycle shop?",
        "Is the person behind the bicycle?",
        "Is the person facing the bicycle?",
        "Is the person touching the bicycle?",
        "Is there an animal?",
    ],
)
def test_what_boxes_cannot_show_is_left_to_the_model(photo, question):
    for own in ("yes", "no"):
        result = photo(question, own)
        assert (result.answer, result.support) == (own, "unsupported")
        assert result.cited
        assert any("nconfirmed" in step.text for step in result.steps)


@pytest.mark.parametrize("question", ["What is the sum of exports?", "What is the highest export?"])
def test_a_cut_or_contradicted_table_proves_no_total(chart, question):
    whole = parse_table(TABLE)
    doubted = replace(
        whole, items=(replace(whole.items[0], check="contradicted"), *whole.items[1:])
    )
    own = chart(question).answer
    assert chart(question, own).support == "supported"
    for table in (replace(whole, complete=False), doubted):
        assert chart(question, own, table).support != "supported"


def test_a_table_proves_nothing_about_another_quantity(chart):
    table = parse_table("Year | Revenue \n 2018 | 5 \n 2019 | 6")
    assert chart("What was the revenue in 2019?", "6", table).support == "supported"
    assert chart("What was the profit in 2019?", "6", table).support != "supported"


def test_one_line_with_a_key_is_a_document(receipt):
    assert receipt("What is the total?", lines=page("Total: 42.50")).answer == "42.50"


def test_a_rival_reading_is_shown(receipt):
    lines = page(
        "Order form",
        ("Name:", "Alpha"),
        "",
        "",
        "",
        ("Name:", "Omega"),
        "",
        "",
        "Thanks",
        *["End"] * 9,
    )
    result = receipt("What is the name?", lines=lines)
    assert result.support != "supported"
    assert {result.answer, *result.alternatives} >= {"Alpha", "Omega"}


def test_what_is_not_in_the_picture_is_null(receipt, chart, photo):
    assert receipt("What is the passport number?", "0113 496 0000.").answer is None
    assert chart("What were exports in 1990?", "28.").answer is None
    regions = parse_table("Region | Sales \n North | 41.5 \n East | 67")
    assert chart("What are sales in the Midwest?", "67.", regions).support == "unsupported"
    assert photo("What colour is the dog?", "Brown.").answer is None


def test_disagreement_is_a_conflict_that_names_the_loser(chart):
    always = {"answerer.ask": "always"}
    result = chart("What were exports in 2020?", "68.", settings=always, stubborn=True)
    assert result.support == "conflict"
    assert {result.answer, *result.alternatives} == {"67", "68"}


def test_confidence_is_null_for_what_was_never_calibrated(photo):
    assert Pipeline(overrides={"cache.enabled": False}).calibrated
    assert not Pipeline(overrides={"answerer.edge": 700}).calibrated
    assert photo("Is there a vase?", "Yes.").confidence is None


def test_a_generated_draft_reaches_the_answerer_but_false_citations_not_the_user(embedder):
    draft = "\n".join(f"{level}: a vase [E1] [E99]." for level in LEVELS[:-1]) + "\nFINAL: yes"
    model = Model("Yes.", draft=draft)
    asked = pipeline(model, embedder, {"bloom.verbalizer": "generated"}, detr=ROOM)
    result, trace = asked.trace(PHOTO, "Is there a vase?")
    assert draft == trace.draft
    assert draft in model.prompts[-1].text
    assert (result.steps[0].text, result.steps[0].cites) == ("a vase [E1].", ["E1"])


def test_a_generated_draft_that_cites_other_evidence_is_not_shown(embedder):
    draft = "\n".join(f"{level}: a vase [E4]." for level in LEVELS[:-1]) + "\nFINAL: yes"
    settings = {"bloom.verbalizer": "generated"}
    asked = pipeline(Model("Yes.", draft=draft), embedder, settings, detr=ROOM)
    result = asked.answer(PHOTO, "Is there a vase?")
    assert result.cited and all("vase" in item.text for item in result.cited)


def test_a_named_picture_is_the_one_that_is_cited(embedder):
    asked = pipeline(Model("Yes."), embedder, detr=ROOM)
    result = asked.answer([PHOTO, PHOTO.rotate(180)], "Is there a person in the second image?")
    assert [item.ref.image for item in result.cited] == [1]


@pytest.mark.parametrize(
    ("mode", "pasted", "edge"), [("experts", True, 512), ("bare", False, None)]
)
def test_the_ablations(embedder, mode, pasted, edge):
    model = Model("No.")
    result = pipeline(model, embedder, {"mode": mode}, detr=ROOM).answer(PHOTO, "Is there a vase?")
    (prompt,) = model.prompts
    assert (result.answer, result.support, result.steps) == ("no", "unsupported", [])
    assert ("There is a vase" in prompt.context, prompt.edge) == (pasted, edge)


@pytest.mark.parametrize(
    ("question", "own"), [("Is there a woman?", "no"), ("How many women are there?", "0")]
)
def test_a_doubtful_person_proves_nothing_about_women(question, own):
    seen = objects(("person", (150, 20, 230, 280), 0.85))
    settings = {"router.experts": ["detr"], "cache.enabled": False}
    scripted = pipeline(Model(own, sure=0.95), detr=seen)
    asker = Pipeline(overrides=settings, backend=scripted.backend, experts=scripted.experts)
    assert asker.answer(PHOTO, question).support == "unsupported"


@pytest.mark.parametrize(("sure", "masks"), [(0.3, 1), (0.7, 0)])
def test_a_mask_is_drawn_only_when_the_model_is_unsure_of_a_colour(sure, masks):
    box = (10, 10, 50, 90)
    red = Masks((Mask(box, box, RunLengths((300, 400), (120_000,)), 0.99, (("red", 1.0),)),))
    model = Model("Blue", sure=sure, stubborn=True)
    asker = pipeline(model, detr=objects(("vase", box, 0.99)), sam=red)
    result = asker.answer(PHOTO, "What colour is the vase?")
    assert any(item.ref.mask for item in result.cited) == bool(masks)
    assert asker.experts["sam"].runs == masks
