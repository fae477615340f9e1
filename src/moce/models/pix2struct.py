"""Greedy decoding for Pix2Struct checkpoints, with a key-value cache that is allocated once."""

from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw, ImageFont, ImageOps

from moce.models.device import token_by_token

_HEADER_POINTS = 36
_HEADER_MARGIN = 5
_MAX_SIDE = 3072
_MAX_ASPECT = 6


class Pix2StructReader:
    """Turns an image and an instruction into text.

    `generate` in transformers rebuilds masks, position biases and cache tensors at every token,
    which on a CPU costs more than the arithmetic. This loop runs the same weights without that.
    """

    def __init__(self, model: Any, processor: Any) -> None:
        self._model = model
        self._processor = processor

    @torch.inference_mode()
    def read(
        self, image: Image.Image, instruction: str, *, max_patches: int, max_tokens: int
    ) -> tuple[str, bool]:
        """Return the text, and whether the model ended it rather than the token limit."""
        inputs = self._processor.image_processor(
            _with_header(image, instruction),
            is_vqa=False,
            max_patches=max_patches,
            return_tensors="pt",
        )
        patches = inputs["flattened_patches"][0]
        tokens = self.decode(self.encode(patches[patches[:, 0] > 0]), max_tokens)
        text = self._processor.tokenizer.decode(tokens, skip_special_tokens=True)
        return text.replace("<0x0A>", "\n"), len(tokens) < max_tokens

    def encode(self, patches: torch.Tensor) -> torch.Tensor:
        """Encode patches whose first two columns are their row and column."""
        encoder = self._model.encoder
        embed = encoder.embeddings
        patches = patches.to(self._model.device)
        # Positions are looked up before the cast: bfloat16 cannot count beyond 256.
        hidden = (
            embed.patch_projection(patches[:, 2:].to(self._model.dtype))
            + embed.row_embedder(patches[:, 0].long())
            + embed.column_embedder(patches[:, 1].long())
        )
        for layer in encoder.encoder.layer:
            attention = layer.attention
            normed = _norm(layer.pre_attention_layer_norm, hidden)
            keys, values = _keys_and_values(attention, normed)
            hidden = hidden + _attend(attention, normed, keys, values)
            hidden = hidden + _feed_forward(layer.mlp, _norm(layer.pre_mlp_layer_norm, hidden))
        return _norm(encoder.layernorm, hidden)

    def decode(self, encoded: torch.Tensor, max_tokens: int) -> list[int]:
        decoder = self._model.decoder
        first = decoder.layer[0].self_attention.attention
        bias = first.compute_bias(1, max_tokens, past_seen_tokens=max_tokens - 1)[0]
        image = [
            _keys_and_values(block.encoder_decoder_attention.attention, encoded)
            for block in decoder.layer
        ]
        past = encoded.new_empty(
            len(decoder.layer), 2, first.n_heads, max_tokens, first.key_value_proj_dim
        )
        tokens: list[int] = []
        token = decoder.config.pad_token_id
        for step in range(max_tokens):
            hidden = decoder.embed_tokens.weight[token][None]
            for block, (keys, values), seen in zip(decoder.layer, past, image, strict=True):
                own, cross = block.self_attention, block.encoder_decoder_attention
                normed = _norm(own.layer_norm, hidden)
                end = step + 1
                keys[:, step:end], values[:, step:end] = _keys_and_values(own.attention, normed)
                hidden = hidden + _attend(
                    own.attention, normed, keys[:, :end], values[:, :end], bias[..., -end:]
                )
                hidden = hidden + _attend(cross.attention, _norm(cross.layer_norm, hidden), *seen)
                hidden = hidden + _feed_forward(
                    block.mlp.DenseReluDense, _norm(block.mlp.layer_norm, hidden)
                )
            token = int(_linear(decoder.lm_head, _norm(decoder.final_layer_norm, hidden)).argmax())
            if token == decoder.config.eos_token_id:
                break
            tokens.append(token)
        return tokens


def _linear(layer: Any, hidden: torch.Tensor) -> torch.Tensor:
    if len(hidden) > 1:
        return F.linear(hidden, layer.weight)
    with token_by_token():
        return F.linear(hidden, layer.weight)


def _norm(layer: Any, hidden: torch.Tensor) -> torch.Tensor:
    return F.rms_norm(hidden, hidden.shape[-1:], layer.weight, layer.variance_epsilon)


def _feed_forward(mlp: Any, hidden: torch.Tensor) -> torch.Tensor:
    gate = F.gelu(_linear(mlp.wi_0, hidden), approximate="tanh")
    return _linear(mlp.wo, gate * _linear(mlp.wi_1, hidden))


def _heads(attention: Any, hidden: torch.Tensor) -> torch.Tensor:
    return hidden.view(len(hidden), attention.n_heads, -1).transpose(0, 1).contiguous()


def _keys_and_values(attention: Any, hidden: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return (
        _heads(attention, _linear(attention.key, hidden)),
        _heads(attention, _linear(attention.value, hidden)),
    )


def _attend(
    attention: Any,
    hidden: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    bias: torch.Tensor | None = None,
) -> torch.Tensor:
    queries = _heads(attention, _linear(attention.query, hidden))
    if len(hidden) > 1:
        mixed = F.scaled_dot_product_attention(queries[None], keys[None], values[None], scale=1.0)
    else:
        # For one query, the fused kernel is four times slower on a CPU than two products.
        scores = queries @ keys.mT
        mixed = (scores if bias is None else scores + bias).softmax(-1) @ values
    return _linear(attention.output, mixed.transpose(-3, -2).reshape(len(hidden), -1))


def _with_header(image: Image.Image, instruction: str) -> Image.Image:
    """Print the instruction above the image, as in training, in the font that Pillow ships."""
    # The patches hold half a megapixel, so more than this would only cost memory.
    if max(image.size) > _MAX_SIDE:
        across, down = (max(1, side * _MAX_SIDE // max(image.size)) for side in image.size)
        image = image.resize((across, down))
    if image.height > _MAX_ASPECT * image.width:
        image = ImageOps.pad(image, (image.height // _MAX_ASPECT, image.height), color="white")
    font = ImageFont.load_default(_HEADER_POINTS)
    _, _, width, height = font.getbbox(instruction)
    size = (int(width) + 2 * _HEADER_MARGIN, int(height) + 2 * _HEADER_MARGIN)
    header = Image.new("RGB", size, "white")
    ImageDraw.Draw(header).text((_HEADER_MARGIN,) * 2, instruction, fill="black", font=font)
    width = max(header.width, image.width)
    top, bottom = (
        part.resize((width, max(1, part.height * width // part.width))) for part in (header, image)
    )
    page = Image.new("RGB", (width, top.height + bottom.height))
    page.paste(top)
    page.paste(bottom, (0, top.height))
    return page
