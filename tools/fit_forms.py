"""Fit the network that ties keys to their values, and write its weights into the package.

    python tools/fit_forms.py SPLIT WORK [--pages 30000] [--passes 4] [--folds 4]

SPLIT is what `tools/split.py` wrote. The network is fitted to made-up pages, and then a little to
the development forms and invoices. WORK keeps the text that OCR read, the pages and each pass, so
that a run which was stopped goes on where it was. `--folds` first measures the forms, each with
weights that were not fitted to it.
"""

import argparse
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from form_labels import invoice_labels, measured, question_labels, read_pages
from form_pages import Form
from form_sheet import Field, Words
from torch.nn.functional import binary_cross_entropy_with_logits

from moce.documents.forms import network
from moce.documents.forms.graph import Graph, graph_of
from moce.documents.forms.pieces import pieces_of

STATE, HIDDEN, BATCH = 40, 60, 20
DROPPED = 0.04
TUNING_STEPS, REAL_IN_BATCH = 80, 6
UNKNOWN = -1


class Example(NamedTuple):
    graph: Graph
    keys: np.ndarray
    """For each piece, whether it is in a key: 1, 0 or `UNKNOWN`."""
    ties: np.ndarray
    """For each link, whether its ends are in one text, and in one text or list."""
    choices: np.ndarray
    """Where each key's value might be: the key, the piece or link, its score, whether it is."""
    linked: np.ndarray
    """Which of the choices are links."""


def example(graph: Graph, blocks: np.ndarray, fields: Sequence[Field], whole: bool) -> Example:
    """`blocks` numbers each piece's text. Unless the page is known as a `whole`, 0 is unknown."""
    ends = blocks[graph.links]
    known = (ends > 0).any(1) | whole
    listed = same = ends[:, 0] == ends[:, 1]
    keys = np.where((blocks > 0) | whole, 0, UNKNOWN)
    choices, printed = [], set(blocks.tolist())
    doubted = np.zeros(len(ends), bool)
    for number, field in enumerate(field for field in fields if field.key in printed):
        keys[own := blocks == field.key] = 1
        held = np.zeros(blocks.max() + 1, bool)
        held[[block for block in field.values or () if block in printed]] = True
        listed = listed | held[ends].all(1)
        doubted |= held[ends].all(1) & ~same & (not whole)
        reached = False
        for end, score in enumerate((network.FORWARD, network.BACKWARD)):
            for link in np.flatnonzero((ends[:, end] == field.key) & ~same):
                choices.append((number, link, score, right := held[ends[link, 1 - end]], True))
                reached |= right
        last, blank = np.flatnonzero(own)[-1], field.values == []
        choices.append((number, last, network.BLANK, blank, False))
        choices.append((number, last, network.ELSEWHERE, not (blank or reached), False))
    ties = np.where(known[:, None], np.column_stack([same, listed]), UNKNOWN)
    ties[doubted, 0] = UNKNOWN
    table = np.array(choices, np.int64).reshape(-1, 5)
    small = graph._replace(nodes=np.float16(graph.nodes), edges=np.float16(graph.edges))
    return Example(small, np.int8(keys), np.int8(ties), table[:, :4], table[:, 4] > 0)


def made_up(seed: int, count: int) -> Iterator[Example]:
    random = Words(seed)
    for _ in range(count):
        sheet = Form(random).page()
        lines, blocks = sheet.lines()
        if pieces := pieces_of(lines):
            own = [blocks[n][(start + end) // 2] for n, start, end in (p.place for p in pieces)]
            yield example(graph_of(lines, pieces), np.array(own), sheet.fields, whole=True)


def real(pages: dict, label: Callable) -> dict[str, Example]:
    found = {}
    for name, (lines, questions) in pages.items():
        if pieces := pieces_of(lines):
            graph = graph_of(lines, pieces)
            blocks, fields = label(pieces, graph, questions)
            if fields:
                found[name] = example(graph, blocks, fields, whole=False)
    return found


def batch(examples: Sequence[Example]) -> Example:
    parts, pieces, links, keys = [], 0, 0, 0
    for graph, *labels, choices, linked in examples:
        moved = graph._replace(neighbours=graph.neighbours + pieces, links=graph.links + pieces)
        offsets = np.where(linked[:, None], [keys, links, 0, 0], [keys, pieces, 0, 0])
        parts.append((*moved, *labels, choices + offsets, linked))
        pieces, links = pieces + len(graph.nodes), links + len(graph.links)
        keys += choices[:, 0].max(initial=-1) + 1
    arrays = [torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)]
    arrays = [a if a.dtype == torch.int64 else a.float() for a in arrays]
    return Example(Graph(*arrays[:5]), *arrays[5:])


def losses(weights: dict, examples: Sequence[Example]) -> torch.Tensor:
    graph, keys, ties, choices, linked = batch(examples)
    # Real pages differ from made-up ones, so no one measurement may be relied on.
    graph = graph._replace(nodes=graph.nodes * (torch.rand(graph.nodes.shape[1]) > DROPPED))
    own, links = network.forward(weights, graph, torch.hstack, lambda a, at: a.index_select(0, at))
    key, at, score, right = choices.T
    flat = torch.where(linked > 0, own.numel() + at * links.shape[1], at * own.shape[1]) + score
    odds = torch.cat([own.ravel(), links.ravel()]).index_select(0, flat).clamp(-30, 30).exp()
    sums = [
        odds.new_zeros(len(key)).index_add(0, key, part) + 1e-20 for part in (odds, odds * right)
    ]
    pairs = (own[:, network.KEY], keys), (links[:, [network.SAME, network.LISTED]], ties)
    known = [
        binary_cross_entropy_with_logits(odds, truth, (truth != UNKNOWN).float(), reduction="sum")
        for odds, truth in pairs
    ]
    return torch.stack([*known, (sums[0].log() - sums[1].log()).sum()]) / (20 * len(examples))


def new_weights(graph: Graph) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    blocks = {"start": (graph.nodes.shape[1], HIDDEN, STATE), "piece": (STATE, STATE, 3)}
    blocks |= {"ends": (2 * STATE + graph.edges.shape[1], 48, 32), "link": (32, 32, 4)}
    blocks |= {f"round{n}": (5 * STATE, HIDDEN, STATE) for n in range(network.ROUNDS)}
    weights = {}
    for name, (inputs, hidden, outputs) in blocks.items():
        weights[f"{name}_in"] = torch.randn(inputs, hidden) / inputs**0.5
        weights[f"{name}_bias"] = torch.zeros(hidden)
        weights[f"{name}_out"] = torch.randn(hidden, outputs) / hidden**0.5 / 2
    return weights


def trained(weights: dict, batches: Sequence[Sequence[Example]], rates: Sequence[float]) -> dict:
    weights = {name: tensor.clone().requires_grad_() for name, tensor in weights.items()}
    wide = [name for name, tensor in weights.items() if tensor.ndim == 2 and tensor.shape[1] > 4]
    optimizers = [
        torch.optim.Muon([weights[name] for name in wide], adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([weights[name] for name in weights if name not in wide], fused=True),
    ]
    total = torch.zeros(3)
    for step, (examples, rate) in enumerate(zip(batches, rates, strict=True)):
        ((loss := losses(weights, examples)) @ torch.tensor([0.5, 0.4, 1])).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1)
            optimizer.step()
            optimizer.zero_grad()
        total += loss.detach()
    print(f"losses of keys, ties and values: {(total / len(rates)).numpy().round(3)}", flush=True)
    return {name: tensor.detach() for name, tensor in weights.items()}


def tuned(weights: dict, made: list[Example], labelled: list[Example]) -> dict[str, np.ndarray]:
    random = Random(0)
    batches = [
        random.sample(made, BATCH) + random.sample(labelled, REAL_IN_BATCH)
        for _ in range(TUNING_STEPS)
    ]
    weights = trained(weights, batches, np.linspace(6e-4, 0, TUNING_STEPS))
    return {name: tensor.half().numpy() for name, tensor in weights.items()}


def kept(path: Path, make: Callable):
    """What an earlier run left at a path, or else what `make` gives."""
    if not path.exists():
        draft = path.with_suffix(".part")
        draft.write_bytes(pickle.dumps(make()))
        draft.replace(path)
    return pickle.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("split", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--pages", type=int, default=30_000, help="how many to make up")
    parser.add_argument("--passes", type=int, default=4)
    parser.add_argument("--folds", type=int, default=0)
    given = parser.parse_args()
    work, develop = given.work, given.split / "develop"
    work.mkdir(parents=True, exist_ok=True)
    forms = kept(work / "forms", lambda: read_pages(develop / "vqa/funsd"))
    invoices = kept(work / "invoices", lambda: read_pages(develop / "documents/invoices"))
    invoices |= kept(work / "receipts", lambda: read_pages(develop / "documents/receipts"))
    made = [
        one
        for seed in range(0, given.pages, 1000)
        for one in kept(work / f"pages-{seed}", lambda seed=seed: list(made_up(seed, 1000)))
    ]
    weights, starts = new_weights(made[0].graph), range(0, len(made), BATCH)
    rates = np.linspace(8e-3, 1e-4, given.passes * len(starts)).reshape(given.passes, -1)
    for number in range(given.passes):
        order = Random(number).sample(made, len(made))
        batches = [order[start : start + BATCH] for start in starts]
        path = work / f"weights-{given.pages}-{given.passes}-{number}"
        weights = kept(path, partial(trained, weights, batches, rates[number]))
    labelled = real(forms, question_labels) | real(invoices, invoice_labels)
    by_file = {}
    for fold in range(given.folds):
        apart = list(forms)[fold :: given.folds]
        others = [one for name, one in labelled.items() if name not in apart]
        by_file |= dict.fromkeys(apart, tuned(weights, made, others))
    if by_file:
        print(measured(forms, by_file))
    np.savez_compressed(network.PATH, **tuned(weights, made, list(labelled.values())))


if __name__ == "__main__":
    main()
