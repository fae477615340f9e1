import zlib
from random import Random

import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers, tuples
from numpy.lib.stride_tricks import sliding_window_view

from moce.cogsense.sources.arc_options import PALETTE, distractors

GRIDS = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=6), elements=integers(0, 3))
SHADES = np.frombuffer(PALETTE, np.uint8).reshape(-1, 3).sum(1)
SHORTCUTS = {
    "ink": lambda grid, given, shown: np.count_nonzero(grid),
    "brightness": lambda grid, given, shown: SHADES[grid].sum(),
    "colours": lambda grid, given, shown: len(np.unique(grid)),
    "new colours": lambda grid, given, shown: len(np.setdiff1d(grid, given)),
    "likeness to the input": lambda grid, given, shown: (grid == given).sum(),
    "symmetry": lambda grid, given, shown: (grid == grid[:, ::-1]).sum(),
    "compressed size": lambda grid, given, shown: len(zlib.compress(grid.tobytes())),
    "new blocks": lambda grid, given, shown: len(blocks(grid) - blocks(shown)),
    "colours of the example": lambda grid, given, shown: np.isin(grid, shown).sum(),
}


def blocks(grid):
    """The different blocks of 2 by 2."""
    return {block.tobytes() for row in sliding_window_view(grid, (2, 2)) for block in row}


def options(answer, given, example, seed=0):
    return [answer, *distractors(answer, given, [example[::-1]], Random(seed))]


def made_task(seed):
    """Blocks on black, which a rule mirrors, recolours or lets fall by a row."""
    rng, given = np.random.default_rng(seed), np.zeros((10, 10), np.uint8)
    for top, left, down, across in rng.integers([0, 0, 1, 1], [8, 8, 4, 4], (5, 4)):
        given[top : top + down, left : left + across] = rng.integers(1, 5)
    rules = [np.maximum(given, given[:, ::-1]), given + (given > 2), np.roll(given, 1, 0)]
    return rules[seed % 3], given


@settings(max_examples=40, deadline=None, derandomize=True)
@given(GRIDS, GRIDS, tuples(GRIDS, GRIDS))
def test_options_differ_but_have_one_size_and_none_is_their_centre(answer, given, example):
    grids = options(answer, given, example)
    assert len({grid.tobytes() for grid in grids}) == 4
    assert {(grid.shape, grid.dtype) for grid in grids} == {(answer.shape, answer.dtype)}
    assert len({sum((a != b).sum() for b in grids) for a in grids}) == 1
    np.testing.assert_array_equal(grids, options(answer, given, example))


def test_no_shortcut_finds_the_answer_by_its_most_or_its_least():
    tasks = []
    for seed in range(200):
        (answer, given), example = made_task(seed), made_task(seed + 300)
        tasks.append((options(answer, given, example, seed), (given, example[0])))
    for name, measure in SHORTCUTS.items():
        values = np.array([[measure(grid, *seen) for grid in grids] for grids, seen in tasks])
        for end in (values.max(1, keepdims=True), values.min(1, keepdims=True)):
            picked = values == end
            # Three standard errors.
            assert abs((picked[:, 0] / picked.sum(1)).mean() - 0.25) < 0.09, name
