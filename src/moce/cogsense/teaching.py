"""What a teacher is asked for each task (B.3), and how its reply is taken apart."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from moce.cogsense.puzzle import Puzzle
from moce.cogsense.tags import ANSWER_TAG


class Lesson(NamedTuple):
    method: str
    parts: Mapping[str, int] = {}
    """How many there are of the things inside its images that a chain may count off."""


_MATRIX = Lesson(
    "Describe what changes along the rows and down the columns: number, position, shape, size and "
    "colour. State the rule for each, say what the missing panel must hold, and find that option.",
    {"panel": 9, "row": 3, "column": 3},
)
_CONCEPT = (
    "Say what all the examples have in common, {}. Test that idea on the options, and narrow it "
    "until only one fits."
)
_LESSONS = {
    "mars": _MATRIX,
    "pgm": _MATRIX._replace(
        method=f"{_MATRIX.method} A rule may be a progression, or AND, OR or XOR of two panels."
    ),
    "raven": _MATRIX,
    "matrix": _MATRIX,
    "bongard-rwr": Lesson(
        _CONCEPT.format("which is an abstract property and not a kind of object")
    ),
    "bongard-hoi": Lesson(_CONCEPT.format("which is what a person does with an object")),
    "bongard-logo": Lesson(_CONCEPT.format("in outline or strokes, ignoring size and orientation")),
    "concept": Lesson(
        _CONCEPT.format("in colour, shape, number or layout"), {"row": 3, "column": 3}
    ),
    "kiva": Lesson(
        "Say what changed in the first pair: colour, size, number, rotation or reflection, and by "
        "how much. Apply exactly that to the new object, and find the result among the options."
    ),
    "stare": Lesson(
        "Carry out the movement, folding or change of view in your mind, one stage at a time. "
        "Describe the state after each, and compare the last with the choices.",
        {"panel": 99},
    ),
    "arc": Lesson(
        "Compare each input with its output, and state one rule that explains every pair. Apply it "
        "to the last input, and say where the other options break it.",
        {"row": 30, "column": 30},
    ),
    "cvr": Lesson(
        "Compare the four panels in shape, size, colour, number, position, contact and enclosure. "
        "State the rule that three follow, and show how the fourth breaks it."
    ),
    "rotation": Lesson(
        "Describe the piece, turn it in your mind, and rule out other pieces and mirror images.",
        {"row": 4, "column": 4},
    ),
    "motion": Lesson(
        "Find each figure's direction from the two images, and follow it step by step.",
        {"row": 5, "column": 5},
    ),
    "search": Lesson(
        "Name the target's features, and look in each option for one figure that has them all.",
        {"row": 3, "column": 3},
    ),
}
_GENERAL = Lesson(
    "Describe what matters in the images, infer the rule or the facts behind the question, and "
    "apply them.",
    {"panel": 99},
)
_BULLET = re.compile(r"^\s*(?:[-*\u2022]\s+|(?:step\s*)?\d+[.):]\s+)", re.IGNORECASE)
_CLOSING = re.compile(
    r"(?i)\W*(?:(?:so|thus|therefore)\W+)?(?:the )?(?:final )?(?:answer(?: is)?)?\W*"
)


def lesson(puzzle: Puzzle) -> Lesson:
    return _LESSONS.get(puzzle.task, _GENERAL)


def teacher_prompt(puzzle: Puzzle) -> str:
    """It never holds the answer, or the filter on answers would mean nothing."""
    form = "its letter" if puzzle.letters else "the answer alone"
    return (
        f"{puzzle.text}\n\n{lesson(puzzle).method}\nReason before you answer, in a few short "
        "steps, one on each line. Mention only what the images show. "
        f"End with {form} between <answer> and </answer>."
    )


def checker_prompt(puzzle: Puzzle, rationale: str) -> str:
    quoted = "".join(f"> {line}\n" for line in rationale.splitlines())
    return (
        f"{puzzle.text}\n\nSomeone reasoned:\n{quoted}\n"
        "Do the images bear out everything that this reasoning says about them? Answer yes or no."
    )


def take_apart(reply: str) -> tuple[str, str]:
    """The rationale, and what stands for the answer: the last tag, or else the last line."""
    if tags := list(ANSWER_TAG.finditer(reply)):
        answer = tags[-1][1]
        lines = ANSWER_TAG.sub(r"\1", f"{reply[: tags[-1].start()]}\n{reply[tags[-1].end() :]}")
    else:
        lines, _, answer = reply.strip().rpartition("\n")
    steps = (_BULLET.sub("", line).strip() for line in lines.splitlines())
    return "\n".join(step for step in steps if not _CLOSING.fullmatch(step)), answer.strip()
