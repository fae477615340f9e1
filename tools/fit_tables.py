"""Fit the network that finds printed tables, and write its weights into the package.

    python tools/fit_tables.py DATA SPLIT [--pages 16000] [--passes 8]

DATA holds `tables/` and `documents/structure`; SPLIT is what `tools/split.py` made of it. Most
pages are made up, from the tables in `tables/fit`. The rest are the labelled PDFs that
`benchmarks/tables.py` does not hold out. It needs reportlab.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from table_contents import Contents
from table_pages import made_up

from moce.documents.tables.graph import Graph, graph_of
from moce.documents.tables.network import POOLED, ROUNDS, forward
from moce.documents.tables.pieces import layout_of

sys.path.append(str(Path(__file__).parent.parent / "benchmarks"))

STATE, HIDDEN, BATCH = 40, 64, 8
UNKNOWN = -1


class Example(NamedTuple):
    graph: Graph
    pieces: np.ndarray
    links: np.ndarray
    """Labels in the order of the network's outputs: 1, 0 or `UNKNOWN`."""


def example(graph: Graph, tables, header, same_cell) -> Example:
    """`tables` numbers each piece's table from 1, and is 0 outside them."""
    first, second = tables[graph.links.T]
    same_table = (first == second) & (first > 0)
    pieces = np.column_stack([tables > 0, np.where(tables > 0, header, UNKNOWN)])
    links = np.column_stack([same_table, np.where(same_table, same_cell, UNKNOWN)])
    small = graph._replace(nodes=np.float16(graph.nodes), edges=np.float16(graph.edges))
    return Example(small, pieces.astype(np.int8), links.astype(np.int8))


def made_up_examples(contents: Contents, count: int) -> Iterator[Example]:
    for _ in range(count):
        page, labels = made_up(contents)
        if layout := layout_of(page):
            graph = graph_of(layout)
            words = [labels[id(p.line)][p.start :][: len(p.text.split())] for p in layout.pieces]
            tables, cells, header = np.array([labels[0] for labels in words]).T
            ends = np.array([labels[-1].cell for labels in words])
            yield example(
                graph, tables, header, ends[graph.links[:, 0]] == cells[graph.links[:, 1]]
            )


def batch(examples: list[Example]) -> Example:
    parts, pieces, bands, stacks = [], 0, 0, 0
    for graph, *labels in examples:
        moved = graph._replace(
            neighbours=graph.neighbours + pieces,
            links=graph.links + pieces,
            bands=graph.bands + bands,
            stacks=graph.stacks + stacks,
        )
        parts.append((*moved, *labels))
        pieces += len(graph.nodes)
        bands, stacks = moved.bands.max() + 2, moved.stacks.max() + 1
    arrays = [torch.from_numpy(np.concatenate(part)) for part in zip(*parts)]
    arrays = [a if a.dtype == torch.int64 else a.float() for a in arrays]
    return Example(Graph(*arrays[:-2]), *arrays[-2:])


def means(rows: torch.Tensor, groups: torch.Tensor, count: int) -> torch.Tensor:
    sums = rows.new_zeros(count, rows.shape[1]).index_add(0, groups, rows)
    return sums / torch.bincount(groups, minlength=count).clamp(1)[:, None]


def new_weights(graph: Graph) -> dict[str, torch.Tensor]:
    blocks = {"start": (graph.nodes.shape[1], 2 * HIDDEN, STATE), "piece": (STATE, STATE, 2)}
    blocks["link"] = 2 * STATE + graph.edges.shape[1], STATE, 2
    blocks |= {f"round{n}": (5 * STATE + 4 * POOLED, HIDDEN, STATE) for n in range(ROUNDS)}
    weights = {}
    for name, (inputs, hidden, outputs) in blocks.items():
        weights[f"{name}_in"] = torch.randn(inputs, hidden) / inputs**0.5
        weights[f"{name}_bias"] = torch.zeros(hidden)
        weights[f"{name}_out"] = torch.randn(hidden, outputs) / hidden**0.5 / 2
    return weights


def fit(examples: list[Example], passes: int, weights=None) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    random, weights = Random(0), weights or new_weights(examples[0].graph)
    tensors = [tensor.requires_grad_() for tensor in weights.values()]
    optimizer = torch.optim.AdamW(tensors, weight_decay=0.03, fused=True)
    starts = range(0, len(examples), BATCH)
    steps = passes * len(starts)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, steps, pct_start=0.08)
    for number in range(passes):
        total, order = torch.zeros(4), random.sample(examples, len(examples))
        for start in starts:
            graph, *labels = batch(order[start : start + BATCH])
            outputs = forward(
                weights, graph, torch.hstack, lambda a, at: a.index_select(0, at), means
            )
            losses = torch.cat(
                [
                    torch.nn.functional.binary_cross_entropy_with_logits(
                        odds, truth, (truth != UNKNOWN).float(), reduction="none"
                    ).sum(0)
                    / (100 * BATCH)
                    for odds, truth in zip(outputs, labels)
                ]
            )
            optimizer.zero_grad()
            (losses @ torch.tensor([1, 0.5, 0.7, 1.5])).backward()
            torch.nn.utils.clip_grad_norm_(tensors, 0.5)
            optimizer.step()
            schedule.step()
            total += losses.detach()
        print(f"pass {number + 1}: losses {(total / len(starts)).numpy().round(4)}", flush=True)
    return {name: tensor.detach().half().numpy() for name, tensor in weights.items()}
