"""The functions that small networks need beyond numpy's own, so that they run without torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def sigmoid(values: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def softmax(values: Any, axis: int = -1) -> Any:
    powers = np.exp(values - values.max(axis, keepdims=True))
    return np.divide(powers, powers.sum(axis, keepdims=True), out=powers)


def layer_norm(rows: Floats, weight: Floats, bias: Floats, epsilon: float = 1e-5) -> Floats:
    centred: Floats = rows - rows.mean(-1, keepdims=True)
    centred *= (np.vecdot(centred, centred)[..., None] / rows.shape[-1] + epsilon) ** -0.5
    centred *= weight
    centred += bias
    return centred


def gelu(values: Floats) -> Floats:
    """Within 3e-5 of the exact function. numpy has a fast `tanh`, and no `erf`."""
    squares = np.minimum(values * values, 50)
    inner = squares * -3.51517e-4
    inner += 3.700565e-2
    inner *= squares
    inner += 0.797507884
    inner *= values
    np.tanh(inner, out=inner)
    inner += 1
    inner *= values
    inner *= 0.5
    return np.asarray(inner)
