"""Answers that rest on a page's headings, pairs, addresses and options."""

import pytest
from fakes import PAGE, Model, missed, page, pipeline

pytestmark = pytest.mark.weights

WIDE = PAGE.resize((900, 800))
ORDER = page(
    "Wren Cycles Ltd",
    "5 Forge Lane",
    "Derby DE1 3AH",
    "",
    ("Bill to", "Ship to"),
    ("Otter Couriers Ltd", "Otter Depot"),
    ("40 Canal Street", "Unit 9, Kiln Park"),
    ("Stoke ST1 5PQ", "Crewe CW1 6EA"),
    ("", "United Kingdom"),
    "",
    ("Customer", "Supplier"),
    ("Name: Ines Varga", "Name: Piet Maas"),
    ("Phone: 0161 496 0101", "Phone: 0161 496 0202"),
    ("Fax:", "Fax: 0161 496 0303"),
    ("Town: Stoke", "Town: Derby"),
)
FORM = page(
    "Name: Ines Varga",
    "Nickname:",
    "Fax:",
    "Phone: 555-0177",
    ("Payment method:", "☐ Cash", "☒ Card"),
    "Extras: ☒ Towel ☐ Locker ☒ Sauna",
    ("Smoker:", "☐ Yes", "☒ No"),
    "Tier: ☐ Silver ☐ Gold",
    "Student: ☒",
    "",
    "☐ Newsletter wanted",
)


@pytest.fixture
def best(embedder):
    """The answer, and whether it is `supported` if the model agrees."""

    def ask(text, lines, own=None):
        model = Model(own or "Hmm", genre="Document", sure=0.9 if own else 0.1)
        result = pipeline(model, embedder, ocr=lines).answer(WIDE, text)
        if own is None and result.answer:
            return ask(text, lines, result.answer)
        return result.answer, result.support == "supported"

    return ask


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the customer's phone number?", "0161 496 0101"),
        ("What is the phone number of the supplier?", "0161 496 0202"),
        ("What is the supplier's town?", "Derby"),
        missed("What is the customer's name?", "Ines Varga"),
        ("What is the customer's fax?", None),
        ("What is the address of Otter Couriers Ltd?", "40 Canal Street Stoke ST1 5PQ"),
        ("What is the billing address?", "40 Canal Street Stoke ST1 5PQ"),
        ("What is the shipping address?", "Unit 9, Kiln Park Crewe CW1 6EA United Kingdom"),
        ("What is the address of Wren Cycles Ltd?", "5 Forge Lane Derby DE1 3AH"),
    ],
)
def test_a_heading_says_whose_a_value_is(best, question, answer):
    assert best(question, ORDER) == (answer, True)


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        ("What is the driver's phone number?", ORDER),
        ("What is the return address?", ORDER),
        ("What is the customer's phone number?", page("Customer service", "Phone: 555-0100")),
        ("What is the store's phone number?", page("Customer", "Phone: 555-0100")),
        missed("What is the date?", page("Delivery", "Date: 4 May 2025", "Van: 7")),
        ("What is the delivery date?", page("Delivery", "Van: 7", "", "Date: 4 May 2025")),
    ],
)
def test_another_heading_proves_nothing(best, question, lines):
    assert not best(question, lines)[1]


def test_an_address_key_under_a_heading(best):
    lines = page(
        "Tenant", ("Address:", "2 Elm Row"), ("", "Perth PH1 5EJ"), "",
        "Landlord", ("Address:", "71 Bridge Street"), ("", "Ayr KA7 1PX"),
    )  # fmt: skip
    assert best("What is the landlord's address?", lines) == ("71 Bridge Street Ayr KA7 1PX", True)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the payment method?", "Card"),
        missed("Which extras are ticked?", "Towel, Sauna"),
        ("Is the payment method cash?", "no"),
        missed("Is sauna selected?", "yes"),
        ("Is this a smoker?", "no"),
        ("Is this a student?", "yes"),
        ("Is the newsletter wanted?", "no"),
        missed("What is the tier?", None),
        missed("What is the nickname?", None),
        missed("What is the fax number?", None),
    ],
)
def test_marks_and_blanks(best, question, answer):
    assert best(question, FORM) == (answer, True)


@pytest.mark.parametrize(
    ("question", "own"),
    [
        ("Which extras are not ticked?", "Locker"),
        ("Is the tier gold?", "no"),
        ("Is the spouse a smoker?", "no"),
        ("Is this a former smoker?", "no"),
        ("What is the refund method?", "Card"),
    ],
)
def test_what_the_marks_do_not_settle(best, question, own):
    assert not best(question, FORM, own)[1]


def test_an_unmarked_option_is_not_supported_even_if_the_model_names_it(best):
    assert best("What is the payment method?", FORM, "Cash") != ("Cash", True)


@pytest.mark.parametrize(
    ("question", "rows", "answer"),
    [
        missed(
            "What is the total?",
            [("Total", "3.50"), ("Cash", "20.00"), ("Change", "16.50")],
            "3.50",
        ),
        missed("What is the invoice number?", [("Invoice No:", "#A-771"), "Paid"], "A-771"),
        missed(
            "Who is the payer?", ["Payer:", "Ada Roux", "3 Quay Road", "Hull HU1 2AB"], "Ada Roux"
        ),
        ('What is under "Role"?', ["Name: Ada", "Role: Brand Manager"], "Brand Manager"),
        missed(
            'What is under "Copies"?',
            [("Copies:", "Ada Roux"), ("", "Bo Lind")],
            "Ada Roux Bo Lind",
        ),
        missed('What is under "Filed by"?', ["Filed by:", ("Ada", "3/4/91"), "Room: 4"], "Ada"),
        missed(
            "Which company issued this?",
            [
                "TERN TOOLS LTD",
                "3 Quay Road",
                "Hull HU1 2AB",
                "",
                "PUMP 88351",
                "90 DAY LIMITED PARTS WARRANTY",
            ],
            "TERN TOOLS LTD",
        ),
    ],
)
def test_what_a_page_proves(best, question, rows, answer):
    assert best(question, page(*rows)) == (answer, True)


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ('What is under "on"?', ["Request made by the lab on the first of May", "Batch: four"]),
        (
            'What is under "Guest"?',
            [("Guest", "Room", "Floor"), ("Ada", "4", "1"), ("Bo", "7", "2")],
        ),
        (
            'What is under "Volume"?',
            [("Depot", "Volume:", "Vans"), ("A", "41", "1"), ("B", "72", "2")],
        ),
    ],
)
def test_one_of_several_values_or_a_word_in_passing_proves_nothing(best, question, rows):
    answer, proved = best(question, page(*rows))
    assert not proved or answer in ("Ada Bo", "41 72")


def test_the_steps_cite_the_box_and_the_heading(embedder):
    def cited(question, lines):
        result = pipeline(Model(genre="Document"), embedder, ocr=lines).answer(WIDE, question)
        return result.answer, " ".join(item.text for item in result.cited)

    answer, evidence = cited("Is the applicant a smoker?", FORM)
    assert answer == "no" and "☒ No" in evidence and "Smoker:" in evidence
    answer, evidence = cited("What is the supplier's town?", ORDER)
    assert answer == "Derby" and "Supplier" in evidence
