"""SmolVLM: image tiles through a SigLIP vision tower, then a Llama decoder."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from jinja2.sandbox import ImmutableSandboxedEnvironment
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from moce.models.chat import ChatFormat, PromptPrefix
from moce.models.checkpoint import Checkpoint
from moce.models.images import fill_tiles, within_limits
from moce.models.lean.encoder import EncoderLayer
from moce.models.lean.layers import KVCache, LeanState, Linear, attend_causally, split_heads
from moce.models.lean.weights import WeightReader
from moce.schema.runtime import Runtime

_CHUNK = 256
_IMAGE = "<image>"
_DIVIDER = "<fake_token_around_image>"
_GPU_TILES = 64


class VisionTower:
    def __init__(self, weights: WeightReader, config: dict[str, Any]) -> None:
        vision, merge = weights / "vision_model", config["scale_factor"]
        config = config["vision_config"]
        heads, epsilon = config["num_attention_heads"], config.get("layer_norm_eps", 1e-6)
        self._patch, self._merge = config["patch_size"], merge
        self._embed = vision.linear("embeddings.patch_embedding")
        self._positions = vision["embeddings.position_embedding.weight"]
        width = self._positions.shape[1] // heads
        build = partial(
            EncoderLayer, heads=heads, width=width, epsilon=epsilon, activation="gelu_tanh"
        )
        self._layers = vision.layers("encoder.layers", build)
        self._norm = vision.norm("post_layernorm", epsilon)
        self._connect = weights.linear("connector.modality_projection.proj")

    def __call__(self, tiles: Tensor) -> Tensor:
        """From (tiles, side, side, colours) to (tiles, tokens, width)."""
        patch, merge = self._patch, self._merge
        patches = tiles.unfold(1, patch, patch).unfold(2, patch, patch).flatten(3)
        hidden = self._embed(patches.flatten(1, 2).to(self._positions)).add_(self._positions)
        for layer in self._layers:
            hidden = layer(hidden)
        blocks = patches.shape[1] // merge
        grid = self._norm(hidden).view(len(tiles), blocks, merge, blocks, merge, -1)
        return self._connect(grid.transpose(2, 3).reshape(len(tiles), blocks**2, -1))


def rope_of(config: dict[str, Any]) -> dict[str, Any]:
    """Older checkpoints give the rotary settings as two keys."""
    given = config.get("rope_parameters") or config.get("rope_scaling") or {"rope_type": "default"}
    return {"rope_theta": config.get("rope_theta", 10_000)} | given


class _LlamaLayer:
    def __init__(self, weights: WeightReader, epsilon: float, width: int) -> None:
        attention, mlp = weights / "self_attn", weights / "mlp"
        self.before_attention = weights.norm("input_layernorm", epsilon)
        self.project = attention.linear("q_proj", "k_proj", "v_proj", scale=width**-0.5)
        self.output = attention.linear("o_proj")
        self.before_mlp = weights.norm("post_attention_layernorm", epsilon)
        self.gate_up = mlp.linear("gate_proj", "up_proj")
        self.down = mlp.linear("down_proj")


class Llama:
    def __init__(self, weights: WeightReader, head: Linear, config: dict[str, Any]) -> None:
        self._heads = config["num_attention_heads"]
        self._key_heads = config.get("num_key_value_heads") or self._heads
        self._width = config.get("head_dim") or config["hidden_size"] // self._heads
        epsilon = config["rms_norm_eps"]
        self._embeddings = weights.embedding("embed_tokens.weight")
        self._layers = weights.layers("layers", lambda at: _LlamaLayer(at, epsilon, self._width))
        self._norm = weights.norm("norm", epsilon)
        self._head = head
        self.cache_shape = len(self._layers), self._key_heads, self._width
        exponents = torch.arange(0, self._width, 2, device=weights.device) / self._width
        self._frequencies = 1 / rope_of(config)["rope_theta"] ** exponents

    def embed(self, tokens: Sequence[int]) -> Tensor:
        return self._embeddings(torch.tensor(tokens))

    def prefill(self, cache: KVCache, embedded: Tensor) -> Tensor:
        """Append to `cache`, and return the last layer's states."""
        cache.reserve(len(embedded))
        # In chunks, attention skips most of what the mask would hide.
        return torch.cat([self.run(cache, chunk, reply=False) for chunk in embedded.split(_CHUNK)])

    def logits(self, states: Tensor) -> Tensor:
        return self._head(self._norm(states))

    def run(self, cache: KVCache, hidden: Tensor, *, reply: bool) -> Tensor:
        count, heads, key_heads = len(hidden), self._heads, self._key_heads
        cache.reserve(count)
        positions = torch.arange(cache.length, cache.length + count, device=hidden.device)
        angles = positions[:, None] * self._frequencies
        cos = angles.cos().repeat(1, 2).to(hidden.dtype)
        sin = torch.cat([-angles.sin(), angles.sin()], 1).to(hidden.dtype)
        mask = cache.causal_mask(count).repeat(heads // key_heads, 1)
        for number, layer in enumerate(self._layers):
            projected = layer.project(layer.before_attention(hidden), reply=reply)
            projected = split_heads(projected, heads + 2 * key_heads)
            rotated = projected[: heads + key_heads]
            torch.addcmul(rotated * cos, rotated.roll(self._width // 2, -1), sin, out=rotated)
            keys, values = cache.extend(number, projected[heads:])
            mixed = attend_causally(projected[:heads], keys, values, mask, reply=reply)
            hidden = layer.output(mixed, reply=reply).add_(hidden)
            gate, up = layer.gate_up(layer.before_mlp(hidden), reply=reply).chunk(2, -1)
            hidden = layer.down(F.silu(gate).mul_(up), reply=reply).add_(hidden)
        cache.length += count
        return hidden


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

        weights = WeightReader(checkpoint, runtime)
        self._device = weights.device
        self._tower = VisionTower(weights / "model", config)
        head = "lm_head" if "lm_head.weight" in weights else "model.text_model.embed_tokens"
        self._llama = Llama(
            (weights / "model.text_model").with_int8("replies"),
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

    def prepare(self, images: Sequence[Image.Image], edge: int | None) -> PromptPrefix:
        views = [self._tiles_of(within_limits(image), edge) for image in images]
        first, *others = self.chat.prefix(len(images)).split(_IMAGE)
        text = first + "".join(
            placeholder + after for (placeholder, _), after in zip(views, others, strict=True)
        )
        tokens = self.tokenizer.encode(text, add_special_tokens=False).ids
        return PromptPrefix(tokens, [tile for _, tiles in views for tile in tiles])

    def open(self, prefixes: Sequence[PromptPrefix]) -> list["_State"]:
        """A CPU is fastest on one tile at a time. A GPU takes tiles of many images at once."""
        tiles = [tile for prefix in prefixes for tile in prefix.pixels]
        step = 1 if self._device.type == "cpu" else _GPU_TILES
        batches = [self._encode(tiles[at : at + step]) for at in range(0, len(tiles), step)]
        features = iter(tile for batch in batches for tile in batch)
        states = []
        for prefix in prefixes:
            embedded = self._llama.embed(prefix.tokens)
            if prefix.pixels:
                places = torch.tensor(prefix.tokens) == self._image_token
                embedded[places] = torch.cat([next(features) for _ in prefix.pixels])
            states.append(_State(self._llama, embedded))
        return states

    def _encode(self, tiles: Sequence[Image.Image]) -> Tensor:
        pixels = torch.from_numpy(np.array(tiles)).to(self._device) / 255
        mean, std = (pixels.new_tensor(self._images[f"image_{x}"]) for x in ("mean", "std"))
        return self._tower((pixels - mean) / std)

    def _tiles_of(self, image: Image.Image, edge: int | None) -> tuple[str, list[Image.Image]]:
        """An image's placeholder text in the prompt, and its tiles: the parts, then the whole."""
        side = self._side
        if edge is None:
            split = self._images.get("do_image_splitting", True)
            edge = self._images["size"]["longest_edge"] if split else side
        image = fill_tiles(image, edge, side)
        whole = f"{_DIVIDER}<global-img>{self._tile}{_DIVIDER}"
        if image.size == (side, side):
            return whole, [image]
        across, down = (range(length // side) for length in image.size)
        rows = (
            "".join(f"{_DIVIDER}<row_{y + 1}_col_{x + 1}>{self._tile}" for x in across)
            for y in down
        )
        tiles = [
            image.crop((x * side, y * side, (x + 1) * side, (y + 1) * side))
            for y, x in product(down, across)
        ]
        tiles.append(image.resize((side, side), Image.Resampling.LANCZOS))
        return "\n".join([*rows, "", whole]), tiles


class _State(LeanState):
    def __init__(self, llama: Llama, embedded: Tensor) -> None:
        super().__init__(*llama.cache_shape, embedded)
        self._llama = llama
        llama.prefill(self, embedded)

    def feed(self, tokens: Sequence[int], keep: int) -> Tensor:
        return self._llama.logits(self._llama.prefill(self, self._llama.embed(tokens))[-keep:])

    def _step(self, tokens: Sequence[int]) -> Tensor:
        return self._llama.logits(self._llama.run(self, self._llama.embed(tokens), reply=True))
