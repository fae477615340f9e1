"""Plans that have run, and the order in which they are tried as the arguments of others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moce.reasoning.operators.declare import Operator
from moce.reasoning.operators.operands import Column, Datum, Operand, Rows, View
from moce.reasoning.planner.leaves import Leaf
from moce.reasoning.planner.links import Array

_POOL = 40
"""The most values that one argument is chosen from."""
_OUT_OF_LINE = 3
"""So many pairs of numbers that share a row or a column are tried for each other pair."""
_STEP = 0.06
"""What a further step costs a plan's priority, in words of the question."""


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

    @property
    def is_plain(self) -> bool:
        """Whether it is a leaf, or one step on leaves."""
        return all(argument.leaf for argument in self.arguments)

    @property
    def step(self) -> str:
        """Its operator's name, or its kind of leaf."""
        return self.operator.name if self.operator else self.leaf.kind if self.leaf else ""

    def walk(self) -> Iterator["Node"]:
        """Its steps in order, and last itself."""
        for argument in self.arguments:
            yield from argument.walk()
        yield self


class Pool(NamedTuple):
    """The best nodes of some kinds, with what decides how they combine."""

    nodes: list[Node]
    covers: Array
    biases: Array
    marks: NDArray[np.int64]
    """For each: the node itself, its view, and its table, row and column. 0 stands for none."""


class Combinations(NamedTuple):
    """Choices of arguments, best first."""

    pools: Sequence[Pool]
    places: Sequence[NDArray[np.intp]]
    covers: Array
    biases: Array

    def first(self, count: int) -> Iterator[tuple[tuple[Node, ...], Array, float]]:
        """Each with the cover and the bias of a plan that takes them."""
        each = zip(self.pools, self.places, strict=True)
        chosen = (map(pool.nodes.__getitem__, at[:count].tolist()) for pool, at in each)
        arguments = zip(*chosen, strict=True)
        return zip(arguments, self.covers[:count], self.biases[:count].tolist(), strict=True)


def pool_of(nodes: Sequence[Node]) -> Pool:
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
    return Pool(kept, covers[best], biases[best], np.array(marks))


def best_first(pools: Sequence[Pool], symmetric: bool) -> Combinations:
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
    bias = np.mean([pool.biases[at] for pool, at in chosen], axis=0) - _STEP
    own = sum(pool.covers.sum(1)[at] for pool, at in chosen) / len(pools)
    numbers = not views[0].any()
    # Two numbers are each to be named in full. Rows and a column share the words between them.
    order = np.argsort(-cover.sum(1) - (1 if numbers else 0.15) * own - bias, kind="stable")
    if len(pools) == 2 and all(isinstance(pool.nodes[0].value, Rows) for pool in pools):
        # Each of two choices of rows has to be named by words of its own.
        x, y = (pool.covers[at] for pool, at in chosen)
        apart = np.minimum(np.maximum(x - y, 0).sum(1), np.maximum(y - x, 0).sum(1))
        order = np.argsort(-0.5 * cover.sum(1) - 2 * apart - bias, kind="stable")
    if numbers and len(pools) == 2:
        a, b = (pool.marks[at[order], 2:] for pool, at in chosen)
        in_line = (a[:, 0] != 0) & (a[:, 0] == b[:, 0]) & (a[:, 1:] == b[:, 1:]).any(1)
        order = _in_turns(order, in_line, _OUT_OF_LINE)
    elif not numbers:
        # A longer plan always seems to cover a little more, and would crowd out the plain one.
        plain = np.array([node.is_plain for node in pools[0].nodes])
        order = _in_turns(order, plain[places[0][order]], 1)
    return Combinations(pools, [at[order] for at in places], cover[order], bias[order])


def _in_turns(order: NDArray[np.intp], favoured: NDArray[np.bool_], each: int) -> NDArray[np.intp]:
    """`each` of the favoured choices for one of the others."""
    turns = np.where(favoured, favoured.cumsum(), each * (~favoured).cumsum())
    return order[np.argsort(turns, kind="stable")]
