"""SAM's attention on a CPU, computed a few rows at a time to save memory."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from moce.models.lean.layers import join_heads, split_heads

_ROWS = 8


def speed_up_attention(model: Any) -> None:
    """Replace SAM's attention, whose position bias takes 400 MB in each global layer."""
    for layer in model.vision_encoder.layers:
        if layer.attn.use_rel_pos:
            layer.attn.forward = partial(_attend, layer.attn)


def _attend(module: Any, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
    windows, down, across, width = hidden_states.shape
    heads = module.num_attention_heads
    projected = split_heads(module.qkv(hidden_states).flatten(1, 2), 3 * heads)
    queries, keys, values = (part.transpose(0, 1).contiguous() for part in projected.chunk(3, 1))
    keys = keys.sub_(keys.mean(2, keepdim=True)).mul_(module.scale)
    vertical = module.get_rel_pos(down, down, module.rel_pos_h)
    horizontal = module.get_rel_pos(across, across, module.rel_pos_w)
    mixed = torch.empty_like(queries).view(heads, windows, down, across, -1)
    step = _ROWS if windows == 1 else down
    for head, grid in enumerate(queries.view(mixed.shape)):
        by_row = torch.einsum("nyxc,ykc->nyxk", grid, vertical)[..., None]
        by_column = torch.einsum("nyxc,xkc->nyxk", grid, horizontal)[..., None, :]
        for start in range(0, down, step):
            band = slice(start, start + step)
            scores = grid[:, band].flatten(1, 2) @ keys[head].mT
            scores.view(windows, -1, across, down, across).add_(by_row[:, band]).add_(
                by_column[:, band]
            )
            mixed[head, :, band] = (scores.softmax(-1) @ values[head]).view_as(grid[:, band])
    joined = join_heads(mixed.flatten(2, 3).transpose(0, 1))
    return module.proj(joined.view(windows, down, across, width)), None
