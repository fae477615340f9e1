import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moce import InputError
from moce.io import rows as tables
from moce.io.rows import json_values, read_rows

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(
    st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=4), max_size=12),
    st.sampled_from([None, 2]),
    st.integers(1, 40),
)
def test_json_reads_the_same_through_any_window(tmp_path, monkeypatch, rows, indent, window):
    monkeypatch.setattr(tables, "_WINDOW", window)
    monkeypatch.setattr(tables, "_LOOK_AHEAD", 20)
    for text in (
        "\n".join(json.dumps(row, indent=indent) for row in rows),
        json.dumps(rows, indent=indent),
        json.dumps({"rows": rows, "info": 1}, indent=indent),
        json.dumps({"info": 1, "rows": rows}, indent=indent),
    ):
        (path := tmp_path / "rows.json").write_text(text)
        assert [value for value, _ in json_values(path, "rows")] == rows


@pytest.mark.parametrize("text", ['[{"a": 1},\n{"a": 2}', '{"a": 1}\n{"a": }\n{}', '{}\n{"a": "x'])
def test_broken_json_names_its_line(tmp_path, text):
    (path := tmp_path / "rows.json").write_text(text)
    with pytest.raises(InputError, match=r"not valid JSON.*line 2"):
        list(json_values(path))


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
