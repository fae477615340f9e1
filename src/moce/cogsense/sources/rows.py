"""Reading JSON rows: CogSense's released records, or batch rows with answers."""

from functools import partial
from pathlib import Path
from random import Random

from moce.cogsense.puzzle import CATEGORIES, VERSION, Puzzle
from moce.cogsense.sets import validated_puzzle
from moce.cogsense.sources.base import LazyPuzzles, Loader, Source, find
from moce.io.rows import Row, read_rows
from moce.schema.backend import untagged
from moce.schema.errors import InputError, refuse_newer

_CATEGORY_WORDS = dict(
    zip(("fluid", "crystal", "spatial", "simulation", "routine"), CATEGORIES, strict=True)
)
_FILES = r"(?:questions|CogSense-Bench)\.jsonl"
_ENDS = (("before_image_path", "before"), ("after_image_path", "after", "after:"))


def pairs_note(images: int) -> str:
    """What ends a question whose images are all pairs of examples."""
    return f"\nImages 1 to {images} are examples: each before, and then after."


def parse(row: Row, folder: Path) -> Puzzle:
    """The puzzle in a row. Its images are paths, which have not been opened or checked."""

    def paths(*names: str) -> list[Path]:
        return [folder / name.replace("\\", "/") for name in names]

    refuse_newer(row.place, row, VERSION)
    label = row.text("reasoning_category", "category")
    category = next((c for word, c in _CATEGORY_WORDS.items() if word in label.lower()), label)
    reasoning = "\n".join(map(str.strip, row.texts("reasoning", "rationale"))).strip()
    fields = {
        "id": row.key("id", "problem_id"),
        "category": category,
        "task": row.text("task", "data_source"),
        "level": row.get("level"),
        "groups": row.texts("groups"),
        "rationale": reasoning,
        "author": row.text("author") or ("source" if reasoning else ""),
    }
    if "image" in row or "solution" not in row:
        row.need("image")
        given = row.need("answers", "answer")
        answers = given if isinstance(given, list) else [given]
        return validated_puzzle(
            row.place,
            image=paths(*row.texts("image")),
            question=row.text("question"),
            options=row.texts("options"),
            option_images=paths(*row.texts("option_images")),
            answers=[None if answer is None else str(answer).strip() for answer in answers],
            **fields,
        )
    question, shown = (
        str(row.need("problem", "prompt")).strip(),
        row.need("pattern", "path", "question"),
    )
    if isinstance(shown, list) and shown and isinstance(shown[0], dict):
        pairs = [Row(pair, row.place) for pair in shown]
        names = [name for pair in pairs for end in _ENDS if (name := pair.text(*end))]
        question += pairs_note(len(names))
    else:
        names = list(row.texts("path", "question"))
    row.need("options")
    return validated_puzzle(
        row.place,
        image=paths(*names),
        question=question,
        option_images=paths(*row.texts("options")),
        answers=[untagged(row.text("solution")).upper()],
        **fields,
    )


def _read(root: Path, load: Loader) -> LazyPuzzles:
    for path, _ in find(root, r"[^/]+\.jsonl?" if root.is_file() else _FILES):
        for row in read_rows(path):
            yield row.key("id", "problem_id"), partial(_item, row, path.parent, load)


def _item(row: Row, folder: Path, load: Loader, random: Random) -> list[Puzzle]:
    """The row's puzzle. Options are not shuffled, since a rationale may name their letters."""
    if row.get("evidence") or ("version" in row and row.get("prompt")):
        raise InputError(f"{row.place}: is a Bloom trace, and so in a set already")
    puzzle = parse(row, folder)
    image, option_images = (
        tuple(load(panel) if isinstance(panel, Path) else panel for panel in panels)
        for panels in (puzzle.image, puzzle.option_images)
    )
    return [puzzle.replace(image=image, option_images=option_images)]


SOURCE = Source("", _read, "questions.jsonl or CogSense-Bench.jsonl")
