"""Finding what a chain invents: things that the puzzle lacks, and claims that its facts deny."""

import re
from collections.abc import Iterator

from moce.cogsense.figures import COLOURS, SHAPES, plural
from moce.cogsense.puzzle import Facts, Puzzle
from moce.cogsense.teaching import lesson
from moce.evidence.values import NUMBER_WORDS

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
_THING = r"\b(?i:(option|choice|image|picture|panel|row|column))"
_REFERENCE = re.compile(
    rf"{_THING}(?: \(?({_LABEL})|s ({_LABEL}(?:(?:,|,? and|,? or| to|-) ?{_LABEL})*))"
)
_RANKED = re.compile(rf"\b(?i:({'|'.join(_ORDINALS)})) {_THING}\b")
_SUBJECT = (
    rf"{_THING} \(?(?P<label>{_LABEL})\)?:? (?P<verb>(?:does not|doesn't) (?:have|show|contain)"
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
_SUPPOSING = re.compile(r"(?i)\b(?:if|unless|whether|suppose|assum\w+|neither|nor)\b")


def faults(puzzle: Puzzle, rationale: str) -> Iterator[tuple[str, str]]:
    """Each fault's kind, and the words at fault. Only plain statements are judged."""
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
                supposed = _SUPPOSING.search(sentence[: match.start()])
                if facts and not supposed and not holds(match, facts):
                    yield UNTRUE, match[0].strip()


def _exists(puzzle: Puzzle, thing: str, label: str) -> bool:
    if not label.isdecimal():
        return thing not in ("option", "choice") or label in puzzle.letters
    parts, images = lesson(puzzle).parts, len(puzzle.panels)
    if thing in ("row", "column"):
        return int(label) <= parts.get(thing, int(label))
    if thing in ("option", "choice"):
        return 1 <= int(label) <= len(puzzle.letters)
    # What the question calls one image, a model may count off panel by panel.
    inner = parts.get("panel", 0) + len(puzzle.letters) if thing == "panel" else 0
    return 1 <= int(label) <= max(images, inner)


def _facts(puzzle: Puzzle, thing: str, label: str) -> Facts | None:
    if not puzzle.facts or thing in ("panel", "row", "column") or not _exists(puzzle, thing, label):
        return None
    if label.isdecimal():
        return puzzle.facts[int(label) - 1] if thing in ("image", "picture") else None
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
    """Either order will do: people say width first, and matrices say rows first."""
    said = sorted(map(int, match.groups()[-2:]))
    return facts.grid is None or (said == sorted(facts.grid)) != _denies(match)
