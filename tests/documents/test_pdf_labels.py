import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from papers import pdf
from PIL import Image

from moce.documents.open import open_file
from moce.documents.pdf.labels import printed_labels


def footed(*feet, y=30):
    return pdf(
        *(["Body 7", lambda canvas, foot=foot: canvas.drawString(280, y, foot)] for foot in feet)
    )


@pytest.mark.parametrize("y", [30, 765])
@pytest.mark.parametrize(
    ("feet", "labels"),
    [
        (["", "ii", "iii", "iv", "1", "2", "", "4"], [None, "ii", "iii", "iv", "1", "2", "3", "4"]),
        (["Review 2023 | 57", "58 | Review 2023", "Review 2023 | 59"], ["57", "58", "59"]),
        (["Page 1 of 2", "Page 2 of 2"], ["1", "2"]),
        (["-1-", "-2-", "1/2", "2/2"], ["1", "2", "1", "2"]),
        (["Form 12", "Form 12", "Form 12"], [None] * 3),
        (["01/03/2024", "02/03/2024", "03/03/2024"], [None] * 3),
        (["Order 411", "Order 412"], [None] * 2),
    ],
)
def test_numbers_in_the_margins_that_run_on_are_labels(feet, labels, y):
    assert open_file(footed(*feet, y=y)).labels() == labels


def test_declared_labels_come_first():
    data = pdf(
        [lambda c: c.addPageLabel(0, "ROMAN_LOWER")],
        [],
        [lambda c: c.addPageLabel(2, "ARABIC", 5, "A-")],
    )
    assert open_file(data).labels() == ["i", "ii", "A-5"]


def test_an_image_has_no_label_and_no_text_layer():
    (image := Image.new("RGB", (9, 9))).save(saved := io.BytesIO(), "PNG")
    for file in map(open_file, (image, saved.getvalue())):
        assert (file.labels(), file.page(0)) == ([None], None)


@settings(max_examples=100, derandomize=True)
@given(st.integers(1, 900), st.lists(st.integers(0, 999), min_size=3, max_size=12))
def test_other_numbers_in_the_margins_do_not_mislead(first, others):
    margins = [[f"Table {other}", str(first + index)] for index, other in enumerate(others)]
    assert printed_labels(margins) == [str(first + index) for index in range(len(others))]
