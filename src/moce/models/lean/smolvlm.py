"""SmolVLM: tiles through a vision tower, then a Llama decoder."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import torch
from jinja2.sandbox import ImmutableSandboxedEnvironment
from PIL import Image
from tokenizers import Tokenizer

from moce.models.chat import ChatFormat, Opening
from moce.models.lean.llama import Llama, rope_of
from moce.models.lean.siglip import Tower
from moce.models.lean.weights import Weights
from moce.models.loading import Checkpoint
from moce.models.views import fill_tiles, within_limits
from moce.schema.runtime import Runtime

_IMAGE = "<image>"
_BORDER = "<fake_token_around_image>"
_GPU_TILES = 64


def is_smolvlm(checkpoint: Checkpoint) -> bool:
    config = checkpoint.settings("config")
    text, vision = config.get("text_config", {}), config.get("vision_config", {})
    return (
        config.get("model_type") == "idefics3"
        and (text.get("model_type"), text.get("hidden_act", "silu")) == ("llama", "silu")
        and rope_of(text).get("rope_type") == "default"
        and vision.get("hidden_act", "gelu_pytorch_tanh") == "gelu_pytorch_tanh"
        and {"num_attention_heads", "rms_norm_eps", "max_position_embeddings"} <= text.keys()
        and {"num_attention_heads", "patch_size"} <= vision.keys()
        and "scale_factor" in config
        and {"max_image_size", "size"} <= checkpoint.image_settings.keys()
        and bool(checkpoint.chat_template)
    )


class SmolVlm:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        config = checkpoint.settings("config")
        self._images = checkpoint.image_settings
        self._side = self._images["max_image_size"]["longest_edge"]
        across = self._side // config["vision_config"]["patch_size"] // config["scale_factor"]
        self._tile = _IMAGE * across**2
        self._image_token = config["image_token_id"]
        self.limit: int = config["text_config"]["max_position_embeddings"]

        weights = Weights(checkpoint, runtime)
        self._device = weights.device
        self._tower = Tower(weights / "model", config["vision_config"], config["scale_factor"])
        head = "lm_head" if "lm_head.weight" in weights else "model.text_model.embed_tokens"
        self._llama = Llama(
            (weights / "model.text_model").with_int8("few rows"),
            weights.with_int8("always").linear(head),
            config["text_config"],
        )

        self.tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        template = jinja.from_string(checkpoint.chat_template)
        self.chat = ChatFormat(self.tokenizer, partial(template.render, add_generation_prompt=True))
        self.stops = checkpoint.stop_tokens(self.tokenizer)

    def prepare(self, images: Sequence[Image.Image], edge: int | None) -> Opening:
        views = [self._view(within_limits(image), edge) for image in images]
        first, *others = self.chat.opening(len(images)).split(_IMAGE)
        text = first + "".join(
            marks + after for (marks, _), after in zip(views, others, strict=True)
        )
        tokens = self.tokenizer.encode(text, add_special_tokens=False).ids
        return Opening(tokens, [tile for _, tiles in views for tile in tiles])

    def open(self, openings: Sequence[Opening]) -> list["_Stream"]:
        """A CPU is fastest on one tile at a time. A GPU takes tiles of many images at once."""
        tiles = [tile for opening in openings for tile in opening.pixels]
        step = 1 if self._device.type == "cpu" else _GPU_TILES
        seen = [self._see(tiles[at : at + step]) for at in range(0, len(tiles), step)]
        features = iter(tile for batch in seen for tile in batch)
        streams = []
        for opening in openings:
            embedded = self._llama.embed(opening.tokens)
            if opening.pixels:
                places = torch.tensor(opening.tokens) == self._image_token
                embedded[places] = torch.cat([next(features) for _ in opening.pixels])
            streams.append(_Stream(self._llama, embedded))
        return streams

    def _see(self, tiles: Sequence[Image.Image]) -> torch.Tensor:
        pixels = torch.from_numpy(np.array(tiles)).to(self._device) / 255
        mean, spread = (pixels.new_tensor(self._images[f"image_{x}"]) for x in ("mean", "std"))
        return self._tower((pixels - mean) / spread)

    def _view(self, image: Image.Image, edge: int | None) -> tuple[str, list[Image.Image]]:
        """The marks that stand for an image in the prompt, and its tiles: parts, then the whole."""
        side = self._side
        if edge is None:
            split = self._images.get("do_image_splitting", True)
            edge = self._images["size"]["longest_edge"] if split else side
        image = fill_tiles(image, edge, side)
        whole = f"{_BORDER}<global-img>{self._tile}{_BORDER}"
        if image.size == (side, side):
            return whole, [image]
        across, down = (range(length // side) for length in image.size)
        rows = (
            "".join(f"{_BORDER}<row_{y + 1}_col_{x + 1}>{self._tile}" for x in across) for y in down
        )
        tiles = [
            image.crop((x * side, y * side, (x + 1) * side, (y + 1) * side))
            for y, x in product(down, across)
        ]
        tiles.append(image.resize((side, side), Image.Resampling.LANCZOS))
        return "\n".join([*rows, "", whole]), tiles


class _Stream:
    def __init__(self, llama: Llama, embedded: torch.Tensor) -> None:
        self._llama = llama
        self._memory = llama.memory()
        llama.remember(self._memory, embedded)

    @property
    def length(self) -> int:
        return self._memory.length

    def rewind(self, length: int) -> None:
        self._memory.rewind(length)

    def feed(self, tokens: Sequence[int], keep: int) -> torch.Tensor:
        states = self._llama.remember(self._memory, self._llama.embed(tokens))
        return self._llama.logits(states[-keep:])
