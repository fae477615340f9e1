"""The original DETR: a ResNet, a transformer, and a class and a box for each query."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.nn.utils.fusion import fuse_conv_bn_weights

from moce.models.checkpoint import Checkpoint
from moce.models.lean.layers import Activation, Linear, attend, join_heads, split_heads
from moce.models.lean.weights import WeightReader
from moce.schema.runtime import Runtime

_RESNET = "model.backbone.conv_encoder.model"
_EPSILON = 1e-5
_BAND = 4096
"""Positions that are projected at a time, so that they stay in the processor's cache."""


def is_original_detr(checkpoint: Checkpoint) -> bool:
    config = checkpoint.settings("config")
    return (
        (config.get("model_type"), config.get("activation_function")) == ("detr", "relu")
        and config.get("backbone") in ("resnet50", "resnet101")
        and config.get("position_embedding_type") == "sine"
        and not config.get("dilation")
        and f"{_RESNET}.conv1.weight" in checkpoint.tensor_shapes
    )


def _fused_conv(weights: WeightReader, name: str, norm: str) -> tuple[Tensor, Tensor]:
    """A convolution's weight and bias, with its batch norm folded in."""
    exact = weights.in_float32()
    mean, variance, gain, shift = (
        exact[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
    )
    weight, bias = fuse_conv_bn_weights(
        exact[f"{name}.weight"], None, mean, variance, _EPSILON, gain, shift
    )
    packed = weight.detach().to(weights.dtype, memory_format=torch.channels_last)
    return packed, bias.detach().to(weights.dtype)


def _pointwise(weights: WeightReader, name: str, norm: str, activation: Activation) -> Linear:
    """A 1 x 1 convolution as a linear layer, which runs up to ten times faster."""
    weight, bias = _fused_conv(weights, name, norm)
    return Linear(weight.flatten(1), bias, activation)


def _convolve(maps: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
    """Convolution and ReLU on feature maps of shape (height, width, channels)."""
    mixed = F.conv2d(maps[None].permute(0, 3, 1, 2), weight, bias, stride, weight.shape[-1] // 2)
    return mixed.relu_()[0].permute(1, 2, 0)


class _Bottleneck:
    def __init__(self, weights: WeightReader, stride: int) -> None:
        self._stride = stride
        self._reduce = _pointwise(weights, "conv1", "bn1", "relu")
        self._mix = _fused_conv(weights, "conv2", "bn2")
        self._expand = _pointwise(weights, "conv3", "bn3", "none")
        self._shortcut = (
            _pointwise(weights, "downsample.0", "downsample.1", "none")
            if "downsample.0.weight" in weights
            else None
        )

    def __call__(self, maps: Tensor) -> Tensor:
        mixed = _convolve(self._reduce(maps), *self._mix, self._stride)
        rows = max(1, _BAND // mixed.shape[1])
        skipped = maps[:: self._stride, :: self._stride]
        if self._shortcut:
            skipped = torch.cat([self._shortcut(band) for band in skipped.split(rows)])
        for band, new in zip(skipped.split(rows), mixed.split(rows), strict=True):
            band.add_(self._expand(new)).relu_()
        return skipped


class _Attention:
    def __init__(self, weights: WeightReader, name: str, heads: int, width: int) -> None:
        self._heads = heads
        self._query = weights.linear(f"{name}.q_proj", scale=(width // heads) ** -0.5)
        self._key, self._value, self._output = (
            weights.linear(f"{name}.{part}_proj") for part in ("k", "v", "out")
        )
        self._norm = weights.norm(f"{name}_layer_norm", _EPSILON)

    def __call__(
        self, hidden: Tensor, positions: Tensor, source: Tensor, source_positions: Tensor
    ) -> Tensor:
        queries, keys = self._query(hidden + positions), self._key(source + source_positions)
        parts = queries, keys, self._value(source)
        mixed = attend(*(split_heads(part, self._heads) for part in parts))
        return self._norm(self._output(join_heads(mixed)).add_(hidden))


class _Layer:
    def __init__(self, weights: WeightReader, heads: int, width: int) -> None:
        self._self_attention = _Attention(weights, "self_attn", heads, width)
        self._cross = (
            _Attention(weights, "encoder_attn", heads, width)
            if "encoder_attn.q_proj.weight" in weights
            else None
        )
        self._up = weights.linear("fc1", activation="relu")
        self._down = weights.linear("fc2")
        self._norm = weights.norm("final_layer_norm", _EPSILON)

    def __call__(self, hidden: Tensor, positions: Tensor, *image: Tensor) -> Tensor:
        hidden = self._self_attention(hidden, positions, hidden, positions)
        if self._cross:
            hidden = self._cross(hidden, positions, *image)
        return self._norm(self._down(self._up(hidden)).add_(hidden))


class OriginalDetr:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        config, weights = checkpoint.settings("config"), WeightReader(checkpoint, runtime)
        resnet, self._dtype = weights / _RESNET, weights.dtype
        self._stem = _fused_conv(resnet, "conv1", "bn1")
        self._blocks = [
            _Bottleneck(block, 2 if stage > 1 and number == 0 else 1)
            for stage in (1, 2, 3, 4)
            for number, block in enumerate(resnet.each(f"layer{stage}"))
        ]
        # Boxes need float32: bfloat16 places an edge only to one part in 256 of the frame.
        weights = weights.in_float32()
        self._project = weights.linear("model.input_projection")
        self._encoder, self._decoder = (
            [
                _Layer(layer, config[f"{half}_attention_heads"], config["d_model"])
                for layer in weights.each(f"model.{half}.layers")
            ]
            for half in ("encoder", "decoder")
        )
        self._queries = weights["model.query_position_embeddings.weight"]
        self._norm = weights.norm("model.decoder.layernorm", _EPSILON)
        self._classes = weights.linear("class_labels_classifier")
        self._box = [weights.linear(f"bbox_predictor.layers.{number}") for number in range(3)]
        self._mean, self._std = (
            self._queries.new_tensor(checkpoint.image_settings[f"image_{name}"]) * 255
            for name in ("mean", "std")
        )

    @torch.inference_mode()
    def __call__(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        """Each query's logits, and its box as centre, width and height in shares of the frame."""
        pixels = torch.from_numpy(np.array(image)).to(self._mean)
        pixels = pixels.sub_(self._mean).div_(self._std).to(self._dtype)
        maps = _convolve(pixels, *self._stem, 2)[None].permute(0, 3, 1, 2)
        maps = F.max_pool2d(maps, 3, 2, 1)[0].permute(1, 2, 0)
        for block in self._blocks:
            maps = block(maps)
        encoded = self._project(maps.flatten(0, 1).float())
        positions = _sine_positions(maps.shape[0], maps.shape[1], encoded.shape[1]).to(encoded)
        for layer in self._encoder:
            encoded = layer(encoded, positions)
        hidden = torch.zeros_like(self._queries)
        for layer in self._decoder:
            hidden = layer(hidden, self._queries, encoded, positions)
        hidden = self._norm(hidden)
        first, second, third = self._box
        return self._classes(hidden), third(second(first(hidden).relu_()).relu_()).sigmoid()


def _sine_positions(down: int, across: int, width: int) -> Tensor:
    """Position embeddings: sines and cosines of each cell's row, then of its column."""
    periods = 10_000 ** (torch.arange(width // 4) * 4 / width)
    rows, columns = (
        torch.arange(1, count + 1)[:, None] / (count + 1e-6) * math.tau / periods
        for count in (down, across)
    )
    grid = torch.cat(torch.broadcast_tensors(rows[:, None], columns[None]), -1)
    return torch.stack([grid.sin(), grid.cos()], -1).view(down * across, width)
