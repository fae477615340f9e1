"""The shipped network against the pages that its fitting tool makes up."""

from pathlib import Path

from moce.documents.structure import structure


def test_sure_entries_are_right_on_pages_that_it_has_not_seen(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    from form_pages import Form
    from form_sheet import Words

    random, asked, sure = Words("not fitted to"), 0, []
    for _ in range(25):
        sheet = Form(random).page()
        lines, blocks = sheet.lines()
        values = {field.key: set(field.values or ()) for field in sheet.fields}
        asked += len(values)
        for entry in structure(lines).entries:
            key, value = (
                {block for n, start, end in text.places for block in blocks[n][start:end]}
                for text in (entry.key, entry.value)
            )
            if entry.probability > 0.9:
                sure.append(len(key) == 1 and values.get(min(key)) == value)
    assert len(sure) > 0.55 * asked and sum(sure) > 0.9 * len(sure)
