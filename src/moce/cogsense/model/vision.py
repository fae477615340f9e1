"""The frozen vision encoder and its cache. Differences between Qwen3-VL and SmolVLM live here."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt

import torch
from cachetools import LRUCache
from PIL import Image
from torch import Tensor, nn

from moce.cogsense.puzzle import Panel, pixels
from moce.cogsense.sets import image_key
from moce.models.transformers_model import TransformersModel
from moce.schema.errors import InputError

_PIXELS_AT_ONCE = 2_000_000
_FAMILIES = ("qwen3_vl", "idefics3", "smolvlm")


@dataclass(frozen=True)
class ImageFeatures:
    patches: Tensor
    """(layers, patches, width), before any projector. The encoder's last layer comes first."""
    size: tuple[int, int]
    windows: tuple[int, int, int]
    """Patches come in square windows, row by row: their rows, their columns and their side."""

    def pooled(self, grid: int) -> Tensor:
        """LVIP's target: the last layer's mean over each cell of a `grid` by `grid` division."""
        rows, columns, side = self.windows
        patches = self.patches[0].float().view(rows, columns, side, side, -1)
        plane = patches.permute(4, 0, 2, 1, 3).reshape(-1, rows * side, columns * side)
        return nn.functional.adaptive_avg_pool2d(plane, grid).flatten()


FeatureCache = LRUCache[str, ImageFeatures]


def feature_cache(megabytes: int) -> FeatureCache:
    """Models may share one if they have the same encoder, which training never changes."""
    return LRUCache(megabytes * 1e6, lambda features: features.patches.nbytes)


class VisionEncoder:
    def __init__(self, vlm: TransformersModel, edge: int, megabytes: int) -> None:
        self._vlm, self._base = vlm, vlm.network.base_model
        if (family := vlm.network.config.model_type) not in _FAMILIES:
            raise InputError(f"CogSense takes a Qwen3-VL or SmolVLM model, not {family}")
        self._qwen = family == "qwen3_vl"
        if self._qwen:
            visual = self._base.visual
            self.language = self._base.language_model
            self.projectors = nn.ModuleList([visual.merger, *visual.deepstack_merger_list])
            # The same encoder without its projectors, which are trained and so cannot be cached.
            self._encoder = copy(visual)
            self._encoder._modules = visual._modules | {
                "merger": nn.Identity(),
                "deepstack_merger_list": nn.ModuleList(nn.Identity() for _ in self.projectors[1:]),
            }
        else:
            self.language, self._encoder = self._base.text_model, self._base.vision_model
            self.projectors = nn.ModuleList([self._base.connector])
        self.width: int = self._encoder.config.hidden_size
        self.set_edge(edge)
        self.cache = feature_cache(megabytes)
        self.prefix = lru_cache(256)(self._prefix)

    def set_edge(self, edge: int) -> None:
        """Set the longest side. SmolVLM gets one tile for each image."""
        self.edge = edge if self._qwen else min(edge, self._encoder.config.image_size)

    def encode(self, panels: Sequence[Panel]) -> list[ImageFeatures]:
        keys = [f"{self.edge} {image_key(panel)}" for panel in panels]
        found = {key: self.cache[key] for key in keys if key in self.cache}
        new = list({k: p for k, p in zip(keys, panels, strict=True) if k not in found}.items())
        step = max(1, _PIXELS_AT_ONCE // self.edge**2)
        for start in range(0, len(new), step):
            names, images = zip(*new[start : start + step], strict=True)
            found.update(zip(names, self._run(list(map(pixels, images))), strict=True))
        fitting = {k: f for k, f in found.items() if f.patches.nbytes <= self.cache.maxsize}
        self.cache.update(fitting)
        return [found[key] for key in keys]

    def project(self, features: Sequence[ImageFeatures]) -> Tensor:
        """(layers, tokens, width): the images' embeddings, then what Qwen adds to early layers."""
        patches = torch.cat([one.patches for one in features], 1).to(self._vlm.network.device)
        if not self._qwen:
            patches = patches.view(1, len(features), -1, self.width)
        layers = zip(self.projectors, patches, strict=True)
        return torch.stack([project(layer).flatten(0, -2) for project, layer in layers])

    @torch.no_grad()
    def _run(self, images: list[Image.Image]) -> list[ImageFeatures]:
        inputs = self._vlm.prepare(images, self.edge).pixels.to(self._encoder.device)
        values = inputs.pixel_values.to(next(self._encoder.parameters()).dtype)
        if self._qwen:
            output = self._encoder(values, grid_thw=inputs.image_grid_thw)
            layers = torch.stack([output.last_hidden_state, *output.deepstack_features])
            parts = layers.split(inputs.image_grid_thw.prod(1).tolist(), 1)
            side = self._encoder.spatial_merge_size
            windows = [(h // side, w // side, side) for _, h, w in inputs.image_grid_thw.tolist()]
        else:
            parts = self._encoder(values[0]).last_hidden_state.split(1)
            windows = [(1, 1, isqrt(part.shape[1])) for part in parts]
        return [
            ImageFeatures(part.to("cpu", copy=True), image.size, order)
            for part, image, order in zip(parts, images, windows, strict=True)
        ]

    def _prefix(self, sizes: tuple[tuple[int, int], ...], edge: int) -> tuple[list[int], Tensor]:
        """The tokens that images of these sizes become, and their positions on each axis."""
        prefix = self._vlm.prepare([Image.new("RGB", size) for size in sizes], edge)
        if not self._qwen:
            return prefix.tokens, torch.arange(len(prefix.tokens))[None]
        inputs = prefix.pixels
        positions, _ = self._base.get_rope_index(
            inputs.input_ids, inputs.mm_token_type_ids, inputs.image_grid_thw
        )
        return prefix.tokens, positions[:, 0]
