"""A small graph network that says which pieces are keys, and what links them to others.

`tools/fit_forms.py` fits it. The one forward pass serves numpy here and torch there.
"""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from moce.documents.forms.graph import Graph

PATH = Path(__file__).with_name("network.npz")
ROUNDS = 5

KEY, BLANK, ELSEWHERE = range(3)
"""A piece's scores: it is in a key; that key has no value; no link leads to its value."""
SAME, LISTED, FORWARD, BACKWARD = range(4)
"""A link's scores: its ends are in one text; in one text or list; key and value; value and key."""

Weights = Mapping[str, Any]


def forward(
    weights: Weights,
    graph: Graph,
    join: Callable[[list[Any]], Any] = np.hstack,
    take: Callable[[Any, Any], Any] = np.ndarray.__getitem__,
) -> tuple[Any, Any]:
    """The scores of pieces and of links. The two functions are the array library's."""

    def block(name: str, inputs: Any) -> Any:
        hidden = (inputs @ weights[f"{name}_in"] + weights[f"{name}_bias"]).clip(0)
        return hidden @ weights[f"{name}_out"]

    state = block("start", graph.nodes)
    for number in range(ROUNDS):
        around = take(state, graph.neighbours.reshape(-1)) * graph.present.reshape(-1, 1)
        state = state + block(f"round{number}", join([state, around.reshape(len(state), -1)]))
    ends = [take(state, graph.links[:, end]) for end in (0, 1)]
    return block("piece", state), block("link", block("ends", join([*ends, graph.edges])))


@cache
def shipped() -> Weights:
    with np.load(PATH) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
