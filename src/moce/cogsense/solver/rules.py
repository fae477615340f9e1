"""For each task, every option that answers the question, worked out from what is seen."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from moce.cogsense.solver.sight import Sight

Solver = Callable[[str, Sequence[Sight], Sequence[Sight]], set[int]]


def matrix(question: str, shown: Sequence[Sight], options: Sequence[Sight]) -> set[int]:
    def regular(values: Sequence[object]) -> bool:
        rows = [set(values[at : at + 3]) for at in (0, 3, 6)]
        columns = [set(values[at::3]) for at in range(3)]
        return (
            all(len(row) == 1 for row in rows)
            or all(len(column) == 1 for column in columns)
            or all(line == rows[0] for line in rows + columns)
        )

    return _where(
        all(map(regular, list(zip(*shown[0], *option, strict=True))[1:])) for option in options
    )


def concept(question: str, shown: Sequence[Sight], options: Sequence[Sight]) -> set[int]:
    """An option counts if it has anything that the examples share and some option lacks."""
    offered = list(map(_traits, options))
    telling = set.intersection(*map(_traits, shown)) - set.intersection(*offered)
    partly = _where(bool(telling & traits) for traits in offered)
    return partly if all(telling <= offered[at] for at in partly) else set()


def _traits(sight: Sight) -> set[object]:
    traits: set[object] = {("count", len(sight)), *(("cell", figure.cell) for figure in sight)}
    for values in ([f.colour for f in sight], [f.shape for f in sight]):
        traits |= {value for value, times in Counter(values).items() if 2 * times > len(sight)}
    if len(sight) == 3:
        ys, xs = zip(*(figure.cell for figure in sight), strict=True)
        if (ys[1] - ys[0]) * (xs[2] - xs[0]) == (ys[2] - ys[0]) * (xs[1] - xs[0]):
            traits.add("row" if len(set(ys)) == 1 else "column" if len(set(xs)) == 1 else "slant")
        elif max(ys) - min(ys) == max(xs) - min(xs) == 1:
            traits.add("corner")
    return traits


def rotation(question: str, shown: Sequence[Sight], options: Sequence[Sight]) -> set[int]:
    def centred(sight: Sight) -> set[complex]:
        points = [complex(*figure.cell) for figure in sight]
        return {point * len(points) - sum(points) for point in points}

    turned = [{point * turn for point in centred(shown[0])} for turn in (1, 1j, -1, -1j)]
    return _where(centred(option) in turned for option in options)


def motion(question: str, shown: Sequence[Sight], options: Sequence[Sight]) -> set[int]:
    side, steps = (int(re.findall(rf"(\d+) {word}", question)[0]) for word in ("by", "step"))

    def travel(before: int, now: int) -> int:
        speed = now - before
        for _ in range(steps):
            speed = speed if 0 <= now + speed < side else -speed
            now += speed
        return now

    first, second, *offered = ({f.name: f.cell for f in sight} for sight in (*shown, *options))
    end = {name: tuple(map(travel, first[name], cell)) for name, cell in second.items()}
    return _where(option == end for option in offered)


def search(question: str, shown: Sequence[Sight], options: Sequence[Sight]) -> set[int]:
    (target,) = shown[0]
    return _where(any(f._replace(cell=target.cell) == target for f in sight) for sight in options)


def _where(truths: Iterable[bool]) -> set[int]:
    return {at for at, true in enumerate(truths) if true}


SOLVERS: dict[str, Solver] = {
    solver.__name__: solver for solver in (matrix, concept, rotation, motion, search)
}
