"""The enumerator. Each operator is tried on the values so far that cover most of the question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.evidence.scene import Scene
from moce.reasoning.language.quantities import givens
from moce.reasoning.language.words import Word
from moce.reasoning.operators import OPERATORS
from moce.reasoning.operators.declare import Kinds, Operator, Signature
from moce.reasoning.operators.operands import Column, Datum, Operand, Rows, View
from moce.reasoning.planner.leaves import (
    Leaf,
    Name,
    chosen_rows,
    sources_of,
)
from moce.reasoning.planner.links import Array, Links, words_of
from moce.schema.backend import Embedder

LEAF_BEAMS = {
    **{"all rows": 8, "row": 20, "row across": 10, "group": 12, "measure": 24, "text column": 16},
    **{"entry": 14, "quoted": 18, "given": 6},
}
_TABLES = 4
_POOL = 40
"""The most values that one argument is chosen from."""
_TRIES = 5
"""For each plan that is kept."""
_OUT_OF_LINE = 3
"""So many pairs of numbers that share a row or a column are tried for each other pair."""
_STEP = 0.06
"""What a further step costs a plan's priority, in words of the question."""
_ROLE_WEIGHTS = {"title": 0.3, "sample": 0, "own header": 0.5, "sentence": 0.6, "heading": 0.6}


@dataclass(slots=True, eq=False)
class Node:
    """A plan that has run."""

    operator: Operator | None
    arguments: tuple["Node", ...]
    value: Operand
    cover: Array
    bias: float
    """What its priority has besides its cover: its source's relevance, less its steps."""
    leaf: Leaf | None = None

    @property
    def view(self) -> View | None:
        return self.value.view if isinstance(self.value, Rows | Column) else None

    def walk(self) -> Iterator["Node"]:
        """Its steps in order, and last itself."""
        for argument in self.arguments:
            yield from argument.walk()
        yield self


class Search:
    """All the plans that are worth ranking, for one question and some scenes."""

    def __init__(self, words: Sequence[Word], scenes: Sequence[Scene], embedder: Embedder) -> None:
        self.nodes: list[Node] = []
        self._by_kind: dict[str, list[Node]] = {}
        self._pools: dict[tuple[Kinds, int], _Pool] = {}
        self._orders: dict[tuple[object, ...], _Combinations] = {}
        self.answers: list[Node] = []
        """The nodes whose values are answers."""
        self.sources = sources_of(scenes)
        if not self.sources:
            return
        numbers = [
            Leaf("given", Datum(g.text, g.number, scale=g.scale), g.text, (Name("given", g.text),))
            for g in dict.fromkeys(givens(words))
        ]
        names = [name for _, leaves in self.sources for leaf in leaves for name in leaf.names]
        names.sort(key=lambda name: name.role in ("value", "sentence", "before", "after"))
        texts = [*(word.text for word in words), *(leaf.words for leaf in numbers)]
        self.links = Links(words, list(dict.fromkeys([*texts, *(n.text for n in names)])), embedder)
        self._start(numbers)
        for operator in OPERATORS.values():
            for signature in operator.signatures:
                self._extend(operator, signature)

    def _covers(self, leaves: Sequence[Leaf]) -> Array:
        names = [name for leaf in leaves for name in leaf.names or [Name("sample", "")]]
        weights = np.array([_ROLE_WEIGHTS.get(name.role, 1) for name in names], np.float32)
        covers = self.links.cover[[self.links.places.get(name.text, 0) for name in names]]
        starts = np.cumsum([0, *(len(leaf.names) or 1 for leaf in leaves[:-1])])
        return np.maximum.reduceat(covers * weights[:, None], starts)

    def _start(self, numbers: Sequence[Leaf]) -> None:
        """Keeps the leaves of each kind that the question comes closest to naming."""
        covers = [self._covers(leaves) for _, leaves in self.sources]
        fits = [
            float(cover.max(0).sum()) * (1 + scene.relevance) / 2
            for cover, (scene, _) in zip(covers, self.sources, strict=True)
        ]
        tables = [
            n
            for n, (_, leaves) in enumerate(self.sources)
            if not isinstance(leaves[0].value, Datum)
        ]
        dropped = sorted(tables, key=lambda n: -fits[n])[_TABLES:]
        offers = [
            (0.0, leaf, cover, 0.0)
            for leaf, cover in zip(numbers, self._covers(numbers) if numbers else (), strict=True)
        ]
        for n, (scene, leaves) in enumerate(self.sources):
            if n in dropped:
                continue
            found, cover = leaves, covers[n]
            if further := list(self._by_word(leaves)):
                found, cover = leaves + further, np.vstack([cover, self._covers(further)])
            bias = 0.4 * (fits[n] - max(fits))
            sums = cover.sum(1) + bias
            for at in np.argsort(-sums, kind="stable")[: 20 * _POOL].tolist():
                leaf = found[at]
                if leaf.by is None or (sums[at] > bias + 0.2 and self._named(leaf)):
                    priority = sums[at] + _standing(leaf)
                    offers.append((priority, leaf._replace(scene=scene.index), cover[at], bias))
        kept = dict.fromkeys(LEAF_BEAMS, 0)
        for _, leaf, cover, bias in sorted(offers, key=lambda offer: -offer[0]):
            kept[leaf.kind] += 1
            if kept[leaf.kind] <= LEAF_BEAMS[leaf.kind]:
                kind = "quoted" if leaf.kind == "entry" else leaf.kind
                self._add(kind, Node(None, (), leaf.value, cover, bias + _standing(leaf) / 2, leaf))

    def _named(self, leaf: Leaf) -> bool:
        return bool(self.links.strength[self.links.places[leaf.names[0].text]].max() > 0.35)

    def _by_word(self, leaves: Sequence[Leaf]) -> Iterator[Leaf]:
        """The rows whose cells in some column differ, but share a word of the question."""
        links = self.links
        for column in (leaf.value for leaf in leaves if isinstance(leaf.value, Column)):
            if column.view.across and not column.naming:
                continue
            known = [
                (row, links.places[c.text])
                for row, c in enumerate(column.cells)
                if c and c.text in links.places
            ]
            strength, seen = links.strength[[name for _, name in known]] > 0.55, set()
            for at in np.flatnonzero(strength.sum(0) > 1).tolist():
                having = [known[n] for n in np.flatnonzero(strength[:, at]).tolist()]
                rows, word = tuple(row for row, _ in having), links.question[at]
                varied = len({name for _, name in having}) > 1 and len(rows) < len(column.cells)
                if varied and rows not in seen and words_of(word.text):
                    seen.add(rows)
                    yield chosen_rows(column.view, Name("word", word.text), column, rows)

    def _add(self, kind: str, node: Node) -> None:
        self.nodes.append(node)
        if kind != "given" and not isinstance(node.value, Rows | Column):
            self.answers.append(node)
        if not isinstance(node.value, Datum) or node.value.number is not None:
            self._by_kind.setdefault(kind, []).append(node)

    def _pool(self, kinds: Kinds) -> "_Pool":
        nodes = [node for kind in kinds for node in self._by_kind.get(kind, ())]
        if (kinds, len(nodes)) not in self._pools:
            self._pools[kinds, len(nodes)] = _pool(nodes)
        return self._pools[kinds, len(nodes)]

    def _extend(self, operator: Operator, signature: Signature) -> None:
        if any(self._by_kind.keys().isdisjoint(kinds) for kinds in signature.takes):
            return
        pools = [self._pool(kinds) for kinds in signature.takes]
        symmetric = operator.symmetric and signature.takes[-1] == signature.takes[-2]
        key = (symmetric, *map(id, pools))
        if key not in self._orders:
            self._orders[key] = _best_first(pools, symmetric)
        room = signature.beam
        for arguments, cover, bias in self._orders[key][: _TRIES * room + 20]:
            try:
                value = operator.run(*[argument.value for argument in arguments])
            except ArithmeticError:
                continue
            if value is not None:
                self._add(operator.gives, Node(operator, arguments, value, cover, bias))
                if not (room := room - 1):
                    break


def _standing(leaf: Leaf) -> float:
    """Among leaves that the question does not name, totals, names and sure readings come first."""
    naming = isinstance(leaf.value, Column) and leaf.value.naming
    total = isinstance(leaf.value, Rows) and leaf.value.at[0] in leaf.value.view.totals
    return 0.2 * total + 0.7 * naming + 0.5 * (leaf.sureness - 1)


class _Combinations:
    """Choices of arguments, best first. Only those that are asked for are built."""

    def __init__(
        self, pools: Sequence[Sequence[Node]], places: Sequence[Array], covers: Array, biases: Array
    ) -> None:
        self._pools, self._places, self._covers, self._biases = pools, places, covers, biases

    def __getitem__(self, some: slice) -> Iterator[tuple[tuple[Node, ...], Array, float]]:
        chosen = (
            map(pool.__getitem__, at[some].tolist())
            for pool, at in zip(self._pools, self._places, strict=True)
        )
        return zip(
            zip(*chosen, strict=True), self._covers[some], self._biases[some].tolist(), strict=True
        )


class _Pool(NamedTuple):
    """The best nodes of some kinds, with what decides how they combine."""

    nodes: list[Node]
    covers: Array
    biases: Array
    marks: NDArray[np.int64]
    """For each: the node itself, its view, and its table, row and column. 0 stands for none."""


def _pool(nodes: Sequence[Node]) -> _Pool:
    covers, biases = (
        np.array([node.cover for node in nodes]),
        np.array([node.bias for node in nodes]),
    )
    most = 4 * _POOL if isinstance(nodes[0].value, Rows) else _POOL
    best = np.argsort(-covers.sum(1) - biases, kind="stable")[:most]
    kept = [nodes[at] for at in best.tolist()]
    marks = [
        (id(n), 0, *(n.value.place or (0, 0, 0)))
        if isinstance(n.value, Datum)
        else (id(n), id(n.view), 0, 0, 0)
        for n in kept
    ]
    return _Pool(kept, covers[best], biases[best], np.array(marks))


def _best_first(pools: Sequence[_Pool], symmetric: bool) -> _Combinations:
    """Every choice of one node from each pool, of which all rows and columns are of one table."""
    grids = np.ix_(*(range(len(pool.nodes)) for pool in pools))
    selves, views = (
        [p.marks[:, n][grid] for p, grid in zip(pools, grids, strict=True)] for n in (0, 1)
    )
    allowed = np.ones([len(pool.nodes) for pool in pools], bool)
    for n in range(1, len(pools)):
        allowed &= ((views[n] == views[0]) | (views[n] == 0)) & (selves[n] != selves[n - 1])
    if symmetric:
        allowed &= grids[-2] < grids[-1]
    places = np.nonzero(allowed)
    chosen = list(zip(pools, places, strict=True))
    cover = reduce(np.maximum, (pool.covers[at] for pool, at in chosen))
    bias = sum(pool.biases[at] for pool, at in chosen) / len(pools) - _STEP
    own = sum(pool.covers.sum(1)[at] for pool, at in chosen) / len(pools)
    numbers = not views[0].any()
    # Two numbers are each to be named in full. Rows and a column share the words between them.
    order = np.argsort(-cover.sum(1) - (1 if numbers else 0.15) * own - bias, kind="stable")
    if numbers and len(pools) == 2:
        a, b = (pool.marks[at[order], 2:] for pool, at in chosen)
        in_line = (a[:, 0] != 0) & (a[:, 0] == b[:, 0]) & (a[:, 1:] == b[:, 1:]).any(1)
        turns = np.where(in_line, in_line.cumsum(), _OUT_OF_LINE * (~in_line).cumsum())
        order = order[np.argsort(turns, kind="stable")]
    return _Combinations(
        [p.nodes for p in pools], [at[order] for at in places], cover[order], bias[order]
    )
