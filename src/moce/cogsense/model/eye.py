"""The frozen vision encoder, which sees each image once, and all that differs between families."""

from collections import OrderedDict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache

import torch
from PIL import Image
from torch import Tensor, nn

from moce.cogsense.puzzle import Panel, pixels
from moce.cogsense.sets import image_key
from moce.models.stock import StockModel
from moce.schema.errors import InputError

_PIXELS_AT_ONCE = 2_000_000
_FAMILIES = ("qwen3_vl", "idefics3", "smolvlm")


@dataclass(frozen=True)
class Seen:
    patches: Tensor
    """(layers, patches, width), before any projector. The encoder's last layer comes first."""
    size: tuple[int, int]

    @property
    def mean(self) -> Tensor:
        """What LVIP predicts."""
        return self.patches[0].float().mean(0)


class Eye:
    def __init__(self, stock: StockModel, edge: int, megabytes: int) -> None:
        self._stock, self._base = stock, stock.network.base_model
        if (family := stock.network.config.model_type) not in _FAMILIES:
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
        self.look_at(edge)
        self._room = megabytes * 1e6
        self._memory: OrderedDict[str, Seen] = OrderedDict()
        self.opening = lru_cache(256)(self._opening)

    def look_at(self, edge: int) -> None:
        """Set the longest side. SmolVLM gets one tile for each image."""
        self.edge = edge if self._qwen else min(edge, self._encoder.config.image_size)

    def see(self, panels: Sequence[Panel]) -> list[Seen]:
        keys = [f"{self.edge} {image_key(panel)}" for panel in panels]
        new = list(
            {k: p for k, p in zip(keys, panels, strict=True) if k not in self._memory}.items()
        )
        step = max(1, _PIXELS_AT_ONCE // self.edge**2)
        for start in range(0, len(new), step):
            names, images = zip(*new[start : start + step], strict=True)
            for name, seen in zip(names, self._encode(list(map(pixels, images))), strict=True):
                self._memory[name] = seen
                self._room -= seen.patches.nbytes
        found = [self._memory[key] for key in keys]
        for key in keys:
            self._memory.move_to_end(key)
        while self._room < 0:
            self._room += self._memory.popitem(last=False)[1].patches.nbytes
        return found

    def project(self, seen: Sequence[Seen]) -> Tensor:
        """(layers, tokens, width): the images' embeddings, then what Qwen adds to early layers."""
        patches = torch.cat([one.patches for one in seen], 1).to(self._stock.network.device)
        if not self._qwen:
            patches = patches.view(1, len(seen), -1, self.width)
        layers = zip(self.projectors, patches, strict=True)
        return torch.stack([project(layer).flatten(0, -2) for project, layer in layers])

    @torch.no_grad()
    def _encode(self, images: list[Image.Image]) -> list[Seen]:
        inputs = self._stock.prepare(images, self.edge).pixels.to(self._encoder.device)
        values = inputs.pixel_values.to(next(self._encoder.parameters()).dtype)
        if self._qwen:
            output = self._encoder(values, grid_thw=inputs.image_grid_thw)
            layers = torch.stack([output.last_hidden_state, *output.deepstack_features])
            parts = layers.split(inputs.image_grid_thw.prod(1).tolist(), 1)
        else:
            parts = self._encoder(values[0]).last_hidden_state.split(1)
        return [
            Seen(part.to("cpu", copy=True), image.size)
            for part, image in zip(parts, images, strict=True)
        ]

    def _opening(self, sizes: tuple[tuple[int, int], ...], edge: int) -> tuple[list[int], Tensor]:
        """The tokens that images of these sizes become, and their positions on each axis."""
        opening = self._stock.prepare([Image.new("RGB", size) for size in sizes], edge)
        if not self._qwen:
            return opening.tokens, torch.arange(len(opening.tokens))[None]
        inputs = opening.pixels
        positions, _ = self._base.get_rope_index(
            inputs.input_ids, inputs.mm_token_type_ids, inputs.image_grid_thw
        )
        return opening.tokens, positions[:, 0]
