import io
import json
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from fakes import PAGE, Model, page, pipeline
from papers import FILLING, heading, pdf
from PIL import Image

from moce import InputError
from moce.documents.charts.figures import find_charts
from moce.documents.layout import within
from moce.documents.open import open_file
from moce.documents.pdf.file import Pdf
from moce.evidence.records import Cell, Table
from moce.pipelines import inputs
from moce.pipelines.batch import hash_file
from moce.pipelines.retrieve import folder as folders
from moce.pipelines.retrieve.figures import note_cited_pages
from moce.records.record import Entry, Record
from moce.report.drawing import annotate
from moce.report.view import page as report
from moce.report.view import preview_query
from moce.schema.answer import Answer, Step


def statement(title, *rows):
    return [heading(title), "", "", "", "", ("Item", "2021", "2020"), *rows, "", "", "Unaudited"]


INCOME = statement("Income", ("Sales", "900", "800"), ("Costs", "600", "500"), ("Tax", "9", "8"))
ASSETS = statement("Assets", ("Stock", "300", "200"), ("Cash", "70", "60"), ("Land", "5", "4"))
REPORT = pdf(FILLING, INCOME, FILLING, FILLING, ASSETS, FILLING)
RATIO = "What is the ratio of sales and costs to stock?"


def asker(own="Maybe.", settings=None, **seen):
    return pipeline(Model(own, genre="Document", sure=0.9), None, settings, ocr=page(), **seen)


def gathered(file, question, own=None):
    own = own or asker()
    own.gatherer.first_round(context := own.begin(file, question))
    return context


def test_further_pages_are_scenes_that_are_neither_drawn_nor_listed(monkeypatch):
    drawn, draw = [], Pdf.picture
    monkeypatch.setattr(Pdf, "picture", lambda file, n: drawn.append(n) or draw(file, n))
    store = gathered(REPORT, RATIO).store
    best, further = store.scenes
    assert (best.headings, further.headings) == (("Income",), ("Assets",))
    assert best.relevance == 1 > further.relevance > 0
    assert further.printed_tables[0].title == "Assets"
    assert set(drawn) == {1}
    assert {item.ref.page for item in store.items} == {2}


@pytest.mark.parametrize(
    ("file", "question", "count"),
    [
        (pdf(INCOME, FILLING, ASSETS), "What were sales?", 3),
        (REPORT, "What is the stock on page 2?", 1),
        (pdf(*[INCOME] * 9), "What were sales?", 4),
    ],
    ids=["short", "named", "long"],
)
def test_how_many_pages_are_read(file, question, count):
    assert len(gathered(file, question).store.scenes) == count


def test_equal_lines_are_cited_on_their_own_pages_and_a_report_draws_both():
    context = gathered(REPORT, RATIO)
    store = context.store
    first, second = (scene.lines[-1] for scene in store.scenes)
    assert first == second
    cell = store.scenes[1].printed_tables[0].items[0]
    cited = [store.cite(record) for record in (cell, first, second, replace(cell))]
    assert [(item.ref.image, item.ref.page) for item in cited] == [(0, 5), (0, 2), (0, 5), (0, 5)]
    step = Step(level="FINAL", text="5", cites=[item.id for item in cited])
    answer = Answer(answer="5", support="unsupported", steps=[step], evidence=store.items)
    note_cited_pages(context, answer)
    assert context.trace.pages == [5]
    figures = report(preview_query(context.query, context.trace), answer).split("<figure")[1:]
    assert [re.search(r"<figcaption>(.*?)<", text)[1] for text in figures] == ["Page 5", "Page 2"]
    assert [text.count("moce-box moce-cited") for text in figures] == [2, 1]
    assert annotate(context.query, answer).width > 900


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_page_that_is_not_drawn_has_the_frame_of_its_picture(turn):
    file = open_file(pdf([lambda canvas: canvas.setPageRotation(turn), *[""] * 9, *FILLING]))
    box = file.page(0).lines[0].box
    assert file.layer(0).frame.box(box) == file.picture(0).frame.box(box)


def test_nothing_is_kept_on_disk_when_the_cache_is_off(tmp_path):
    for enabled in (False, True):
        gathered(REPORT, RATIO, asker(settings={"cache.enabled": enabled}))
        assert (tmp_path / "cache").exists() == enabled


BARS = {"North": 40, "South": 25, "East": 60, "West": 15}
CHART = Table(
    tuple(Cell(n, 0, name, "", str(v), v) for n, (name, v) in enumerate(BARS.items())),
    *("Visitors by region", "", tuple(BARS), ("",), True),
)
PROSE = ["The visitors of every region were asked what they thought of the shops."] * 8


def bars(canvas):
    canvas.drawString(150, 330, "Visitors by region")
    for n, (name, value) in enumerate(BARS.items()):
        canvas.drawString(150 + 70 * n, 105, name)
        canvas.drawString(160 + 70 * n, 125 + 3 * value, str(value))
        canvas.setFillColorRGB(0.1, 0.4, 0.8)
        canvas.rect(150 + 70 * n, 120, 40, 3 * value, stroke=0, fill=1)
        canvas.setFillGray(0)


def test_a_drawn_chart_among_prose_is_found_and_read():
    file = pdf(PROSE, FILLING, [*PROSE, bars], FILLING, FILLING)
    own = pipeline(Model("East", genre="Chart"), ocr=page(), deplot=CHART)
    result = own.answer(file, "Which region has the most visitors?")
    assert (result.answer, "deplot" in result.experts) == ("East", True)
    assert {item.ref.page for item in result.cited} == {3}


def test_the_text_in_an_embedded_chart_is_searched():
    file = pdf(*[FILLING] * 11, [*FILLING, Image.new("RGB", (300, 200), "lightblue")])
    seen = page(*[""] * 31, "Visitors by region", ("North", "40"), ("South", "25"))
    own = pipeline(Model(genre="Document"), ocr=seen)
    assert own.trace(file, "How many visitors had the North region?")[1].pages == [12]
    assert own.experts["ocr"].runs == 1


def bill(vendor, total, currency="EUR"):
    return pdf([f"Vendor: {vendor}", f"Currency: {currency}", f"Total: {total}"])


def keyed_record(schema, pages, embedder):
    """Takes each field from the line that opens with its name."""
    fields = {field.name: Entry(support="supported") for field in schema.fields}
    for line in pages[0].lines:
        name, _, text = line.text.partition(": ")
        value = Decimal(text) if name == "Total" else text
        support = "unsupported" if "?" in text else "supported"
        fields[name.lower()] = Entry(value, text, 1, line.box, (line,), support=support)
    return Record(fields)


@pytest.fixture
def bills(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "read_record", keyed_record)
    (folder := tmp_path / "bills" / "may").mkdir(parents=True)
    (folder.parent / "highest total.pdf").write_bytes(bill("Acme", "10.00"))
    (folder.parent / "b.pdf").write_bytes(bill("Borg", "20.50"))
    (folder / "c.pdf").write_bytes(bill("Acme", "31.00"))
    return folder.parent


def test_a_question_over_a_folder_names_and_cites_its_files(bills):
    own = asker()
    result, context = own.run(bills, "Which document has the highest total?")
    assert result.answer == "may/c.pdf"
    refs = {(item.ref.image, item.ref.file, item.ref.page) for item in result.cited}
    assert refs == {(0, "b.pdf", 1), (1, "highest total.pdf", 1), (2, "may/c.pdf", 1)}
    assert all(item.ref.bbox for item in result.cited if item.ref.cell[1])
    assert "DOC" not in result.model_dump_json()
    assert not any(".pdf" in prompt.text + prompt.context for prompt in own.backend.prompts)
    assert {len(prompt.pictures) for prompt in own.backend.prompts} <= {1}
    assert "<figcaption>may/c.pdf, page 1<" in report(
        preview_query(context.query, context.trace), result
    )


def test_the_best_page_is_sought_across_a_folder(bills):
    (bills / "report.pdf").write_bytes(REPORT)
    (item, *_) = asker("300").answer(bills, "What was the stock in 2021?").cited
    assert (item.ref.image, item.ref.file, item.ref.page) == (3, "report.pdf", 5)


def test_only_a_folder_s_evidence_has_a_file():
    stored = json.loads(asker().answer(REPORT, RATIO).model_dump_json())
    assert all("file" not in item["ref"] for item in stored["evidence"])


def tables(folder):
    scene = asker().run(folder, "What is the sum?")[1].store.scenes[-1]
    return [(table.series, table.sound and table.complete) for table in scene.printed_tables]


def test_only_sure_columns_of_every_file_make_a_sound_table(bills):
    every = ("Vendor", "Currency", "Total")
    assert tables(bills) == [(every, True)]
    (bills / "d.pdf").write_bytes(bill("Who?", "1.00"))
    assert tables(bills) == [(every, False), (("Currency", "Total"), True)]
    (bills / "d.pdf").write_bytes(bill("Dow", "1.00", "USD"))
    assert tables(bills) == [(every, False), (("Vendor", "Currency"), True)]


def test_a_copy_is_reported_and_changes_the_folder_s_digest(bills):
    before = hash_file(bills)
    (bills / "d.pdf").write_bytes((bills / "b.pdf").read_bytes())
    assert "d.pdf is a copy of b.pdf" in asker().answer(bills, "What is the sum?").warnings
    assert not any(sound for _, sound in tables(bills))
    assert hash_file(bills) != before


def cut_image():
    PAGE.effect_spread(2).save(file := io.BytesIO(), "PNG")
    return file.getvalue()[:-200]


@pytest.mark.parametrize("data", [b"", b"%PDF-1.4 cut", cut_image()], ids=["empty", "pdf", "png"])
def test_an_unreadable_file_is_reported_and_spoils_the_table(bills, data):
    (bills / "bad.png").write_bytes(data)
    (bills / "notes.docx").touch()
    warnings = asker().answer(bills, "Which document has the highest total?").warnings
    assert [name for name in ("bad.png", "notes.docx") if name in " ".join(warnings)] == [
        "bad.png",
        "notes.docx",
    ]
    assert not any(sound for _, sound in tables(bills))


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_FILES", "3 images and PDFs"), ("MAX_PAGES", "3 pages"), ("MAX_BYTES", "bytes")],
)
def test_a_folder_over_a_limit_is_refused_before_any_model_loads(bills, monkeypatch, limit, cause):
    monkeypatch.setattr(inputs, limit, 2)
    with pytest.raises(InputError, match=f"{cause}; the limit is 2"):
        (own := asker()).answer(bills, "What?")
    assert not own.backend.loaded


def test_a_folder_comes_alone_and_has_something_to_read(bills, tmp_path):
    with pytest.raises(InputError, match="cannot be given with other images"):
        asker().answer([bills, PAGE], "What?")
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no image and no PDF"):
        asker().answer(empty, "What?")


def test_a_chart_is_cut_out_with_its_print_and_its_page_stays_a_scene():
    file = pdf([*PROSE, bars])
    (box,) = find_charts(whole := open_file(file).page(0))
    assert {line.text for line in whole.lines} - {o.text for o in within(whole.lines, box)} == {
        PROSE[0]
    }
    own = pipeline(Model(genre="Chart"), ocr=page(), deplot=CHART)
    scenes = gathered(file, "Which region in the chart is highest?", own).store.scenes
    assert [(scene.genre, len(scene.lines)) for scene in scenes] == [("chart", 9), ("document", 17)]


def test_shaded_rows_are_no_chart():
    def shading(canvas):
        canvas.setFillGray(0.9)
        for n in range(6):
            canvas.rect(45, 578 - 18 * n, 200 + 60 * n, 16, stroke=0, fill=1)
        canvas.setFillGray(0)

    assert not find_charts(open_file(pdf([shading, *[("Rent", "12", "14")] * 6])).page(0))


@pytest.mark.parametrize(("count", "unread"), [(12, False), (80, True)])
def test_letters_drawn_as_shapes_are_left_for_ocr_unless_they_are_few(count, unread):
    def letters(canvas):
        for x, y in ((50 + n % 20 * 12, 300 + n // 20 * 14) for n in range(count)):
            (path := canvas.beginPath()).moveTo(x, y)
            for step in range(8):
                path.curveTo(x + 6, y + step, x + 6, y + step + 1, x, y + step + 1)
            canvas.drawPath(path, stroke=0, fill=1)

    assert open_file(pdf([*FILLING, letters])).layer(0).unread == unread
