"""Drawing several rationales for each prompt, over one copy of its images and words."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from moce.cogsense.model.student import Student
from moce.cogsense.model.tree import Example, Tree


@torch.no_grad()
def sample(
    student: Student,
    examples: Sequence[Example],
    temperatures: NDArray[np.float64],
    draws: NDArray[np.float64],
) -> list[list[list[int]]]:
    """By example, the tokens of each rationale without its end.

    `temperatures` is (examples, rationales), where 0 is greedy. `draws` adds an axis as long as
    the longest rationale may be. With the chance given, batching cannot change what is drawn.
    """
    from transformers import DynamicCache

    count, device = temperatures.shape[1], student.device
    was_training = student.training
    student.eval()
    cache, trees = DynamicCache(), list(map(Tree, examples))
    states = student.read(trees, cache).at([(tree, tree.root.nodes) for tree in trees])
    lengths = torch.tensor([len(example.tokens) for example in examples], device=device)
    visible = torch.arange(int(lengths.max()), device=device) < lengths[:, None]
    last = torch.tensor(np.stack([e.positions[:, -1] for e in examples], 1), device=device)
    heat, chance = (
        torch.tensor(x, device=device).float().flatten(0, 1) for x in (temperatures, draws)
    )
    ends = torch.tensor(student.wording.ends, device=device)
    written: list[list[int]] = [[] for _ in heat]
    rows = torch.arange(len(heat), device=device)
    going = torch.ones_like(rows, dtype=torch.bool)
    cache.batch_repeat_interleave(count)
    states, visible = states[rows // count], visible[rows // count]
    for step in range(draws.shape[2]):
        tokens = _draw(student.words(states).float(), heat[rows], chance[rows, step])
        going &= ~torch.isin(tokens, ends)
        for row, token in zip(rows[going].tolist(), tokens[going].tolist(), strict=True):
            written[row].append(token)
        if not going.any() or step + 1 == draws.shape[2]:
            break
        # Dropping finished rows copies the cache, so it waits until they are half.
        if 2 * going.sum() <= len(going):
            cache.batch_select_indices(going.nonzero()[:, 0])
            rows, tokens, visible, going = (x[going] for x in (rows, tokens, visible, going))
        visible = torch.cat([visible, visible.new_ones(len(rows), 1)], 1)
        embedded = student.language.embed_tokens(tokens[:, None])
        positions = last[:, rows // count, None] + step + 1
        states = student.step(embedded, positions, visible[:, None], cache)[:, 0]
    student.train(was_training)
    return [written[start : start + count] for start in range(0, len(written), count)]


def _draw(logits: torch.Tensor, heat: torch.Tensor, chance: torch.Tensor) -> torch.Tensor:
    below = (logits / heat.clamp(min=1e-3)[:, None]).softmax(-1).cumsum(-1)
    drawn = torch.searchsorted(below, chance[:, None] * below[:, -1:])[:, 0]
    return torch.where(heat > 0, drawn, logits.argmax(-1))
