"""Scans are read as they are printed."""

import io
from importlib.resources import files
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import requests
from PIL import Image
from scans import STYLES, Scan

from moce.documents.characters import Character, RawLine
from moce.documents.legibility import flaws, unread
from moce.documents.open import open_picture
from moce.documents.proofread import proofread
from moce.documents.rulings import rules_in
from moce.documents.scripts import UNKNOWN_LETTERS, script_warnings
from moce.documents.transforms import cropped, with_text
from moce.experts.ocr import Language, Ocr, OcrOptions
from moce.schema.errors import MoceError
from moce.schema.expert import Request
from moce.schema.query import TextSource
from moce.schema.runtime import Runtime

BUNDLED = files("rapidocr") / "models" / "PP-OCRv6_rec_small.onnx"
styles = pytest.mark.parametrize(("font", "size"), STYLES)


@pytest.fixture(scope="module")
def read():
    ocr = Ocr(OcrOptions(), Runtime())

    def picture(scan):
        lines = ocr.run(image := scan.image, Request()).items
        return with_text(open_picture(image), TextSource("ocr", "", lines))

    return picture


def texts(picture):
    return [line.text for line in picture.lines]


def recognised(font, size, printed, lost="", unsure=""):
    """What comes of a printed text whose recogniser drops some characters or doubts them."""
    scan, x, characters = Scan(font, size, (16, 3)), 2, []
    for letter in printed:
        start, x = x, scan.text(x, 2, letter)
        if letter not in lost:
            text, score = (unsure, 0.6) if unsure and not letter.isascii() else (letter, 1.0)
            characters.append(Character(text, (start + x) / 2 * size, score))
    box = characters[0].x - size / 2, size, characters[-1].x + size / 2, 2.3 * size
    (line,) = proofread(scan.image, [RawLine(tuple(map(round, box)), tuple(characters))], 0.6)
    return line


@styles
def test_words_have_their_edges_which_a_crop_moves(read, font, size):
    scan, x, edges = Scan(font, size, (20, 3)), 1.6, []
    for word in ["Oak", "shelves", "12", "1,540.80"]:
        start, x = x + 0.4, scan.text(x + 0.4, 2, word)
        edges.append((start * size, x * size))
    picture = read(scan)
    found = np.array([word for line in picture.lines for word in line.words])
    assert found == pytest.approx(np.array(edges), abs=0.25 * size)
    crop = cropped(picture, (size, 0, *picture.image.size))
    assert [word for line in crop.lines for word in line.words] == [*map(tuple, found - size)]


@styles
@pytest.mark.parametrize("printed", ["-4.5", "\N{MINUS SIGN}$18.00", "Net \N{EN DASH}7", "4.50-"])
def test_a_minus_sign_that_was_not_read_is_put_back(font, size, printed):
    dashes = "-\N{MINUS SIGN}\N{EN DASH}"
    expected = printed.translate(dict.fromkeys(map(ord, dashes), "-"))
    assert recognised(font, size, printed, lost=dashes).text == expected


@styles
@pytest.mark.parametrize(
    ("printed", "lost"), [("-4.5", ""), ("----4.5", "-"), ("_4.5", "_"), ("=4.5", "=")]
)
def test_no_other_stroke_becomes_a_minus_sign(font, size, printed, lost):
    assert recognised(font, size, printed, lost).text == printed.strip(lost)


@styles
def test_footnote_marks_are_no_digits_of_their_numbers(read, font, size):
    scan = Scan(font, size, (24, 5))
    for at, (text, mark) in enumerate([("318", "1"), ("1,204.5", "12"), ("86%", "3")]):
        scan.text(scan.text(1 + 8 * at, 2, text), 1.64, mark, 0.65)
    for at, text in enumerate(["3181", "16%", "(42)"]):
        scan.text(1 + 8 * at, 4, text)
    picture = read(scan)
    assert texts(picture) == ["318", "1,204.5", "86%", "3181", "16%", "(42)"]
    assert flaws(picture, picture.lines) == []


@styles
def test_powers_and_cents_stay_raised(read, font, size):
    scan = Scan(font, size, (18, 3))
    for at, (text, mark) in enumerate([("Area 45 m", "2"), ("$12", "99")]):
        scan.text(scan.text(1 + 10 * at, 2, text), 1.64, mark, 0.65)
    area, price = read(scan).lines
    assert (area.text, area.flaw, price.text) == ("Area 45 m²", "", "$12⁹⁹")
    assert "cents" in price.flaw


@styles
def test_accents_are_read(read, font, size):
    scan, names = Scan(font, size, (24, 3)), ["Zoë Müller", "São João", "Peña Núñez"]
    for at, name in enumerate(names):
        scan.text(1 + 7.5 * at, 2, name)
    assert [(line.text, line.flaw) for line in read(scan).lines] == [(name, "") for name in names]


@pytest.mark.parametrize(("font", "size"), STYLES[1:])
def test_an_accent_over_a_letter_that_was_read_as_plain_is_a_flaw(font, size):
    assert "accent" in recognised(font, size, "Tomé Silva", unsure="e").flaw
    assert not recognised(font, size, "Tomé Silva", unsure="é").flaw


@styles
def test_check_boxes_and_radio_buttons_start_their_labels(read, font, size):
    scan = Scan(font, size, (26, 9))
    scan.text(1, 2, "Service:")
    for x, mark, label in [(7, "", "Standard"), (16, "cross", "Express")]:
        scan.text(scan.choice(x, 2, mark) + 0.4, 2, label)
    for x, mark, label in [(7, "dot", "Small"), (14, "", "Medium")]:
        scan.text(scan.choice(x, 4, mark, round_=True) + 0.4, 4, label)
    for x, mark, label in [(7, "", "Paid"), (13, "tick", "Unpaid")]:
        scan.choice(scan.text(x, 6, label) + 0.4, 6, mark)
    scan.text(1, 8, "Insured:")
    scan.choice(16, 8, "cross")
    picture = read(scan)
    assert "|".join(texts(picture)) == (
        "Service:|☐ Standard|☒ Express|☒ Small|☐ Medium|☐ Paid|☒ Unpaid|Insured:|☒"
    )
    assert flaws(picture, picture.lines) == []


@styles
def test_lone_letters_and_framed_digits_are_no_check_boxes(read, font, size):
    scan = Scan(font, size, (22, 7))
    scan.text(1, 2, "O Globo © 2024 Block D")
    scan.text(1, 4, "O Dia 0 items")
    scan.text(scan.choice(1, 6, "", side=1.3) + 0.5, 6, "Floor")
    scan.text(1.35, 6, "7")
    assert not {"☐", "☒"} & set("".join(texts(read(scan))))


@pytest.mark.parametrize(
    ("font", "size", "word"),
    [
        ("DejaVuSans", 20, "Москва"),
        ("DejaVuSerif", 28, "Екатеринбург"),
        ("DejaVuSans", 24, "القاهرة الجديدة"),
        ("DejaVuSans", 30, "Hà Tiên, Việt Nam"),
        ("DejaVuSerif", 22, "Θεσσαλονίκης"),
    ],
)
def test_a_script_that_ocr_lacks_is_not_passed_off_as_read(read, font, size, word):
    scan = Scan(font, size, (20, 7))
    for row, text in enumerate(["Ticket 4471", word, "Seat 12"]):
        scan.text(1, 2 + 2 * row, text)
    lines = (picture := read(scan)).lines
    assert UNKNOWN_LETTERS in " ".join(unread(picture))
    assert [line.flaw for line in lines] == ["", UNKNOWN_LETTERS, ""]
    assert "experts.ocr.language" in script_warnings(lines)[0]
    assert script_warnings(lines[::2]) == []


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """Stands in for the network, and lists the addresses asked for. Set `body` to have it reply."""
    network = SimpleNamespace(asked=[], body=None)

    def get(url, **options):
        network.asked.append(url)
        # A download is written where RapidOCR pleases, and must never replace a bundled model.
        if network.body is None or "PP-OCRv5_rec" not in url:
            raise requests.ConnectionError
        response = requests.Response()
        response.status_code, response.raw = 200, io.BytesIO(network.body)
        return response

    monkeypatch.setattr("moce.experts.ocr.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(requests, "get", get)
    return network


def test_a_language_fetches_its_own_recogniser(downloads, tmp_path):
    downloads.body = BUNDLED.read_bytes()
    (scan := Scan(ems=(10, 3))).text(1, 2, "Total 12.50")
    (line,) = Ocr(OcrOptions(language="korean"), Runtime()).run(scan.image, Request()).items
    assert line.text == "Total 12.50"
    assert len(downloads.asked) == 1
    assert (tmp_path / "korean_PP-OCRv5_rec_mobile.onnx").exists()


@pytest.mark.parametrize("language", sorted(set(get_args(Language)) - {"hebrew", "vietnamese"}))
def test_a_failed_download_says_what_to_do(language, downloads):
    with pytest.raises(MoceError, match=rf"{language}: Failed to download.*ocr\.recogniser"):
        Ocr(OcrOptions(language=language), Runtime()).load()


def test_a_recogniser_may_be_a_local_file(downloads):
    with pytest.raises(ValueError, match="no recogniser for hebrew"):
        OcrOptions(language="hebrew")
    (scan := Scan(ems=(10, 3))).text(1, 2, "Total 12.50")
    ocr = Ocr(OcrOptions(language="hebrew", recogniser=BUNDLED), Runtime())
    assert [line.text for line in ocr.run(scan.image, Request()).items] == ["Total 12.50"]
    assert not downloads.asked
    assert ocr.identity != Ocr(OcrOptions(), Runtime()).identity


@styles
def test_rulings_are_found_and_letters_and_shading_are_not(font, size):
    scan = Scan(font, size, (30, 12))
    scan.line(1, 2, 29, 2, width=0.05)
    scan.line(1, 5, 15, 5)
    scan.line(15, 2, 15, 7)
    scan.line(1, 9, 29, 9, width=1.5)
    scan.text(2, 4, "TTTT Hill |I \N{EN DASH} 1")
    expected = np.multiply([(1, 2, 29, 2), (1, 5, 15, 5), (15, 2, 15, 7)], size)
    assert np.array(rules_in(scan.image)) == pytest.approx(expected, abs=3)
    assert rules_in(Image.new("RGB", (1, 1))) == ()
