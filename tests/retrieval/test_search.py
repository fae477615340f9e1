import stat

import pytest
from fakes import NoEmbedder
from hypothesis import given
from hypothesis import strategies as st
from papers import FILLING, heading, pdf

from moce.documents.open import open_file
from moce.documents.pdf.file import Pdf
from moce.experts.cache import ExpertCache
from moce.models.checkpoint import Checkpoint
from moce.models.embedder import SentenceEmbedder
from moce.retrieval.index import Indexes
from moce.retrieval.search import search
from moce.retrieval.terms import Terms
from moce.retrieval.words import Corpus, words_in


def statement(title, *labels):
    rows = [(label, "", f"{410 + 7 * n}", f"{390 + 9 * n}") for n, label in enumerate(labels)]
    return [heading(title), "", ("", "", "2021", "2020"), *rows]


SALES = ("Revenue", "Cost of goods sold", "Operating profit")
REPORT = pdf(
    ["Our revenue and our inventories are discussed at length in what follows.", *FILLING],
    statement("Marine segment", *SALES),
    statement("Consolidated income", *SALES, "Research and development", "Interest"),
    statement("Balance sheet", "Cash", "Inventories", "Receivables"),
    statement("Cash flows", "Capital expenditures", "Dividends", "SG&A"),
    ["We steer the group by its annual recurring billings (ARB), as others do.", *FILLING],
    statement("Key figures", "ARB", "Employees", "Customers"),
    ["All figures are rounded to two decimal places, and we answer for the millions.", *FILLING],
    statement("Marine costs", "Cost of goods sold", "Fuel", "Wages"),
    *[FILLING] * 4,
)


def pages(question, embedder=None, data=REPORT, indexes=None):
    file, indexes = open_file(data), indexes or Indexes(embedder or NoEmbedder(), None)
    found = search(question, [file], [(0, n) for n in range(file.count)], indexes, {})
    return [hit.index + 1 for hit in found.best]


@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("What was consolidated revenue in 2021?", 3),
        ("What was the revenue of the Marine segment?", 2),
        ("How large is the inventory?", 4),
        ("What was R&D in FY21?", 3),
        ("What was capex in FY2020?", 5),
        ("What were selling, general and administrative expenses?", 5),
        ("What were annual recurring billings in 2021?", 7),
        ("What were the recievables?", 4),
    ],
)
def test_the_best_page_has_the_words_as_a_label_or_a_heading(question, page):
    assert pages(question)[0] == page


def test_pages_together_cover_the_operands():
    assert 4 in pages("What is the cost of goods sold divided by inventories?")[:2]


def test_an_instruction_leads_nowhere(embedder):
    assert pages("What were the dividends? Round to two decimals.", embedder)[0] == 5


def test_words_are_stemmed_in_the_language_of_the_pages():
    texts = ["Die Kosten der Lieferungen sind in dem Jahr gestiegen.", "Der Bericht ist lang."]
    (term,) = Terms("Wie hoch war die Lieferung?", Corpus(texts)).items
    assert term.forms == {"lieferungen": 1}


@pytest.mark.weights
def test_a_german_question_finds_an_english_page():
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    embedder = SentenceEmbedder(Checkpoint(model=model))
    assert pages("Wie viele Mitarbeiter gab es?", embedder)[0] == 7
    assert pages("Wie hoch waren die Kosten für Forschung und Entwicklung?", embedder)[0] == 3


def test_a_later_process_takes_the_index_from_a_private_cache(tmp_path, monkeypatch):
    disk, question = ExpertCache(tmp_path, 10), "What was consolidated revenue?"
    first = pages(question, indexes=Indexes(NoEmbedder(), disk))
    assert stat.S_IMODE(disk.folder.stat().st_mode) == 0o700
    with monkeypatch.context() as patch:
        for name in ("texts", "page"):
            patch.delattr(Pdf, name)
        assert pages(question, indexes=Indexes(NoEmbedder(), disk)) == first
    for entry in disk.folder.iterdir():
        entry.write_bytes(entry.read_bytes()[:-3])
    assert pages(question, indexes=Indexes(NoEmbedder(), disk)) == first
    other = pdf(FILLING, statement("Consolidated", *SALES))
    assert pages(question, data=other, indexes=Indexes(NoEmbedder(), disk))[0] == 2


@given(st.integers(2000, 2029), st.sampled_from(["FY{}", "FY {}", "fy'{}"]), st.booleans())
def test_a_fiscal_year_is_a_year(year, form, short):
    assert words_in(form.format(str(year)[2 * short :])) == [str(year)]


@given(st.text(), st.lists(st.text(), min_size=1, max_size=3))
def test_any_question_has_terms_whose_weights_add_up(question, texts):
    terms = Terms(question, Corpus([*texts, question]), NoEmbedder())
    assert terms.weights.sum() == pytest.approx(min(len(terms.items), 1))
