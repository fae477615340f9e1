"""Score the same questions about the same tables in six languages, and across them.

python benchmarks/languages.py
"""

import io
import tomllib
from pathlib import Path
from typing import Any

from reportlab.platypus import SimpleDocTemplate, Table

from moce import Pipeline
from moce.benchmarks.metrics import METRICS

DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def typeset(table: dict[str, Any], language: int) -> bytes:
    rows, file = [row[language].split(" | ") for row in table["rows"]], io.BytesIO()
    SimpleDocTemplate(file).build([Table(rows, style=[("GRID", (0, 0), (-1, -1), 0.5, "grey")])])
    return file.getvalue()


def figures(pipeline: Pipeline, asked: int, printed: int) -> str:
    graded = []
    for table in DATA["tables"]:
        page = typeset(table, printed)
        for label, *wordings in table["questions"]:
            result = pipeline.answer(page, wordings[asked])
            metric = METRICS["number" if label.isdigit() else "exact"]
            graded.append((metric(result.answer or "", [label]), result.support == "supported"))
    sure = [grade for grade, supported in graded if supported]
    right = sum(grade for grade, _ in graded)
    return f"{right:.0f} of {len(graded)} right, and {sum(sure):.0f} of {len(sure)} supported"


if __name__ == "__main__":
    pipeline = Pipeline()
    for number, language in enumerate(DATA["languages"]):
        print(f"{language}: {figures(pipeline, number, number)}", flush=True)
        if number:
            print(f"  asked in English: {figures(pipeline, 0, number)}", flush=True)
