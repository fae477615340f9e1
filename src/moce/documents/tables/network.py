"""A small graph network that says which pieces are in a table, and which share a cell.

`tools/fit_tables.py` fits it. The one forward pass serves numpy here and torch there.
"""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moce.documents.tables.borders import Floats, Ints
from moce.documents.tables.graph import Graph

PATH = Path(__file__).with_name("network.npz")
ROUNDS = 6
POOLED = 16
"""So many of a piece's features are averaged over its band and over its stack."""


class Odds(NamedTuple):
    """Log odds: two for each piece, and two for each link."""

    in_table: Floats
    in_header: Floats
    same_table: Floats
    same_cell: Floats


def judge(graph: Graph) -> Odds:
    pieces, links = forward(_weights(), graph, np.hstack, lambda rows, at: rows[at], group_means)
    return Odds(*pieces.T, *links.T)


def forward(
    weights: Mapping[str, Any],
    graph: Graph,
    join: Callable[[list[Any]], Any],
    take: Callable[[Any, Any], Any],
    means: Callable[[Any, Any, int], Any],
) -> tuple[Any, Any]:
    """The log odds of pieces and of links. The three functions are the array library's."""

    def block(name: str, inputs: Any) -> Any:
        hidden = (inputs @ weights[f"{name}_in"] + weights[f"{name}_bias"]).clip(0)
        return hidden @ weights[f"{name}_out"]

    state, count = block("start", graph.nodes), len(graph.nodes)
    around, bands = graph.neighbours.reshape(-1), graph.bands + 1
    for number in range(ROUNDS):
        by_band = means(state[:, :POOLED], bands, int(bands.max()) + 2)
        by_stack = means(state[:, -POOLED:], graph.stacks, int(graph.stacks.max()) + 1)
        inputs = [state, take(state, around).reshape(count, -1), take(by_stack, graph.stacks)]
        inputs += [take(by_band, bands + offset) for offset in (-1, 0, 1)]
        state = state + block(f"round{number}", join(inputs))
    ends = [take(state, graph.links[:, end]) for end in (0, 1)]
    return block("piece", state), block("link", join([*ends, graph.edges]))


def group_means(rows: Any, groups: Ints, count: int) -> Any:
    wide = rows.shape[1]
    slots = groups[:, None] * wide + np.arange(wide)
    sums = np.bincount(slots.ravel(), rows.ravel(), count * wide).reshape(count, wide)
    return (sums / np.bincount(groups, minlength=count).clip(1)[:, None]).astype(rows.dtype)


@cache
def _weights() -> dict[str, Any]:
    with np.load(PATH) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
