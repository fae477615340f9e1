"""Wrong options for an ARC answer that simple measures can hardly tell from the right one.

Two edits of different cells give four options: neither, each alone, and both. None of them is
then the centre of the others. Many such sets are tried, and one is drawn with weights under which
the answer is as likely to come first, second, third or last by each of the measures, as far as
the edits allow.
"""

from collections.abc import Sequence
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

ArcGrid = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Examples = Sequence[tuple[ArcGrid, ArcGrid]]

COLOURS = 10
PALETTE = bytes.fromhex("000000 0074D9 FF4136 2ECC40 FFDC00 AAAAAA F012BE FF851B 7FDBFF 870C25")

_BRIGHTNESS = np.frombuffer(PALETTE, np.uint8).reshape(-1, 3).sum(1, dtype=int)
_OPTIONS = 4
_EDITS = 200
_SETS = 400
_ROUNDS = 300


def distractors(
    answer: ArcGrid, given: ArcGrid, examples: Examples, random: Random
) -> list[ArcGrid]:
    """Three wrong options. `given` is the test input, and `examples` has inputs and outputs."""

    def draw(sets: list[list[ArcGrid]], count: int) -> list[list[ArcGrid]]:
        values = _measures(np.reshape(sets, (-1, *answer.shape)), given, examples)
        weights = _fair_weights(values.reshape(len(values), len(sets), -1))
        return random.choices(sets, weights.tolist(), k=count)

    if (answer == answer.flat[0]).all():
        return draw(_recoloured_sets(answer), 1)[0][1:]
    outputs = [output for _, output in examples]
    tried = [_edit(answer, given, outputs, random) for _ in range(_EDITS)]
    tried[::2] = [_as_symmetric(grid, answer) for grid in tried[::2]]
    edits = {grid.tobytes(): grid for grid in tried if (grid != answer).any()}
    # Few edits make a grid simpler. Unless they are favoured first, hardly any set has two.
    drawn = [grid for _, grid in draw([[answer, grid] for grid in edits.values()], 2 * _SETS)]
    sets = [
        [answer, one, other, np.where(one != answer, one, other)]
        for one, other in zip(drawn[::2], drawn[1::2], strict=True)
        if not ((one != answer) & (other != answer)).any()
    ]
    return draw(sets or _recoloured_sets(answer), 1)[0][1:]


def _recoloured_sets(answer: ArcGrid) -> list[list[ArcGrid]]:
    """Sets in which every cell has another colour in each option."""
    shifted = [((answer + shift) % COLOURS).astype(np.uint8) for shift in range(1, COLOURS)]
    return [[answer, *others] for others in combinations(shifted, _OPTIONS - 1)]


def _edit(answer: ArcGrid, given: ArcGrid, outputs: Sequence[ArcGrid], random: Random) -> ArcGrid:
    """One mistake. The kinds differ so that each measure can be raised as well as lowered."""
    old = random.choice(np.unique(answer).tolist())
    start = random.choice(np.argwhere(answer == old).tolist())
    source = random.choice([answer, given, random.choice(outputs)])
    new = np.uint8(random.choice(np.setdiff1d(np.union1d(answer, source), old).tolist()))
    window = np.zeros(answer.shape, bool)
    reach = [random.randint(1, max(side // 3, 1)) for side in answer.shape]
    box = tuple(slice(max(at - r, 0), at + r + 1) for at, r in zip(start, reach, strict=True))
    window[box] = True
    kinds = ["object", "part", "colour", "erase", "clear", "smear", "mirror", "repeat", "borrow"]
    match random.choice(kinds + ["undo"] * (given.shape == answer.shape)):
        case "object":
            return np.where(_connected(answer, start), new, answer)
        case "part":
            return np.where(_connected(answer, start) & window, new, answer)
        case "colour":
            return np.where(answer == old, new, answer)
        case "erase":
            around = np.bincount(answer[window & (answer != old)], minlength=COLOURS).argmax()
            return np.where(_connected(answer, start), np.uint8(around), answer)
        case "clear":
            return np.where(window, np.uint8(np.bincount(answer[window]).argmax()), answer)
        case "smear":
            axis = random.choice([0, 1])
            return np.where(window, answer.take([start[axis]], axis), answer)
        case "mirror":
            grid = answer.copy()
            grid[box] = np.flip(answer[box], random.choice([(0,), (1,), (0, 1)]))
            return grid
        case "repeat":
            return np.where(window, np.flip(answer, random.choice([0, 1])), answer)
        case "borrow":
            shifted = np.roll(source, [random.randrange(side) for side in source.shape], (0, 1))
            tiled = shifted[np.ix_(*map(np.mod, map(np.arange, answer.shape), source.shape))]
            return np.where(window, tiled, answer)
        case _:
            return np.where(window, given, answer)


def _as_symmetric(edited: ArcGrid, answer: ArcGrid) -> ArcGrid:
    """The edit, repeated in each mirror image that the answer has."""
    for axis in (0, 1):
        if (answer == np.flip(answer, axis)).all():
            first_half = np.indices(answer.shape)[axis] < answer.shape[axis] / 2
            edited = np.where(first_half, edited, np.flip(edited, axis))
    return edited


def _connected(grid: ArcGrid, start: list[int]) -> Mask:
    """The cells of one colour that are connected to `start`."""
    image = Image.fromarray(grid).copy()
    ImageDraw.floodfill(image, (start[1], start[0]), COLOURS)
    return np.asarray(np.asarray(image) == COLOURS)


def _measures(grids: ArcGrid, given: ArcGrid, examples: Examples) -> NDArray[np.float64]:
    """What can be told of a grid without finding the rule, as (measures, grids)."""
    cells = (1, 2)
    counts = np.array([np.bincount(grid.ravel(), minlength=COLOURS) for grid in grids])
    before = np.bincount(given.ravel(), minlength=COLOURS)
    outputs = [output for _, output in examples]
    after = np.mean([np.bincount(o.ravel(), minlength=COLOURS) / o.size for o in outputs], 0)
    down, across = grids[:, 1:] != grids[:, :-1], grids[:, :, 1:] != grids[:, :, :-1]
    measures = {
        "brightness": counts @ _BRIGHTNESS,
        "black cells": counts[:, 0],
        "cells of the commonest colour": counts.max(1),
        "colours": (counts > 0).sum(1),
        "colours that the outputs lack": (counts[:, after == 0] > 0).sum(1),
        "the outputs' shares of colours": abs(counts - after * grids[0].size).sum(1).round(6),
        "colours that the input lacks": (counts[:, before == 0] > 0).sum(1),
        "the input's shares of colours": abs(counts * given.size - before * grids[0].size).sum(1),
        "edges": down.sum(cells) + across.sum(cells),
        "different blocks of 2 by 2": _different_blocks(grids, 2, 2),
        "different blocks of 3 by 3": _different_blocks(grids, 3, 3),
        "different rows": _different_blocks(grids, 1, grids.shape[2]),
        "different columns": _different_blocks(grids, grids.shape[1], 1),
        "symmetry from left to right": (grids == grids[:, :, ::-1]).sum(cells),
        "symmetry from top to bottom": (grids == grids[:, ::-1]).sum(cells),
    }
    for side in (2, 3):
        measures[f"blocks of {side} from the outputs"] = _known_blocks(grids, outputs, side)
        measures[f"blocks of {side} from the input"] = _known_blocks(grids, [given], side)
    if given.shape == grids.shape[1:]:
        measures["changes that no example has"] = _new_changes(grids, given, examples)
        measures["cells as in the input"] = (grids == given).sum(cells)
    return np.array(list(measures.values()), float)


def _new_changes(grids: ArcGrid, given: ArcGrid, examples: Examples) -> NDArray[np.intp]:
    """How many changes of one colour into another each grid makes that no example does."""
    shown = np.zeros((COLOURS, COLOURS), bool)
    for before, after in (pair for pair in examples if pair[0].shape == pair[1].shape):
        shown[before, after] = True
    made = np.zeros((len(grids), COLOURS, COLOURS), bool)
    made[np.arange(len(grids))[:, None, None], given, grids] = True
    return np.asarray((made & ~shown).sum((1, 2)))


def _different_blocks(grids: ArcGrid, rows: int, columns: int) -> NDArray[np.intp]:
    """How many different blocks of this size each grid has. The fewer, the more regular it is."""
    shape = min(rows, grids.shape[1]), min(columns, grids.shape[2])
    return np.asarray(1 + (np.diff(np.sort(_blocks(grids, shape))) != 0).sum(1))


def _known_blocks(grids: ArcGrid, sources: Sequence[ArcGrid], side: int) -> NDArray[np.intp]:
    """How many of each grid's square blocks also occur in one of the sources."""
    shape = min(side, grids.shape[1]), min(side, grids.shape[2])
    large = (one for one in sources if one.shape[0] >= shape[0] and one.shape[1] >= shape[1])
    known = {block for one in large for block in _blocks(one[None], shape)[0].tolist()}
    return np.asarray(np.isin(_blocks(grids, shape), np.fromiter(known, np.uint64)).sum(1))


def _blocks(grids: ArcGrid, shape: tuple[int, int]) -> NDArray[np.uint64]:
    """Each block of each grid as one number, which may wrap around."""
    blocks = np.lib.stride_tricks.sliding_window_view(grids, shape, (1, 2))
    digits = np.uint64(COLOURS + 1) ** np.arange(shape[0] * shape[1], dtype=np.uint64)
    return np.asarray(blocks.reshape(len(grids), -1, len(digits)) @ digits)


def _fair_weights(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A weight for each set, from values as (measures, sets, options) with the answer first."""
    below = (values < values[..., :1]).sum(2, keepdims=True)
    tied = (values == values[..., :1]).sum(2, keepdims=True)
    places = np.arange(values.shape[2])
    # The answer's share of each place, less a fair share. Options that tie share their places.
    excess = ((below <= places) & (places < below + tied)) / tied - 1 / len(places)
    by_set = excess.transpose(1, 0, 2).reshape(values.shape[1], -1)
    weights = np.full(len(by_set), 1 / len(by_set))
    for _ in range(_ROUNDS):
        # Exponentiated gradient descent on the squared mean excess.
        weights *= np.exp(-by_set @ (weights @ by_set))
        weights /= weights.sum()
    return weights
