import pytest
from moce.reasoning.operators.selection import selection

from moce.documents.charts.parse import parse_table
from moce.evidence.scene import Scene


@pytest.mark.parametrize(
    ("text", "answer"),
    [("22%", "22"), ("5 kg", "5"), ("$1,200", "1200"),
     *((text, text) for text in ("7 April", "7 Okt.", "3rd", "12 High Street", "12 Broadway",
                                 "4 x 100 m", "65+", "4A"))],
)  # fmt: skip
def test_a_cell_is_answered_as_a_number_only_if_it_is_one(text, answer):
    table = parse_table(f"Name | Entry\nAnn | {text}")
    assert selection(Scene(0, (9, 9), table=table), table.items).answer == answer
