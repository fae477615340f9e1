"""The teacher model's prompts (appendix B.3), and the checks on the chains that it writes."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from moce.cogsense.boards import COLOURS, SHAPES, plural
from moce.cogsense.puzzle import Facts, Puzzle
from moce.evidence.values import NUMBER_WORDS
from moce.schema.backend import ANSWER_TAG

INVENTED = "names something that does not exist"
UNTRUE = "makes a false claim"

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_COLOURS = "|".join([*COLOURS, "black", "brown"])
_SHAPES = {
    word: shape
    for shape in (*SHAPES, "star", "heart", "pentagon", "hexagon")
    for word in (shape, plural(shape))
}
# "I" is also a word: "the option I prefer".
_LABEL = r"(?:(?!I (?!is\b|has\b|shows\b)[a-z])[A-Z]|\d{1,6})(?![\w'])"
_PART = r"\b(?i:(option|choice|image|picture|panel|row|column))"
_REFERENCE = re.compile(
    rf"{_PART}(?: \(?({_LABEL})|s ({_LABEL}(?:(?:,|,? and|,? or| to|-) ?{_LABEL})*))"
)
_RANKED = re.compile(rf"\b(?i:({'|'.join(_ORDINALS)})) {_PART}\b")
_SUBJECT = (
    rf"{_PART} \(?(?P<label>{_LABEL})\)?:? (?P<verb>(?:does not|doesn't) (?:have|show|contain)"
    r"|is not|isn't|lacks|is|has|shows|contains|holds|depicts)(?: (?:only|exactly|just|mostly))? "
)
_FIGURE_CLAIM = re.compile(
    rf"{_SUBJECT}(?:(?P<count>an?|any|no|\d{{1,6}}|{'|'.join(NUMBER_WORDS)}) )?"
    rf"(?:(?:small|medium|large|big) )?(?:(?P<colour>{_COLOURS})\b ?)?"
    rf"(?P<shape>{'|'.join(_SHAPES)}|figures?|shapes?)?\b"
    # "A red border" and "a square grid" say nothing of the figures.
    r"(?= ?(?:[.,;:()]|$|(?:and|but|so|in|at|on|which|that|while|like|as|too)\b))"
)
_GRID_CLAIM = re.compile(
    rf"{_SUBJECT}(?:an? )?(\d{{1,6}}) ?(?:x|\u00d7|by) ?(\d{{1,6}})(?= grid|[.,;]|$)"
)
_HYPOTHETICAL = re.compile(r"(?i)\b(?:if|unless|whether|suppose|assum\w+|neither|nor)\b")


class TaskPrompt(NamedTuple):
    method: str
    parts: Mapping[str, int] = {}
    """The highest number of a panel, row or column that a chain may mention."""


_MATRIX = TaskPrompt(
    "Describe what changes along the rows and down the columns: number, position, shape, size and "
    "colour. State the rule for each, say what the missing panel must hold, and find that option.",
    {"panel": 9, "row": 3, "column": 3},
)
_CONCEPT = (
    "Say what all the examples have in common, {}. Test that idea on the options, and narrow it "
    "until only one fits."
)
_TASK_PROMPTS = {
    "mars": _MATRIX,
    "pgm": _MATRIX._replace(
        method=f"{_MATRIX.method} A rule may be a progression, or AND, OR or XOR of two panels."
    ),
    "raven": _MATRIX,
    "matrix": _MATRIX,
    "clues": _MATRIX,
    "bongard-rwr": TaskPrompt(
        _CONCEPT.format("which is an abstract property and not a kind of object")
    ),
    "bongard-hoi": TaskPrompt(_CONCEPT.format("which is what a person does with an object")),
    "bongard-logo": TaskPrompt(
        _CONCEPT.format("in outline or strokes, ignoring size and orientation")
    ),
    "concept": TaskPrompt(
        _CONCEPT.format("in colour, shape, number or layout"), {"row": 3, "column": 3}
    ),
    "kiva": TaskPrompt(
        "Say what changed in the first pair: colour, size, number, rotation or reflection, and by "
        "how much. Apply exactly that to the new object, and find the result among the options."
    ),
    "stare": TaskPrompt(
        "Carry out the movement, folding or change of view in your mind, one stage at a time. "
        "Describe the state after each, and compare the last with the choices.",
        {"panel": 99},
    ),
    "arc": TaskPrompt(
        "Compare each input with its output, and state one rule that explains every pair. Apply it "
        "to the last input, and say where the other options break it.",
        {"row": 30, "column": 30},
    ),
    "cvr": TaskPrompt(
        "Compare the four panels in shape, size, colour, number, position, contact and enclosure. "
        "State the rule that three follow, and show how the fourth breaks it."
    ),
    "rotation": TaskPrompt(
        "Describe the piece, turn it in your mind, and rule out other pieces and mirror images.",
        {"row": 4, "column": 4},
    ),
    "motion": TaskPrompt(
        "Find each figure's direction from the two images, and follow it step by step.",
        {"row": 5, "column": 5},
    ),
    "search": TaskPrompt(
        "Name the target's features, and look in each option for one figure that has them all.",
        {"row": 3, "column": 3},
    ),
}
_GENERAL = TaskPrompt(
    "Describe what matters in the images, infer the rule or the facts behind the question, and "
    "apply them.",
    {"panel": 99},
)
_BULLET = re.compile(r"^\s*(?:[-*\u2022]\s+|(?:step\s*)?\d+[.):]\s+)", re.IGNORECASE)
_CLOSING = re.compile(
    r"(?i)\W*(?:(?:so|thus|therefore)\W+)?(?:the )?(?:final )?(?:answer(?: is)?)?\W*"
)


def task_prompt(puzzle: Puzzle) -> TaskPrompt:
    return _TASK_PROMPTS.get(puzzle.task, _GENERAL)


def teacher_prompt(puzzle: Puzzle) -> str:
    """The prompt omits the answer, so that chains with a wrong answer can be filtered out."""
    form = "its letter" if puzzle.letters else "the answer alone"
    return (
        f"{puzzle.text}\n\n{task_prompt(puzzle).method}\nReason before you answer, in a few short "
        "steps, one on each line. Mention only what the images show. "
        f"End with {form} between <answer> and </answer>."
    )


def checker_prompt(puzzle: Puzzle, rationale: str) -> str:
    quoted = "".join(f"> {line}\n" for line in rationale.splitlines())
    return (
        f"{puzzle.text}\n\nSomeone reasoned:\n{quoted}\n"
        "Do the images bear out everything that this reasoning says about them? Answer yes or no."
    )


def parse_reply(reply: str) -> tuple[str, str]:
    """Return the rationale and the answer, which is in the last tag or else on the last line."""
    if tags := list(ANSWER_TAG.finditer(reply)):
        answer = tags[-1][1]
        lines = ANSWER_TAG.sub(r"\1", f"{reply[: tags[-1].start()]}\n{reply[tags[-1].end() :]}")
    else:
        lines, _, answer = reply.strip().rpartition("\n")
    steps = (_BULLET.sub("", line).strip() for line in lines.splitlines())
    return "\n".join(step for step in steps if not _CLOSING.fullmatch(step)), answer.strip()


def find_false_claims(puzzle: Puzzle, rationale: str) -> Iterator[tuple[str, str]]:
    """Yield `INVENTED` or `UNTRUE`, and the words at fault. Only simple statements are checked."""
    text = re.sub(r"[*_`]", "", rationale)
    for match in _REFERENCE.finditer(text):
        labels = re.findall(_LABEL, match[2] or match[3])
        if not all(_exists(puzzle, match[1].lower(), label) for label in labels):
            yield INVENTED, match[0]
    for match in _RANKED.finditer(text):
        if not _exists(puzzle, match[2].lower(), str(_ORDINALS.index(match[1].lower()) + 1)):
            yield INVENTED, match[0]
    for sentence in re.split(r"(?<=[.!?])\s+|\n", text):
        for pattern, holds in ((_FIGURE_CLAIM, _figures_hold), (_GRID_CLAIM, _grid_holds)):
            for match in pattern.finditer(sentence):
                facts = _facts(puzzle, match[1].lower(), match["label"])
                supposed = _HYPOTHETICAL.search(sentence[: match.start()])
                if facts and not supposed and not holds(match, facts):
                    yield UNTRUE, match[0].strip()


def _exists(puzzle: Puzzle, part: str, label: str) -> bool:
    if not label.isdecimal():
        return part not in ("option", "choice") or label in puzzle.letters
    parts, images = task_prompt(puzzle).parts, len(puzzle.panels)
    if part in ("row", "column"):
        return int(label) <= parts.get(part, int(label))
    if part in ("option", "choice"):
        return 1 <= int(label) <= len(puzzle.letters)
    # A model may number the panels inside what the question calls one image.
    inner = parts.get("panel", 0) + len(puzzle.letters) if part == "panel" else 0
    return 1 <= int(label) <= max(images, inner)


def _facts(puzzle: Puzzle, part: str, label: str) -> Facts | None:
    if not puzzle.facts or part in ("panel", "row", "column") or not _exists(puzzle, part, label):
        return None
    if label.isdecimal():
        return puzzle.facts[int(label) - 1] if part in ("image", "picture") else None
    if label in puzzle.letters and puzzle.option_images:
        return puzzle.facts[len(puzzle.image) + puzzle.letters.index(label)]
    return None


def _denies(match: re.Match[str]) -> bool:
    return bool(re.search("not|n't|lacks", match["verb"]))


def _figures_hold(match: re.Match[str], facts: Facts) -> bool:
    colour, shape, count = match["colour"], _SHAPES.get(match["shape"]), match["count"]
    if facts.figures is None or not (colour or match["shape"]):
        return True
    found = sum({colour, shape} - {None} <= set(figure.split()) for figure in facts.figures)
    number = int(count) if count and count.isdecimal() else NUMBER_WORDS.get(count)
    if number is not None:
        return (found == number) != _denies(match)
    if _denies(match) and match["verb"].startswith("is"):
        return found < len(facts.figures) or (found > 1 and count is not None)
    return (found > 0) != (_denies(match) or count == "no")


def _grid_holds(match: re.Match[str], facts: Facts) -> bool:
    """Accepts either order: people give the width first, and matrices the rows."""
    said = sorted(map(int, match.groups()[-2:]))
    return facts.grid is None or (said == sorted(facts.grid)) != _denies(match)
