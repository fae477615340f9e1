"""OWL-ViT: CLIP's two towers, with a box and a class embedding for each patch."""

from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor

from moce.models.checkpoint import Checkpoint
from moce.models.lean.encoder import EncoderLayer
from moce.models.lean.weights import WeightReader
from moce.schema.runtime import Runtime

_EPSILON = 1e-5
_WORDS = r"'(?:[stmd]|re|ve|ll)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
"""How CLIP cuts a text before it looks up the pieces."""
_BOX_MARGIN = 1e-4


def is_owlvit(checkpoint: Checkpoint) -> bool:
    config, images = checkpoint.settings("config"), checkpoint.image_settings
    towers = [config.get(f"{name}_config") or {} for name in ("vision", "text")]
    return (
        config.get("model_type") == "owlvit"
        and all(
            (tower.get("hidden_act"), tower.get("layer_norm_eps")) == ("quick_gelu", _EPSILON)
            and {"num_attention_heads", "hidden_size"} <= tower.keys()
            for tower in towers
        )
        and {"image_size", "patch_size"} <= towers[0].keys()
        and {"image_mean", "image_std", "resample"} <= images.keys()
        and not images.get("do_center_crop")
        and all((checkpoint.folder / name).exists() for name in ("vocab.json", "merges.txt"))
    )


class OwlVit:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        config, weights = checkpoint.settings("config"), WeightReader(checkpoint, runtime)
        self._images, self._tokenizer = checkpoint.image_settings, _tokenizer(checkpoint)
        self._side, self._patch = (config["vision_config"][f"{x}_size"] for x in ("image", "patch"))
        vision, text = weights / "owlvit.vision_model", weights / "owlvit.text_model"

        self._embed = vision.linear("embeddings.patch_embedding")
        self._class_token = vision["embeddings.class_embedding"][None]
        self._places = vision["embeddings.position_embedding.weight"]
        self._before_vision = vision.norm("pre_layernorm", _EPSILON)
        self._vision = _layers(vision, config["vision_config"])

        self._words = text.embedding("embeddings.token_embedding.weight")
        self._positions = text["embeddings.position_embedding.weight"]
        self._text = _layers(text, config["text_config"])
        self._tokenizer.enable_truncation(len(self._positions) - 2)

        # Boxes need float32: bfloat16 places an edge only to one part in 256 of the frame.
        exact = weights.in_float32()
        self._after_vision = exact.norm("owlvit.vision_model.post_layernorm", _EPSILON)
        self._after_merging = exact.norm("layer_norm", _EPSILON)
        self._after_text = exact.norm("owlvit.text_model.final_layer_norm", _EPSILON)
        self._project_text = exact.linear("owlvit.text_projection")
        self._classes = (exact / "class_head").linear("dense0", "logit_shift", "logit_scale")
        self._box = [
            exact.linear(f"box_head.dense{number}", activation="gelu" if number < 2 else "none")
            for number in range(3)
        ]
        self._box_bias = _box_bias(self._side // self._patch).to(weights.device)

    @torch.inference_mode()
    def encode_image(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        """Each patch's features, and its box as centre, width and height in shares of the frame."""
        square = image.resize((self._side, self._side), self._images["resample"])
        pixels = torch.from_numpy(np.array(square)).to(self._places.device) / 255
        mean, std = (pixels.new_tensor(self._images[f"image_{x}"]) for x in ("mean", "std"))
        pixels, patch = (pixels - mean) / std, self._patch
        patches = pixels.unfold(0, patch, patch).unfold(1, patch, patch).flatten(2).flatten(0, 1)
        hidden = torch.cat([self._class_token, self._embed(patches.to(self._places))])
        hidden = self._before_vision(hidden.add_(self._places))
        for layer in self._vision:
            hidden = layer(hidden)
        hidden = self._after_vision(hidden.float())
        features = self._after_merging(hidden[1:] * hidden[0])
        first, second, third = self._box
        return self._classes(features), (third(second(first(features))) + self._box_bias).sigmoid()

    @torch.inference_mode()
    def encode_text(self, text: str) -> Tensor:
        start, end = (self._tokenizer.token_to_id(f"<|{x}oftext|>") for x in ("start", "end"))
        tokens = torch.tensor([start, *self._tokenizer.encode(text).ids, end])
        hidden = self._words(tokens) + self._positions[: len(tokens)]
        causal = hidden.new_full((len(tokens), len(tokens)), -torch.inf).triu_(1)
        for layer in self._text:
            hidden = layer(hidden, causal)
        return self._project_text(self._after_text(hidden[-1:].float()))[0]

    def logits(self, features: Tensor, query: Tensor) -> Tensor:
        """For each patch, whether it shows what an encoded text names."""
        classes, shift, scale = features[:, :-2], features[:, -2], features[:, -1]
        return (F.cosine_similarity(classes, query[None]) + shift) * (F.elu(scale) + 1)


def _layers(tower: WeightReader, config: dict[str, Any]) -> list[EncoderLayer]:
    heads = config["num_attention_heads"]
    shape = {"heads": heads, "width": config["hidden_size"] // heads}
    build = partial(EncoderLayer, **shape, epsilon=_EPSILON, activation="quick_gelu")
    return tower.layers("encoder.layers", build)


def _box_bias(across: int) -> Tensor:
    """The logits of a box as large as its patch, around that patch's lower right corner."""
    corners = torch.arange(1, across + 1) / across
    boxes = F.pad(torch.cartesian_prod(corners, corners).flip(1), (0, 2), value=1 / across)
    return (boxes + _BOX_MARGIN).log() - (_BOX_MARGIN - boxes).log1p()


def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    files = (str(checkpoint.folder / name) for name in ("vocab.json", "merges.txt"))
    tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_WORDS), "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
        ]
    )
    return tokenizer
