"""Qwen3-VL models small enough to train from nothing on a CPU."""

import math
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from moce.cogsense.boards import COLOURS, SHAPES, SIZES
from moce.cogsense.puzzle import Puzzle
from moce.cogsense.training.loop import model_input
from moce.cogsense.training.priming import prime
from moce.models.libraries import no_bars, quiet
from moce.schema.backend import BLANK_LINE, tagged


class Size(NamedTuple):
    width: int
    layers: int
    patch: int
    filters: int
    """Cosine filters for each colour."""
    primed: bool
    """Whether `prime` sets its first weights, which makes it learn many times sooner."""


UNTRAINED = {"tiny": Size(96, 3, 16, 16, False), "micro": Size(64, 3, 12, 8, True)}

_VOCABULARY_CHAINS = 2000
_MERGE = 4
_HEADS = 4
_SPECIAL_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}
_START, _END = "<|im_start|>", "<|im_end|>"
_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{% if message.content is string %}"
    "{{ message.content }}{% else %}{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else IMAGE }}"
    "{% endfor %}{% endif %}<|im_end|>{% endfor %}{{ '\n' if add_generation_prompt }}"
)
# Each image has a label, since so small a model is slow to learn to count them.
_NUMBERED = "'<|image_pad|>' ~ loop.index"
_LETTERED = "('DCBA'[loop.revindex0 - 1] or loop.index) ~ '<|image_pad|>'"


def write_tiny(
    folder: Path, chains: Iterable[Puzzle], edge: int, seed: int, name: str = "tiny"
) -> None:
    width, layers, patch, filters, primed = UNTRAINED[name]
    chains = list(islice(chains, _VOCABULARY_CHAINS))
    with quiet():
        import transformers as hf

    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=_tokenizer(chains, primed),
        eos_token=_END,
        pad_token=_END,
        extra_special_tokens=_SPECIAL_TOKENS,
    )
    half = width // _HEADS // 2
    theta = 10_000 if primed else 100
    sections = [half - 2 * (half // 3), half // 3, half // 3]
    text = {
        "vocab_size": len(tokenizer),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": _HEADS,
        "num_key_value_heads": _HEADS,
        "head_dim": 2 * half,
        "attention_bias": True,
        "initializer_range": 0.06,
        "max_position_embeddings": 8192,
        "rope_parameters": {"rope_type": "default", "rope_theta": theta, "mrope_section": sections},
    }
    vision = {
        "depth": 1,
        "hidden_size": 3 * filters,
        "intermediate_size": 16,
        "num_heads": 2,
        "patch_size": patch,
        "temporal_patch_size": 1,
        "spatial_merge_size": _MERGE,
        "out_hidden_size": width,
        "deepstack_visual_indexes": [],
    }
    ids = {
        f"{name}_id": tokenizer.convert_tokens_to_ids(token)
        for name, token in _SPECIAL_TOKENS.items()
    }
    torch.manual_seed(seed)
    config = hf.Qwen3VLConfig(
        text_config=text, vision_config=vision, tie_word_embeddings=not primed, **ids
    )
    model = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.float32)
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    _init_cosine_filters(model.model.visual.patch_embed.proj)
    size = {"shortest_edge": (_MERGE * patch) ** 2, "longest_edge": edge**2}
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "temporal_patch_size": 1}
    images = hf.Qwen2VLImageProcessor(patch_size=patch, merge_size=_MERGE, size=size, **pixels)
    template = _TEMPLATE.replace("IMAGE", _LETTERED if primed else _NUMBERED)
    processor = hf.Qwen3VLProcessor(
        images, tokenizer, hf.Qwen3VLVideoProcessor(), chat_template=template
    )
    if primed:
        prime(model, processor, chains)
    else:
        _init_attention(model.model.language_model)
    with quiet(), no_bars():
        model.save_pretrained(folder)
        processor.save_pretrained(folder)


@torch.no_grad()
def _init_attention(language: Any) -> None:
    """Make half the first layer's heads attend to the previous token, which is slow to learn."""
    for layer in language.layers:
        # With equal keys and queries, tokens attend to similar ones, which helps to find an option.
        layer.self_attn.k_proj.load_state_dict(layer.self_attn.q_proj.state_dict())
    attention, angles = language.layers[0].self_attn, language.rotary_emb.inv_freq[:3]
    queries, keys = (
        x.bias.view(_HEADS, 2, -1)[: _HEADS // 2] for x in (attention.q_proj, attention.k_proj)
    )
    keys[:, 0, :3] = 8
    queries[:, :, :3] = 8 * torch.stack([angles.cos(), -angles.sin()])
    attention.q_norm.weight.fill_(1.5)


@torch.no_grad()
def _init_cosine_filters(embedding: torch.nn.Conv3d) -> None:
    """Set the patch embedding to a coarse cosine transform, since the encoder is never trained."""
    patch, count = embedding.kernel_size[-1], embedding.out_channels // 3
    places = (torch.arange(patch) + 0.5) / patch
    waves = (torch.pi * torch.arange(math.ceil(count**0.5))[:, None] * places).cos()
    planes = torch.einsum("uy,vx->uvyx", waves, waves).flatten(0, 1)[:count]
    filters = torch.einsum("cd,fyx->cfdyx", torch.eye(3), planes) * 4 / patch**2
    embedding.weight.copy_(filters.reshape_as(embedding.weight))
    assert embedding.bias is not None
    # White gives zero.
    embedding.bias.copy_(-embedding.weight.flatten(1).sum(1))


def _tokenizer(chains: Iterable[Puzzle], primed: bool) -> Tokenizer:
    """Train a BPE in which names, digits and letters stay apart, and fixed phrases merge."""
    names = "|".join([*COLOURS, *SHAPES, *SIZES])
    kept = rf"\b(?:{names}|(?<!\n)[A-H]\b)|(?<![Ii]mage )\d|\n\n"
    if primed:
        # A whole prompt merges into one token. Line breaks, and names in the plural, stay apart.
        kept = rf"[^\n\x00]*\nA\. [\s\S]*|{kept}|\b(?:{names})|\n"
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(kept), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=2000,
        special_tokens=[_START, _END, *_SPECIAL_TOKENS.values()],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = (
        text
        for chain in chains
        for text in (
            model_input(chain).text,
            chain.rationale,
            BLANK_LINE + tagged(str(chain.answer)),
        )
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer
