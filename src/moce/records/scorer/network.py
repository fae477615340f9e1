"""The network's one forward pass, which serves numpy here and torch in the fitting tool."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moce.documents.tables.network import group_means
from moce.models.arrays import softmax
from moce.records.schema import ROLES
from moce.records.scorer.features import Floats, Graph
from moce.records.text.spans import SPAN_KINDS, SpanKind

PATH = Path(__file__).with_name("network.npz")
ROUNDS = 3

FIELDS = tuple(role for role in ROLES if role not in ("currency", "address"))
"""For each, the spans compete with one another and with "there is none"."""
TAGS = (
    *("other", "amount", "money_in", "money_out", "quantity", "unit_price", "balance", "row_date"),
    *("description", "more_description", "tax_part", "net_part", "address", "more_name"),
)
"""Each span is one of these. A part is the tax or the net amount at one of several rates."""
_KINDS_OF_TYPE: dict[str, tuple[SpanKind, ...]] = {
    "number": ("number",),
    "date": ("date",),
    "text": ("code", "number"),
}
_KINDS_OF_ROLE: dict[str, tuple[SpanKind, ...]] = {
    **dict.fromkeys(("vendor", "buyer", "payment_method"), ("text",)),
    "tax_rate": ("percent", "number"),
    "time": ("time",),
    "email": ("link",),
}
ALLOWED = np.array(
    [
        [kind in _KINDS_OF_ROLE.get(role, _KINDS_OF_TYPE[ROLES[role]]) for role in FIELDS]
        for kind in SPAN_KINDS
    ]
)
"""By kind of span, the fields that it can be."""


class Scores(NamedTuple):
    """Probabilities."""

    fields: Floats
    """A column for each of `FIELDS`, with a row for each span and a last one for none."""
    tags: Floats
    """A row for each span, with a column for each of `TAGS`."""
    kinds: Floats
    """For each of `KINDS`, and last for a document of another kind."""

    def tag(self, *names: str) -> Floats:
        return np.asarray(self.tags[:, [TAGS.index(name) for name in names]].sum(1))


Weights = Mapping[str, Any]


def score(graph: Graph, kinds: list[SpanKind], weights: Weights) -> Scores:
    whole = np.zeros(len(graph.nodes), np.int64)
    spans, (document,) = forward(weights, graph, whole, np.hstack, _take, group_means)
    allowed = ALLOWED[[SPAN_KINDS.index(kind) for kind in kinds]]
    fields = np.vstack([np.where(allowed, spans[:, : len(FIELDS)], -1e4), np.zeros(len(FIELDS))])
    return Scores(softmax(fields, 0), softmax(spans[:, len(FIELDS) :], 1), softmax(document))


def forward(
    weights: Weights,
    graph: Graph,
    documents: Any,
    join: Callable[[list[Any]], Any],
    take: Callable[[Any, Any], Any],
    means: Callable[[Any, Any, int], Any],
) -> tuple[Any, Any]:
    """The logits of spans and of documents. The three functions are the array library's."""

    def block(name: str, inputs: Any) -> Any:
        hidden = (inputs @ weights[f"{name}_in"] + weights[f"{name}_bias"]).clip(0)
        return hidden @ weights[f"{name}_out"]

    state, count = block("start", graph.nodes), len(graph.nodes)
    groups = [(group, int(group.max()) + 1) for group in (*graph.groups.T, documents)]
    for number in range(ROUNDS):
        message = state @ weights[f"round{number}_message"]
        inputs = [state, take(message, graph.neighbours.reshape(-1)).reshape(count, -1)]
        inputs += [take(means(message, group, size), group) for group, size in groups]
        state = state + block(f"round{number}", join(inputs))
    return block("span", state), block("document", means(state.clip(0), *groups[-1]))


def _take(rows: Any, at: Any) -> Any:
    return rows[at]


@cache
def shipped() -> dict[str, Any]:
    with np.load(PATH) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
