"""From the network's scores to each key's likely values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from heapq import heappop, heappush
from math import exp
from typing import Any, Literal, NamedTuple

import numpy as np

from moce.documents.forms import network
from moce.documents.forms.graph import graph_of
from moce.documents.forms.pieces import Piece, pieces_of
from moce.documents.layout import Place
from moce.evidence.records import TextLine

_ASKED = 30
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


def _chance(scores: Any) -> Any:
    return (1 / (1 + np.exp(-scores.clip(-30, 30)))).tolist()


def _grown(
    seed: int, ties: Ties, barred: Collection[int], most: int
) -> Iterator[tuple[Group, float]]:
    """The groups that a piece may be in, from itself alone upwards, each with its probability.

    A group is as likely as the weakest tie within it, less the strongest that leads out of it.
    """
    members, within = {seed}, 1.0
    waiting = sorted(ties[seed])
    while within > _UNLIKELY / 4 and len(members) <= most:
        while waiting and (waiting[0][1] in members or waiting[0][1] in barred):
            heappop(waiting)
        outward = -waiting[0][0] if waiting else 0
        if outward < within:
            yield tuple(sorted(members)), within - outward
            within = outward
        if waiting:
            members.add(added := heappop(waiting)[1])
            for tie in ties[added]:
                heappush(waiting, tie)


class _Page:
    def __init__(self, pieces: Sequence[Piece], links: Any, own: Any, linked: Any) -> None:
        self._pieces, self._own = pieces, own.clip(-30, 30).tolist()
        self._is_key = _chance(own[:, network.KEY])
        self._same: Ties = [[] for _ in pieces]
        self._listed: Ties = [[] for _ in pieces]
        self._values: Ties = [[] for _ in pieces]
        chances = _chance(linked[:, [network.SAME, network.LISTED]])
        scores = np.exp(linked[:, [network.FORWARD, network.BACKWARD]].clip(-30, 30)).tolist()
        for ends, (same, listed), both in zip(links.tolist(), chances, scores, strict=True):
            for a, b, score in zip(ends, ends[::-1], both, strict=True):
                self._values[a].append((score, b))
                if same > _UNLIKELY / 4:
                    self._same[a].append((-same, b))
                if listed > _UNLIKELY / 4:
                    self._listed[a].append((-listed, b))

    def keys(self) -> dict[Group, float]:
        found: dict[Group, float] = {}
        for seed in range(len(self._pieces)):
            for group, whole in _grown(seed, self._same, (), _KEY_PIECES):
                is_key = whole * sum(self._is_key[n] for n in group) / len(group)
                shapes = "".join(self._pieces[n].shape for n in group)
                if is_key * _ASKED > 2 * _UNLIKELY and not set(shapes).isdisjoint("Aax"):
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
                for value, whole in _grown(start, ties, key, _VALUE_PIECES):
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
