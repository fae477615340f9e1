"""Presence, count, side and colour of detected objects."""

from itertools import product

from moce.evidence.geometry import centre, width
from moce.evidence.records import Absence, Detection, Record, Relation
from moce.evidence.scene import OPPOSITE, Scene
from moce.evidence.verbalize import LIKELY, with_article
from moce.reasoning.operators.plan import Inapplicable, Result, operator, yes_or_no

_PLAUSIBLE = 0.5
_CLEAR_MARGIN = 0.2
_MAIN_COLOUR = 0.5
_RIVAL_GAP = 0.1


@operator
def find(scene: Scene, labels: tuple[str, ...], least: float) -> Result:
    """Objects of some classes that score at least `least`, best first."""
    if scene.objects is None or not set(labels) <= set(scene.classes):
        raise Inapplicable
    every = [found for found in scene.objects if found.label in labels]
    guessed = [one for one in scene.guesses if one.label in labels]
    found = tuple(one for one in every + guessed if one.score >= least)
    noun = " or ".join(labels)
    if not found:
        absence = Absence("objects", f"{noun} scoring {least:.2f} or more" if every else noun)
        return Result((f"no {noun} ", absence), used=(absence,))
    name: list[str | Record] = []
    for one in found:
        name += [", " if name else "", f"{with_article(one.label)} ", one]
    left = sum(one.score < least for one in every)
    work = ((f"{left} weaker {'detection is' if left == 1 else 'detections are'} left out",),)
    return Result(tuple(name), items=found, used=found, work=work if left else ())


@operator
def exists(scene: Scene, found: Result) -> Result:
    weak = bool(found.items) and found.items[0].score < LIKELY
    doubts = ("the detector is unsure",) if weak else ()
    return yes_or_no(bool(found.items), ("the detector found ", *found.name), doubts=doubts)


@operator
def count(scene: Scene, found: Result) -> Result:
    number = len(found.items)
    work = (("the detector found ", *found.name, f", which makes {number}"),)
    return Result((str(number),), "count", str(number), number, work=work)


@operator
def side(scene: Scene, a: Result, b: Result, relation: str) -> Result:
    """Whether the best `a` has `relation` or its opposite to the best `b`."""
    ways = (relation, OPPOSITE[relation])
    edges = [
        (Relation(one, way, other), scene.graph.edges[one, other, way]["margin"])
        for one, other in product(_leading(a), _leading(b))
        for way in ways
        if scene.graph.has_edge(one, other, way)
    ]
    if not edges:
        raise Inapplicable
    best, margin = edges[0]
    doubts = ["the two boxes are nearly level"] if margin < _CLEAR_MARGIN else []
    if min(best.subject.score, best.object.score) < _PLAUSIBLE:
        doubts.append("the detector is unsure of one of them")
    if any(edge.name != best.name for edge, _ in edges):
        doubts.append("another object of the same class lies on the other side")
    answer = best.name.split()[0]
    work = (
        *(f"the {best.subject.label} ", best.subject, f" is {best.name} "),
        *(f"the {best.object.label} ", best.object, " ", best),
    )
    return Result(
        (answer,), "label", answer, items=(best,), used=(best,), work=(work,), doubts=tuple(doubts)
    )


@operator
def holds(scene: Scene, placed: Result, relation: str) -> Result:
    return yes_or_no(placed.answer == relation.split()[0])


@operator
def further(scene: Scene, placed: Result, relation: str) -> Result:
    """Which of two objects lies further in a direction."""
    (edge,) = placed.items
    label = (edge.subject if edge.name == relation else edge.object).label
    return Result((label,), "label", label)


@operator
def half(scene: Scene, found: Result) -> Result:
    """The half of the picture that an object is in."""
    offsets = [(centre(one.box)[0] - scene.size[0] / 2) / width(one.box) for one in _leading(found)]
    answer = "left" if offsets[0] < 0 else "right"
    clear = all(offset * offsets[0] > 0 and abs(offset) >= _CLEAR_MARGIN for offset in offsets)
    best = found.items[0]
    work = ((f"the {best.label} ", best, f" is in the {answer} half of the picture"),)
    clear &= best.score >= _PLAUSIBLE
    doubts = () if clear else ("it is unsure, near the middle, or on both sides",)
    return Result((answer,), "label", answer, work=work, doubts=doubts)


@operator
def colour(scene: Scene, found: Result) -> Result:
    best, *others = _leading(found)
    mask = next((mask for mask in scene.masks if mask.prompt == best.box), None)
    if mask is None:
        raise Inapplicable
    name, share = mask.colours[0]
    doubts = [f"there is more than one {best.label}"] if others else []
    if share < _MAIN_COLOUR:
        doubts.append("no colour covers half of it")
    work = ((f"{share:.0%} of the {best.label} ", best, f" is {name} ", mask),)
    return Result((name,), "color", name, share, used=(mask,), work=work, doubts=tuple(doubts))


@operator
def not_there(scene: Scene, found: Result, noun: str) -> Result:
    """The question takes an object for granted that the detector did not find."""
    if found.items:
        raise Inapplicable
    return Result(
        ("nothing",), "absent", items=(noun,), work=(("the detector found ", *found.name),)
    )


def _leading(found: Result) -> list[Detection]:
    """The best detection, and those that are about as good."""
    if not found.items:
        raise Inapplicable
    return [one for one in found.items if one.score >= found.items[0].score - _RIVAL_GAP]
