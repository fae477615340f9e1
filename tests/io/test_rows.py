import csv
import io
import json
import re
import tracemalloc
from datetime import datetime

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from moce import InputError
from moce.io import rows as tables
from moce.io.rows import json_values, read_rows
from moce.io.workbooks import cell_text

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
)
CELLS = st.text(alphabet='aé€7,;|\t"\n\r ', max_size=8).map(str.strip)


shared_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40
)


def values(tmp_path, text, within=None):
    (path := tmp_path / "rows.json").write_text(text, "utf-8")
    return [value for value, _ in json_values(path, within)]


@shared_folder
@given(
    st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=4), max_size=8),
    st.sampled_from([None, 2]),
    st.integers(16, 60),
)
def test_json_reads_the_same_in_any_layout(tmp_path, monkeypatch, rows, indent, chunk):
    monkeypatch.setattr(tables, "_CHUNK", chunk)
    layouts = [rows, {"rows": rows, "info": 1}, {"info": 1, "rows": rows}]
    for layout in layouts:
        text = json.dumps(layout, indent=indent, ensure_ascii=False)
        assert values(tmp_path, text, "rows") == rows
    assert values(tmp_path, "\n".join(map(json.dumps, rows))) == rows
    rows = [row for row in rows if row]
    assert values(tmp_path, "\n".join(json.dumps(row, indent=2) for row in rows)) == rows


@shared_folder
@given(st.from_regex(r"-?(0|[1-9][0-9]{0,20})\.[0-9]{1,20}", fullmatch=True))
@example("37.80")
@example("0.00000010")
def test_a_number_keeps_its_digits(tmp_path, number):
    for form in ('{"a": N}', '[{"a": N}]', '{\n"a": N}'):
        (row,) = values(tmp_path, form.replace("N", number))
        assert (str(row["a"]), row["a"]) == (number, float(number))


@shared_folder
@given(st.text(alphabet='[]{}",:\\ \n1.e-autrn', max_size=25))
@example('[{"a": ' + "1" * 5000 + "}]")
@example('[{"a": 1e99999999999999999999}]')
def test_any_text_is_read_or_refused(tmp_path, text):
    for start in ("", '[{"a": ', '{\n"a": '):
        try:
            values(tmp_path, start + text)
        except InputError as error:
            assert re.search(r"rows\.json, line \d+: not valid JSON", str(error))


@pytest.mark.parametrize(
    "text",
    [
        '[{"a": 1},\n{"a": 2}',
        '[{"a": 1},\n{"a": 2,},\n{"a": 3}]',
        '[{"a": 1}]\n{"a": 2}',
        '[{"a": 1},\n{"a": NaN}]',
        '{"a": 1}\n{"a": }\n{}',
        '{}\n{"a": "x',
    ],
)
def test_broken_json_names_its_line(tmp_path, text):
    with pytest.raises(InputError, match="line 2: not valid JSON"):
        values(tmp_path, text)


def test_half_of_a_surrogate_pair_is_kept(tmp_path):
    rows = [{"a": "cut \ud83d"}]
    assert values(tmp_path, json.dumps(rows)) == values(tmp_path, json.dumps(*rows)) == rows


@shared_folder
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\r\n", "\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_delimited_text_reads_as_it_was_written(tmp_path, cells, delimiter, end, encoding):
    rows = [{"id": str(n), "a": a, "b": b} for n, (a, b) in enumerate(cells)]
    with (path := tmp_path / "rows.csv").open("w", encoding=encoding, newline="") as file:
        for row in [["ID", "A", "B"], *(row.values() for row in rows)]:
            csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(row)
            file.write(line.getvalue().removesuffix("\r\n") + end)
    assert list(read_rows(path, ["id"])) == rows


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (37.8, "0.00", "37.80"),
        (37.8, "General", "37.8"),
        (0.1 + 0.2, "General", "0.3"),
        (7.0, "General", "7"),
        (7, "000", "007"),
        (2.675, "0.00", "2.68"),
        (1234.5, '"$"#,##0.00', "1,234.50"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "-1,234.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50"),
        (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "1,234.50"),
        (0.125, "0.0%", "12.5%"),
        (123456789012, "0.00E+00", "123456789012"),
        (datetime(2024, 3, 5), "dd/mm/yyyy", "2024-03-05"),
        (datetime(2024, 3, 5, 9, 30), "m/d/yy h:mm", "2024-03-05 09:30"),
        (True, "General", "TRUE"),
        ("a_x000D_\nb", "@", "a\r\nb"),
    ],
)
def test_a_workbooks_cell_reads_as_it_is_shown(value, number_format, shown):
    assert cell_text(value, number_format) == shown


@given(st.floats(-1e12, 1e12), st.text(alphabet='0#,.%;"$_*[]E+ ', max_size=10))
def test_no_format_changes_a_number_by_more_than_rounding(value, number_format):
    text = cell_text(value, number_format)
    read = float(text.replace(",", "").removesuffix("%")) / (100 if "%" in text else 1)
    assert read == pytest.approx(value, abs=0.5001)


@pytest.mark.parametrize(
    "dress", ["Report,\n,\n{}", "sep=,\n{}", "```csv\n{}\n```", "\ufeffModel B,,\r\n{}"]
)
def test_what_surrounds_a_table_is_no_row(tmp_path, dress):
    (path := tmp_path / "answers.csv").write_text(dress.format("id,answer\n1,yes"), "utf-8")
    assert list(read_rows(path)) == [{"id": "1", "answer": "yes"}]


def test_a_long_list_is_never_held_whole(tmp_path):
    (path := tmp_path / "rows.json").write_text(json.dumps([{"text": "x" * 1000}] * 5000))
    tracemalloc.start()
    count = sum(1 for _ in json_values(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 5
