"""Pix2Struct, the architecture of DePlot: an image and an instruction in, text out."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from moce.models.checkpoint import Checkpoint
from moce.models.decoding import decode
from moce.models.images import with_header
from moce.models.lean.layers import LeanState, attend_all, join_heads, split_heads
from moce.models.lean.weights import WeightReader
from moce.models.threads import computing
from moce.schema.runtime import Runtime

_PATCH = 16
_CONTEXT = 20
_GUESSED = 3
_PLAIN = 0.1
"""In standard deviations of the page, how much a blank patch may vary."""
NEWLINE = "<0x0A>"


class _Mlp:
    def __init__(self, weights: WeightReader) -> None:
        self._gate = weights.linear("wi_0", activation="gelu_tanh")
        self._up = weights.linear("wi_1")
        self._down = weights.linear("wo")

    def __call__(self, hidden: Tensor) -> Tensor:
        return self._down(self._gate(hidden).mul_(self._up(hidden)))


class _EncoderLayer:
    def __init__(self, weights: WeightReader, config: dict[str, Any]) -> None:
        self._heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._before_attention = weights.norm("pre_attention_layer_norm", epsilon)
        self._project = (weights / "attention").linear("query", "key", "value")
        self._output = weights.linear("attention.output")
        self._before_mlp = weights.norm("pre_mlp_layer_norm", epsilon)
        self._mlp = _Mlp(weights / "mlp")

    def __call__(self, hidden: Tensor, bias: Tensor) -> Tensor:
        mixed = attend_all(self._project(self._before_attention(hidden)), self._heads, bias)
        hidden = self._output(mixed).add_(hidden)
        return self._mlp(self._before_mlp(hidden)).add_(hidden)


class _DecoderLayer:
    def __init__(self, weights: WeightReader, epsilon: float) -> None:
        attention, cross = weights / "self_attention", weights / "encoder_decoder_attention"
        self.before_attention = attention.norm("layer_norm", epsilon)
        self.project = (attention / "attention").linear("query", "key", "value")
        self.output = attention.linear("attention.output")
        self.before_cross = cross.norm("layer_norm", epsilon)
        self.query = cross.linear("attention.query")
        self.project_image = (cross / "attention").with_int8("never").linear("key", "value")
        self.cross_output = cross.linear("attention.output")
        self.before_mlp = weights.norm("mlp.layer_norm", epsilon)
        self.mlp = _Mlp(weights / "mlp.DenseReluDense")


class _Decoder:
    def __init__(self, weights: WeightReader, config: dict[str, Any]) -> None:
        epsilon = config["layer_norm_epsilon"]
        self.heads, self.width = config["num_heads"], config["d_kv"]
        self.embeddings = weights.embedding("embed_tokens.weight")
        self.layers = weights.layers("layer", lambda at: _DecoderLayer(at, epsilon))
        self.norm = weights.norm("final_layer_norm", epsilon)
        self.head = weights.linear("lm_head" if "lm_head.weight" in weights else "embed_tokens")
        buckets = weights["layer.0.self_attention.attention.relative_attention_bias.weight"]
        # Near distances have a bucket each. Further ones share buckets that widen geometrically.
        near, far = len(buckets) // 2, config["relative_attention_max_distance"]
        distances = torch.arange(far + 1)
        shared = (distances.clamp(min=near) / near).log() / math.log(far / near) * near
        chosen = torch.where(distances < near, distances, near + shared.long())
        self.by_distance = buckets[chosen.clamp(max=len(buckets) - 1)].T


class _State(LeanState):
    def __init__(self, decoder: _Decoder, encoded: Tensor, bias: Tensor) -> None:
        self._decoder, self._bias = decoder, bias
        super().__init__(len(decoder.layers), decoder.heads, decoder.width, encoded)
        self._image = []
        for layer in decoder.layers:
            keys, values = split_heads(layer.project_image(encoded), 2 * decoder.heads).chunk(2)
            centred = keys - keys.mean(1, keepdim=True)
            self._image.append((centred.contiguous().mT, values.mT.contiguous().mT))

    def feed(self, tokens: Sequence[int], keep: int) -> Tensor:
        return self._step(tokens)[-keep:]

    def _step(self, tokens: Sequence[int]) -> Tensor:
        decoder, heads = self._decoder, self._decoder.heads
        self.reserve(len(tokens))
        positions = torch.arange(self.length + len(tokens))
        distances = positions[self.length :, None] - positions
        bias = decoder.by_distance[:, distances.clamp(0, decoder.by_distance.shape[1] - 1)]
        bias += self.causal_mask(len(tokens))
        hidden = decoder.embeddings(torch.tensor(tokens))
        for number, layer in enumerate(decoder.layers):
            projected = split_heads(layer.project(layer.before_attention(hidden)), 3 * heads)
            keys, values = self.extend(number, projected[heads:])
            # The guesses follow from the picture, so they may share a pass's rounding.
            mixed = join_heads(
                (projected[:heads] @ keys.mT + bias).float().softmax(-1).to(bias) @ values
            )
            hidden = layer.output(mixed).add_(hidden)
            # For a few queries on many keys, two products beat the fused kernel threefold.
            keys, values = self._image[number]
            queries = split_heads(layer.query(layer.before_cross(hidden)), heads)
            mixed = (queries @ keys).add_(self._bias).softmax(-1) @ values
            hidden = layer.cross_output(join_heads(mixed)).add_(hidden)
            hidden = layer.mlp(layer.before_mlp(hidden)).add_(hidden)
        self.length += len(tokens)
        return decoder.head(decoder.norm(hidden))


class Pix2StructReader:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        config = checkpoint.settings("config")
        weights = WeightReader(checkpoint, runtime)
        encoder, vision = weights / "encoder", config["vision_config"]
        self._embed = encoder.linear("embeddings.patch_projection")
        self._rows = encoder["embeddings.row_embedder.weight"]
        self._columns = encoder["embeddings.column_embedder.weight"]
        self._layers = encoder.layers("encoder.layer", lambda at: _EncoderLayer(at, vision))
        self._norm = encoder.norm("layernorm", vision["layer_norm_eps"])
        self._decoder = _Decoder((weights / "decoder").with_int8("always"), config["text_config"])
        self._start, self._stop = (config["text_config"][f"{x}_token_id"] for x in ("pad", "eos"))
        self.tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))

    @torch.inference_mode()
    def read(
        self,
        image: Image.Image,
        instruction: str,
        *,
        max_patches: int,
        max_tokens: int,
        forecast: Callable[[str], str] = lambda written: "",
        merge: int = 1,
    ) -> tuple[str, bool]:
        """Return the text, and whether the model ended it rather than the token limit.

        `forecast` guesses how the text continues. Good guesses make decoding faster.
        Blank patches are read as one in each square of `merge` patches a side.
        """
        page = with_header(image, instruction)
        with computing():
            return self.write(self.open(page, max_patches, merge), max_tokens, forecast)

    def write(
        self, state: _State, max_tokens: int, forecast: Callable[[str], str]
    ) -> tuple[str, bool]:
        def guess(tokens: list[int]) -> list[int]:
            written = self._text(tokens)
            known = written[-_CONTEXT:]
            before, after = self._tokens(known), self._tokens(known + forecast(written))
            return after[len(before) :][:_GUESSED]

        tokens, _, finished = decode(
            state, [self._start], max_tokens=max_tokens, stops=[self._stop], guesser=guess
        )
        return self._text(tokens), finished

    def _text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens)).replace(NEWLINE, "\n")

    def _tokens(self, text: str) -> list[int]:
        marked = text.replace("\n", NEWLINE)
        return list(self.tokenizer.encode(marked, add_special_tokens=False).ids)

    def open(self, page: Image.Image, max_patches: int, merge: int = 1) -> _State:
        patches = cut_patches(page, max_patches)
        down, across, _ = patches.shape
        hidden = self._embed(patches.to(self._rows)).add_(self._rows[1 : down + 1, None])
        hidden = hidden.add_(self._columns[1 : across + 1]).flatten(0, 1)
        groups = blank_groups(patches, merge).to(hidden.device)
        sizes = groups.bincount()
        sums = hidden.new_zeros(len(sizes), hidden.shape[1], dtype=torch.float32)
        hidden = (sums.index_add_(0, groups, hidden.float()) / sizes[:, None]).to(hidden.dtype)
        # A merged patch draws as much attention as all those that it stands for.
        bias = sizes.log()[None].to(hidden.dtype)
        for layer in self._layers:
            hidden = layer(hidden, bias)
        return _State(self._decoder, self._norm(hidden), bias)


def blank_groups(patches: Tensor, side: int) -> Tensor:
    """A number for each patch. Those of one plain colour in a square of `side` patches share it."""
    down, across, _ = patches.shape
    low, high = patches.view(down * across, -1, 3).aminmax(dim=1)
    blank, own = (high - low).amax(1) < _PLAIN, torch.arange(down * across)
    square = own // across // side * across + own % across // side
    colour = (low / _PLAIN).round().long() * blank[:, None]
    keys = torch.column_stack([torch.where(blank, -1 - square, own) if side > 1 else own, colour])
    groups: Tensor = keys.unique(dim=0, return_inverse=True)[1]
    return groups


def cut_patches(page: Image.Image, max_patches: int) -> Tensor:
    """Standardise a page, and scale it to as many whole patches as fit: (down, across, values)."""
    pixels = torch.from_numpy(np.array(page)).permute(2, 0, 1)[None].float()
    std, mean = torch.std_mean(pixels)
    scale = math.sqrt(max_patches / (page.width * page.height))
    across, down = (max(1, min(int(scale * side), max_patches)) for side in page.size)
    pixels = F.interpolate(
        pixels, (down * _PATCH, across * _PATCH), mode="bilinear", antialias=True
    )
    pixels = (pixels - mean) / std.clamp(min=(3 * page.width * page.height) ** -0.5)
    grid = pixels[0].permute(1, 2, 0).reshape(down, _PATCH, across, _PATCH, 3)
    return grid.transpose(1, 2).flatten(2)
