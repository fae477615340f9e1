"""What a classifier or a reader reported, taken as it stands."""

from moce.evidence.scene import Scene
from moce.evidence.verbalize import LIKELY
from moce.reasoning.operators.plan import Result, operator, yes_or_no


@operator
def classified(scene: Scene, expert: str) -> Result:
    best = scene.labels[expert][0]
    doubts = ("the classifier is unsure",) if best.score is not None and best.score < LIKELY else ()
    work = ((f'the likeliest class is "{best.name}" ', best),)
    return Result((best.name,), "label", best.name, used=(best,), work=work, doubts=doubts)


@operator
def is_class(scene: Scene, label: Result, name: str) -> Result:
    return yes_or_no(label.answer == name)


@operator
def reported(scene: Scene, expert: str, index: int) -> Result:
    passage = scene.passages[expert][index]
    name = (f'"{passage.text}" ', passage)
    return Result(name, "text", passage.text, used=(passage,), work=(("it reads ", *name),))
