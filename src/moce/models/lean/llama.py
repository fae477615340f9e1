"""A Llama decoder."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from moce.models.lean.layers import Linear, attend, join_heads, split_heads
from moce.models.lean.memory import Memory
from moce.models.lean.weights import Weights

_CHUNK = 256


def rope_of(config: dict[str, Any]) -> dict[str, Any]:
    """Older checkpoints give the rotary settings as two keys."""
    given = config.get("rope_parameters") or config.get("rope_scaling") or {"rope_type": "default"}
    return {"rope_theta": config.get("rope_theta", 10_000)} | given


class _Layer:
    def __init__(self, weights: Weights, epsilon: float, width: int) -> None:
        attention, mlp = weights / "self_attn", weights / "mlp"
        self.before_attention = weights.norm("input_layernorm", epsilon)
        self.project = attention.linear("q_proj", "k_proj", "v_proj", scale=width**-0.5)
        self.output = attention.linear("o_proj")
        self.before_mlp = weights.norm("post_attention_layernorm", epsilon)
        self.widen = mlp.linear("gate_proj", "up_proj")
        self.narrow = mlp.linear("down_proj")


class Llama:
    def __init__(self, weights: Weights, head: Linear, config: dict[str, Any]) -> None:
        self._heads = config["num_attention_heads"]
        self._key_heads = config.get("num_key_value_heads") or self._heads
        self._width = config.get("head_dim") or config["hidden_size"] // self._heads
        epsilon = config["rms_norm_eps"]
        self._embeddings = weights.table("embed_tokens.weight")
        self._layers = weights.layers("layers", lambda at: _Layer(at, epsilon, self._width))
        self._norm = weights.norm("norm", epsilon)
        self._head = head
        shares = torch.arange(0, self._width, 2, device=weights.device) / self._width
        self._frequencies = 1 / rope_of(config)["rope_theta"] ** shares

    def memory(self) -> Memory:
        return Memory(len(self._layers), self._key_heads, self._width, self.embed([0]))

    def embed(self, tokens: Sequence[int]) -> Tensor:
        return self._embeddings(torch.tensor(tokens))

    def remember(self, memory: Memory, embedded: Tensor) -> Tensor:
        """Append to `memory`, and return the last layer's states."""
        memory.reserve(len(embedded))
        # In chunks, attention skips most of what the mask would hide.
        return torch.cat([self._pass(memory, chunk) for chunk in embedded.split(_CHUNK)])

    def logits(self, states: Tensor) -> Tensor:
        return self._head(self._norm(states))

    def _pass(self, memory: Memory, hidden: Tensor) -> Tensor:
        count, heads, key_heads = len(hidden), self._heads, self._key_heads
        positions = torch.arange(memory.length, memory.length + count, device=hidden.device)
        angles = positions[:, None] * self._frequencies
        cos = angles.cos().repeat(1, 2).to(hidden.dtype)
        sin = torch.cat([-angles.sin(), angles.sin()], 1).to(hidden.dtype)
        mask = memory.causal_mask(count).repeat(heads // key_heads, 1) if count > 1 else None
        for number, layer in enumerate(self._layers):
            projected = layer.project(layer.before_attention(hidden))
            projected = split_heads(projected, heads + 2 * key_heads)
            turning = projected[: heads + key_heads]
            torch.addcmul(turning * cos, turning.roll(self._width // 2, -1), sin, out=turning)
            keys, values = memory.extend(number, projected[heads:])
            # The heads that share keys are attended to as one, so keys are never copied.
            queries = projected[:heads].reshape(key_heads, -1, self._width)
            mixed = attend(queries, keys, values, mask).reshape(heads, count, -1)
            hidden = layer.output(join_heads(mixed)).add_(hidden)
            gate, up = layer.widen(layer.before_mlp(hidden)).chunk(2, -1)
            hidden = layer.narrow(F.silu(gate).mul_(up)).add_(hidden)
        memory.length += count
        return hidden
