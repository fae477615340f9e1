"""How lmms-eval is to read a row of questions.jsonl."""

from pathlib import Path
from string import ascii_uppercase

from PIL import Image


def visual(row):
    return [Image.open(Path(__file__).parent.parent / row["image"]).convert("RGB")]


def text(row):
    options = map("{}. {}".format, ascii_uppercase, row["options"] or ())
    return "\n".join([row["question"], *options])


def target(row):
    """moce replies with nothing when the picture lacks the answer."""
    return row["answers"][0] or ""
