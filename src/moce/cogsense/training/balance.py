"""The arithmetic of a GFlowNet over text: anchors, interpolation, SubTB and the filter."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def anchors(length: int, stride: int) -> list[int]:
    return [*range(0, length, stride), length]


def interpolate(rewards: Tensor, places: Sequence[int]) -> Tensor:
    """Eq. 7: a reward for every prefix, from those at the anchors."""
    dense = np.interp(np.arange(places[-1] + 1), places, rewards.cpu().double().numpy())
    return torch.from_numpy(dense).to(rewards)


def prefix_sums(going: Tensor) -> Tensor:
    return torch.cat([going.new_zeros(1), going.cumsum(0)])


def subtb(
    rewards: Tensor,
    going: Tensor,
    stopping: Tensor,
    states: Sequence[int] | None = None,
    discount: float = 1.0,
) -> Tensor:
    """Sub-trajectory balance over all pairs of `states`, by default of all prefixes.

    Each prefix may stop, so the flow through it is its reward over its chance of stopping. Less
    the way there, that is the same for all prefixes just when text is drawn by its reward.
    """
    at = torch.arange(len(stopping)) if states is None else torch.tensor(states)
    flows = rewards.detach() - (stopping + prefix_sums(going))[at]
    gaps = (at - at[:, None]).to(flows)
    weights = torch.where(gaps > 0, discount ** (gaps - 1), 0)
    return (weights * (flows - flows[:, None]) ** 2).sum() / weights.sum().clamp(min=1e-30)


def slack(step: int, first: float, steps: int) -> float:
    """The logarithm of Eq. 9's delta, which rises evenly from `first` to 1."""
    return math.log(first + (1 - first) * min(step / steps, 1))


def accepts(reward: float, reference: float, log_delta: float) -> bool:
    return reward >= reference + log_delta
