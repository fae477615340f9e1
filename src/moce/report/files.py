"""Writing a report to a new file, in the form that its name asks for."""

from pathlib import Path

from moce.models.libraries import import_extra
from moce.report.images import encoded
from moce.report.view import page, preview_query
from moce.schema.answer import Answer, Trace
from moce.schema.errors import InputError
from moce.schema.query import Query


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".png"):
        raise InputError(f"{path}: a report is saved as .html or .png")
    if path.suffix.lower() == ".png":
        import_extra("matplotlib", "plots")
    if path.exists():
        raise InputError(f"{path}: exists; choose another name, or delete it")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")


def save_report(path: Path, query: Query, answer: Answer, trace: Trace) -> None:
    if path.suffix.lower() == ".png":
        from moce.report.drawing import annotate

        data = encoded(annotate(query, answer), "PNG")
    else:
        data = page(preview_query(query, trace), answer).encode()
    with path.open("xb") as file:
        file.write(data)
