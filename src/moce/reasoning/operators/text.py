"""Text by key or by position, copied exactly as it was read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from moce.documents.layout import COLUMN_REACH, Place, line_above, lines_below, lines_beside
from moce.evidence.records import Absence, Record, TextLine
from moce.evidence.scene import Scene
from moce.evidence.values import CURRENCY, PATTERNS, format_number, read_amount
from moce.reasoning.operators.plan import Inapplicable, Phrase, Result, operator, yes_or_no

_BETWEEN = re.compile(rf"\W*(?:{CURRENCY.pattern})?\W*")
_EDGES = " :_|\N{FULLWIDTH COLON}"
_NEXT_KEY = re.compile(
    r"(?:^|\s)[^\W\d][\w#./]+(?: (?i:no|number|name|date)\.?| #)? ?:(?!\d\d\b|//)"
)


class Span(NamedTuple):
    line: TextLine
    start: int
    end: int

    @classmethod
    def whole(cls, line: TextLine) -> "Span":
        return cls(line, 0, len(line.text))

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]


@operator
def span(scene: Scene, *places: Place) -> Result:
    """Parts of lines."""
    spans = [Span(_lines(scene)[number], start, end) for number, start, end in places]
    return _copied(spans)


@operator
def after(scene: Scene, key: Result) -> Result:
    """What follows a key in its own line, up to the next key."""
    line, _, end = key.items[-1]
    start = len(line.text) - len(line.text[end:].lstrip(_EDGES + ".#)"))
    return _value(key, "is followed by", [_until_next_key(line, start)])


@operator
def beside(scene: Scene, key: Result) -> Result:
    lines = lines_beside(_lines(scene), key.items[-1].line)
    # A colon or a currency may stand on its own between a key and its value.
    worded = [line for line in lines if not _BETWEEN.fullmatch(line.text)] or lines
    spans = [_until_next_key(line, int(line.text.startswith("#"))) for line in worded[:1]]
    return _value(key, "stands beside", spans)


@operator
def below(scene: Scene, key: Result) -> Result:
    lines = lines_below(_lines(scene), key.items[-1].line, reach=5)
    return _value(key, "stands above", [Span.whole(line) for line in lines[:1]])


@operator
def running_on(scene: Scene, value: Result, along: int, down: int) -> Result:
    """A value with the next pieces in its row, and then the next lines under it."""
    line = value.items[0].line
    rest = lines_beside(_lines(scene), line)[:along]
    rest += lines_below(_lines(scene), line, COLUMN_REACH)[:down]
    whole = _copied([*value.items, *map(Span.whole, rest)])
    return replace(whole, work=(("with what follows it, that reads ", *whole.name),))


@operator
def above(scene: Scene, key: Result) -> Result:
    """The entry over a caption, as on a signature line."""
    if (line := line_above(_lines(scene), key.items[0].line)) is None:
        raise Inapplicable
    return _value(key, "is the caption under", [Span.whole(line)])


@operator
def only(scene: Scene, text: Result, kind: str) -> Result:
    """The last amount, or the first value of another kind, within a text."""
    found = [
        Span(part.line, *match.span())
        for part in text.items
        for match in PATTERNS[kind].finditer(part.line.text, part.start, part.end)
    ]
    if not found:
        raise Inapplicable
    value = _copied([found[-1 if kind == "amount" else 0]])
    if text.work and value.answer == text.answer:
        return value
    return replace(value, work=((f"the {kind} printed there is ", *value.name),))


@operator
def figure(scene: Scene, text: Result) -> Result:
    """Printed text as a number to reckon with."""
    if (amount := read_amount(printed := text.answer or "")) is None:
        raise Inapplicable
    unsettled = amount.open and "." in printed
    doubts = (f"{printed} may be a fraction or thousands",) if unsettled else ()
    return Result(text.name, "number", format_number(amount.value()), amount.value(), doubts=doubts)


@operator
def block(scene: Scene, text: Result, role: str) -> Result:
    """Lines that their place and form mark as the page's heading or as an address."""
    return replace(text, work=((f"the {role} reads ", *text.name),))


@operator
def under(scene: Scene, value: Result, heading: Result) -> Result:
    """A value with the heading that says whose it is."""
    return replace(value, work=(("that is under ", *heading.name),))


@operator
def marked(scene: Scene, key: Result, *options: Result) -> Result:
    """The options of a group whose boxes are marked."""
    named = [part for at, option in enumerate(options) for part in (", " * (at > 0), *option.name)]
    answer = ", ".join(option.answer or "" for option in options)
    items = tuple(part for option in options for part in option.items)
    work = (("of the options for ", *key.name, ", the mark is on ", *named),)
    return Result(tuple(named), "text", answer, items=items, work=work)


@operator
def unmarked(scene: Scene, key: Result) -> Result:
    """A group of options that has no mark."""
    return Result(("nothing",), "absent", work=(("no option for ", *key.name, " is marked"),))


@operator
def box_says(scene: Scene, label: Result, line: int, is_marked: bool, answer: bool) -> Result:
    """Yes or no, by the box of a label. `line` is the number of the line that has the box."""
    box = _lines(scene)[line]
    cited = () if box in label.used else (" ", box)
    state = " is marked" if is_marked else " is not marked"
    work = ("the box for ", *label.name, state, *cited)
    return yes_or_no(answer, work, items=label.items, used=(box,))


@operator
def stated(scene: Scene, sentence: Result, value: Result) -> Result:
    """A value within a sentence."""
    return replace(value, work=(("the page says ", *sentence.name),))


@operator
def blank(scene: Scene, key: Result) -> Result:
    """A key that has no entry."""
    return Result(("nothing",), "absent", work=((*key.name, " is left blank"),))


@operator
def no_text(scene: Scene, sought: str) -> Result:
    absence = Absence("text", f'entry for "{sought}"')
    work = ((f'none of the {len(_lines(scene))} lines gives "{sought}" ', absence),)
    return Result(("nothing",), "absent", used=(absence,), work=work)


def _lines(scene: Scene) -> Sequence[TextLine]:
    if scene.lines is None:
        raise Inapplicable
    return scene.lines


def _until_next_key(line: TextLine, start: int) -> Span:
    following = _NEXT_KEY.search(line.text[start:])
    return Span(line, start, start + following.start() if following else len(line.text))


def _value(key: Result, relation: str, spans: list[Span]) -> Result:
    value = _copied(spans)
    work: Phrase = (*key.name, f" {relation} ", *value.name)
    return replace(value, work=(work,))


def _copied(spans: Sequence[Span]) -> Result:
    parts = [part.text.strip(_EDGES) for part in spans]
    if not parts or not all(any(letter.isalnum() for letter in part) for part in parts):
        raise Inapplicable
    text = " ".join(parts)
    lines: tuple[Record, ...] = tuple(part.line for part in spans)
    name = (f'"{text}"', *(piece for line in lines for piece in (" ", line)))
    return Result(name, "text", text, items=tuple(spans), used=lines)
