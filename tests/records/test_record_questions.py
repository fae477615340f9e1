import pytest
from bills import RECEIPT, STATEMENT, invoice, pages
from fakes import Model, NoEmbedder, pipeline
from papers import pdf

from moce.records.questions import find, role_asked
from moce.records.read import read
from moce.records.text.printout import Printout


def answer(rows, question):
    found = find(read(Printout(pages(rows))), question, NoEmbedder())
    return found and found.answer


@pytest.mark.parametrize(
    ("role", "questions"),
    [
        ("total", "How much did I spend?|Wie hoch ist der Gesamtbetrag?|Quel est le total TTC ?"),
        ("total", "¿Cuánto gasté?|Quanto ho speso?|Wat is het totaalbedrag?"),
        ("tax", "How much VAT was charged?|Wie viel MwSt. wurde berechnet?|¿Cuánto es el IVA?"),
        ("tax_rate", "What is the tax rate?|Quel est le taux de TVA ?"),
        ("due_date", "When is it due?|Wann ist die Rechnung fällig?|Wat is de vervaldatum?"),
        ("due_date", "Quelle est la date d'échéance ?|Quando scade la fattura?|due_date"),
        ("vendor", "Who is it from?|Von wem ist die Rechnung?|Chi ha emesso la fattura?"),
        ("vendor", "Where was this bought?|¿Quién emitió la factura?|Qui est le fournisseur ?"),
        ("address", "Where is the shop?|What is the address of the company that issued this?"),
        ("number", "What's the invoice no.?|Wie lautet die Rechnungsnummer?"),
        ("order_number", "What is the order number?|Wat is het ordernummer?"),
        ("shipping", "What is the total for shipping?"),
        (None, "What is the total in dollars?|What was the total in 2023?|Who is the cashier?"),
        (None, "What is the customer's address?|What is half of the total?|What did I buy?"),
        (None, "What is the tax refund?|What is the billing address?|How much was the hotel?"),
        (None, "What is the total without shipping?|What is the total in €?|Is it paid?"),
    ],
)
def test_what_a_question_asks_for(role, questions):
    asked = {text: role_asked(text, NoEmbedder()) for text in questions.split("|")}
    assert asked == dict.fromkeys(asked, role)


@pytest.mark.parametrize(
    ("rows", "question", "expected"),
    [
        (invoice("de"), "How much VAT was charged?", "205,20"),
        (invoice(), "How many hinges were ordered?", "16"),
        (invoice(), "What is the unit price of the oak shelf?", "250.00"),
        (invoice(), 'What is the line total for "Brass hinge"?', "80.00"),
        (invoice(), "How much was the pine shelf?", None),
        (RECEIPT, "How many items are there?", "3"),
        (RECEIPT, "What was the most expensive item?", "Olive oil"),
        (RECEIPT, "Which item has the highest price?", "Olive oil"),
        (RECEIPT, "How much was the cheapest item?", "3.50"),
        (RECEIPT, "What is the phone number?", "(503) 555-0144"),
        (RECEIPT, "Where is the store located?", "81 Pine Street Salem, OR 97301"),
        (RECEIPT, "At what time was the purchase made?", "14:32"),
        (RECEIPT, "How much did I spend on wine?", None),
        (STATEMENT, "What was the largest withdrawal?", "800.00"),
        (STATEMENT, "How much was spent at Corner Market?", "42.10"),
        (STATEMENT, "How much was credited on 02/05/2024?", "1,200.00"),
        (STATEMENT, "What are the total debits?", "872.10"),
    ],
)
def test_answers(rows, question, expected):
    assert answer(rows, question) == expected


def test_a_supported_value_is_answered_with_no_model_from_its_own_page():
    rows, model = invoice(), Model()
    file = pdf(rows[:12], rows[13:])
    found = pipeline(model).answer(file, "How much did I spend?")
    assert (found.answer, found.support, model.prompts) == ("1,285.20", "supported", [])
    assert "1080.00 plus 205.20 is 1285.20" in " ".join(step.text for step in found.steps)
    cited = {cite for step in found.steps for cite in step.cites}
    assert {item.ref.page for item in found.evidence if item.id in cited} == {2}


def test_a_doubtful_value_is_offered_beside_the_models():
    model = Model("1,295.20")
    found = pipeline(model).answer(pdf(invoice(total="1,295.20")), "Wie viel habe ich ausgegeben?")
    assert (found.answer, found.support) == ("1,295.20", "unsupported")
    assert "is 1285.20, not 1295.20" in " ".join(step.text for step in found.steps)
