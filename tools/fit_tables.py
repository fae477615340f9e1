"""Fit the network that finds printed tables, and write its weights into the package.

    python tools/fit_tables.py DATA SPLIT [--pages 36000] [--passes 8]

DATA holds `tables/` and `documents/structure`; SPLIT is what `tools/split.py` made of it. Most
pages are made up, from the tables in `tables/fit`. The rest are the labelled PDFs that
`benchmarks/tables.py` does not hold out. It needs reportlab.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from table_contents import Contents
from table_pages import made_up

from moce.documents.tables.graph import Graph, graph_of
from moce.documents.tables.groups import enclosing, grouped
from moce.documents.tables.network import PATH, POOLED, ROUNDS, forward
from moce.documents.tables.pieces import Layout, layout_of

sys.path.append(str(Path(__file__).parent.parent / "benchmarks"))
from tables import Files, Rows, labelled, plain, text_layer

STATE, HIDDEN, BATCH = 40, 64, 8
DROPPED = 0.04
REPEATS = {"structure": 6, "tatqa": 2}
"""Real pages are few, so each counts so many times."""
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


def real_examples(files: Files) -> Iterator[Example]:
    """The pages on which all the true tables can be found by their texts."""
    for path, tables in files.items():
        pages = list(text_layer(path))
        for page in pages:
            own = [table["rows"] for table in tables if table.get("page", 1) == page.number]
            whole = "page" in tables[0] or len(pages) == 1
            if whole and (layout := layout_of(page)) and (found := aligned(layout, own)):
                yield found


def aligned(layout: Layout, true: list[Rows]) -> Example | None:
    graph, texts = graph_of(layout), [plain(piece.text) for piece in layout.pieces]
    tables, same_cell = np.zeros(len(texts), int), np.full(len(graph.links), UNKNOWN)
    for number, rows in enumerate(true, 1):
        cells = [plain(text) for row in rows for text in row]
        letters, known = Counter("".join(cells)), "\n".join(cells)
        matched = np.array([text in known for text in texts]) & (tables == 0)
        links = graph.links[matched[graph.links].all(1)]
        groups = grouped(len(texts), links, np.ones(len(links)))
        best, least = None, 0.01 * letters.total() + 1
        for box in enclosing(layout.boxes, groups)[np.bincount(groups) > 3]:
            inside = ((layout.centres >= box[:2]) & (layout.centres <= box[2:])).all(1)
            printed = Counter("".join(compress(texts, inside)))
            if (wrong := ((printed - letters) + (letters - printed)).total()) < least:
                best, least = inside, wrong
        if best is None:
            return None
        tables[best] = number
        for link in np.flatnonzero(best[graph.links].all(1)):
            a, b = (texts[end] for end in graph.links[link])
            if (
                a in known
                and b in known
                and not any(a in cell and b in cell.replace(a, "", 1) for cell in cells)
            ):
                same_cell[link] = 0
            elif a in cells and b in cells:
                same_cell[link] = UNKNOWN if a + b in known else 0
            elif a + b in known:
                same_cell[link] = 1
    return example(graph, tables, UNKNOWN, same_cell)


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
    arrays = [torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=False)]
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
            # Real pages differ from made-up ones, so no one measurement may be relied on.
            kept = torch.rand(graph.nodes.shape[1]) > DROPPED
            graph = graph._replace(nodes=graph.nodes * kept)
            outputs = forward(
                weights, graph, torch.hstack, lambda a, at: a.index_select(0, at), means
            )
            losses = torch.cat(
                [
                    torch.nn.functional.binary_cross_entropy_with_logits(
                        odds, truth, (truth != UNKNOWN).float(), reduction="none"
                    ).sum(0)
                    / (100 * BATCH)
                    for odds, truth in zip(outputs, labels, strict=False)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("split", type=Path)
    parser.add_argument("--pages", type=int, default=36_000, help="how many to make up")
    parser.add_argument("--passes", type=int, default=8)
    given = parser.parse_args()
    sets = labelled(given.data, given.split, "develop")
    accounts = [tables[0] for tables in sets["tatqa"].values()]
    contents = Contents(given.data / "tables/fit", accounts, Random(0))
    examples = list(made_up_examples(contents, given.pages))
    for name, files in sets.items():
        examples += list(real_examples(files)) * REPEATS.get(name, 1)
    np.savez_compressed(PATH, **fit(examples, given.passes))


if __name__ == "__main__":
    main()
