"""From the network's scores to each key's likely values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from math import exp
from statistics import fmean
from typing import Any, Literal, NamedTuple

from moce.documents.forms import network
from moce.documents.forms.graph import graph_of
from moce.documents.forms.pieces import Piece, pieces_of
from moce.documents.layout import Place
from moce.evidence.records import TextLine

_ASKED = 10
"""How much likelier a text is to be a key, in odds, once somebody asks for it by name."""
_UNLIKELY = 0.02
_KEY_PIECES, _VALUE_PIECES = 8, 48

Way = Literal["after", "beside", "below", "before", "blank"]
Group = tuple[int, ...]
Ties = list[list[tuple[float, int]]]


class Reading(NamedTuple):
    key: tuple[Place, ...]
    value: tuple[Place, ...]
    way: Way
    """Where the value stands. "before" is over its key, or ahead of it in its row."""
    listed: bool
    """Whether the value is several texts, as under the head of a column."""
    is_key: float
    """The probability that the key is one, from the page alone."""
    probability: float
    """That of the whole reading, if the key is asked for."""


def readings_of(
    lines: Sequence[TextLine], weights: network.Weights | None = None
) -> list[list[Reading]]:
    """Those of each key, the likeliest first."""
    if not (pieces := pieces_of(lines)):
        return []
    graph = graph_of(lines, pieces)
    page = _Page(pieces, graph.links, *network.forward(weights or network.shipped(), graph))
    found = (page.readings(key, is_key) for key, is_key in sorted(page.keys().items()))
    return [readings for readings in found if readings]


def _chance(score: float) -> float:
    return 1 / (1 + exp(-score))


def _grown(
    seed: int, ties: Ties, barred: Collection[int], most: int, is_key: Sequence[float] = ()
) -> Iterator[tuple[Group, float]]:
    """The groups that a piece may be in, from itself alone upwards, each with its probability.

    The piece whose links to the group have the best mean score joins it next. A group is as likely
    as its weakest member, less the next one. Given `is_key`, it is all a key or no part of one.
    """
    members: list[int] = []
    scores: dict[int, list[float]] = defaultdict(list)
    chances, added, reached = {seed: 1.0}, seed, 1.0
    while reached > _UNLIKELY / 4 and len(members) < most:
        members.append(added)
        del chances[added]
        for score, other in ties[added]:
            if other not in members and other not in barred:
                (own := scores[other]).append(score)
                alike = 1 - abs(is_key[other] - is_key[seed]) if is_key else 1
                chances[other] = min(_chance(sum(own) / len(own)), alike)
        added = max(chances, key=chances.__getitem__, default=seed)
        onward = min(chances.get(added, 0), reached)
        if reached - onward > _UNLIKELY / 4:
            yield tuple(sorted(members)), reached - onward
        reached = onward


class _Page:
    def __init__(self, pieces: Sequence[Piece], links: Any, own: Any, linked: Any) -> None:
        self._pieces, self._own = pieces, own.clip(-30, 30).tolist()
        self._is_key = [_chance(scores[network.KEY]) for scores in self._own]
        self._same: Ties = [[] for _ in pieces]
        self._listed: Ties = [[] for _ in pieces]
        self._values: Ties = [[] for _ in pieces]
        for (a, b), scores in zip(links.tolist(), linked.clip(-30, 30).tolist(), strict=True):
            for one, other, way in ((a, b, network.FORWARD), (b, a, network.BACKWARD)):
                self._values[one].append((exp(scores[way]), other))
                self._same[one].append((scores[network.SAME], other))
                self._listed[one].append((scores[network.LISTED], other))

    def keys(self) -> dict[Group, float]:
        found: dict[Group, float] = {}
        for seed in range(len(self._pieces)):
            for group, whole in _grown(seed, self._same, (), _KEY_PIECES, self._is_key):
                is_key = whole * fmean(self._is_key[n] for n in group)
                shapes = "".join(self._pieces[n].shape for n in group)
                if is_key > _UNLIKELY / 4 and not set(shapes).isdisjoint("Aax"):
                    found[group] = is_key
        return found

    def readings(self, key: Group, is_key: float) -> list[Reading]:
        own = self._own[key[-1]]
        starts = [(score, n) for member in key for score, n in self._values[member] if n not in key]
        blank = exp(own[network.BLANK])
        total = blank + exp(own[network.ELSEWHERE]) + sum(score for score, _ in starts)
        # To be asked for says that a text is a key, but a heading too has nothing beside it.
        shares: dict[Group, float] = defaultdict(float, {(): is_key * blank / total})
        ways: dict[Group, tuple[Way, bool]] = {(): ("blank", False)}
        for score, start in sorted(starts):
            if score > _UNLIKELY / 2 * total:
                way = self._way(key, start)
                boxed = self._pieces[start].shape == "M" and way != "before"
                ties = self._listed if way == "below" or boxed else self._same
                # The label of a check box is a key, and the box is its value.
                alike = () if boxed else self._is_key
                for value, whole in _grown(start, ties, key, _VALUE_PIECES, alike):
                    shares[value] += whole * score / total
                    ways[value] = way, ties is self._listed and not self._one_text(value)
        asked = _ASKED * is_key / (_ASKED * is_key + 1 - is_key)
        return [
            Reading(self._places(key), self._places(value), *ways[value], is_key, asked * share)
            for value, share in sorted(shares.items(), key=lambda item: -item[1])[:3]
            if share > _UNLIKELY and asked * share > _UNLIKELY / 4
        ]

    def _one_text(self, value: Group) -> bool:
        grown = _grown(value[0], self._same, (), len(value))
        return sum(share for group, share in grown if len(group) < len(value)) < 0.5

    def _way(self, key: Group, start: int) -> Way:
        first, last, value = (self._pieces[n] for n in (key[0], key[-1], start))
        middle = (value.box[1] + value.box[3]) / 2
        if value.place[0] == last.place[0]:
            return "after" if start > key[-1] else "before"
        if middle > last.box[3] + 0.1 * (last.box[3] - last.box[1]):
            return "below"
        level = value.box[3] > first.box[1] and value.box[0] > (first.box[0] + first.box[2]) / 2
        return "beside" if level else "before"

    def _places(self, group: Group) -> tuple[Place, ...]:
        """Pieces that follow each other in a line are one place."""
        places: list[Place] = []
        for number in group:
            line, start, end = self._pieces[number].place
            if number - 1 in group and places[-1][0] == line:
                start = places.pop()[1]
            places.append((line, start, end))
        return tuple(places)
