"""First weights for `micro`, which stand in for the habits that pretraining gives a real model.

From random weights, a model this small spends thousands of updates at chance before it learns to
look at the question, compare it with the options and say a letter. So its attention starts out
wired to do those three things. The wiring knows no task and no answer, and all of it is trained.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from moce.cogsense.boards import COLOURS, SHAPES, SIZES
from moce.cogsense.puzzle import Puzzle

_LABELS = "ABCD12"
# The 64 numbers of a state: its content; a mark for each label; the same marks on the image that
# follows a label; and one for the name of a colour, shape or size.
_CONTENT, _LABEL, _IMAGE, _NAME = range(48), range(48, 54), range(54, 60), 60
_SCALE, _MARK, _SURE = 0.6, 4.8, 20.0
_HEAD = 16
# Rotary positions turn a head's pairs of numbers (i, i + 8), the first ones fast, the last hardly.
_FAST, _SLOW, _STILL = [0, 1, 2, 8, 9, 10], [3, 4, 5, 6, 11, 12, 13, 14], 7
_IMAGES = 60


@torch.no_grad()
def prime(model: Any, processor: Any, chains: Sequence[Puzzle]) -> None:
    _embed(model, processor.tokenizer)
    _predict_bigrams(model, processor.tokenizer, chains)
    _wire(model.model.language_model)
    _standardise(model.model.visual, processor.image_processor, chains[:_IMAGES])


def _embed(model: Any, tokenizer: Any) -> None:
    table, words = model.get_input_embeddings().weight, tokenizer.get_vocab()
    table.zero_()[:, : len(_CONTENT)].normal_(0, _SCALE)
    table[[words[label] for label in _LABELS], _LABEL] = _MARK
    # The first token is an empty name, so that there always is one to attend to.
    table[words["<|im_start|>"]] = 0
    names = ("<|im_start|>", *COLOURS, *SHAPES, *SIZES)
    table[[words[name] for name in names if name in words], _NAME] = _MARK


def _predict_bigrams(model: Any, tokenizer: Any, chains: Sequence[Puzzle]) -> None:
    """Fit the output to which token may follow which. Learning that would undo the wiring."""
    table, output = model.get_input_embeddings().weight, model.lm_head.weight
    texts = [f"\n{chain.rationale}" for chain in chains]
    endings = [chain.reply.removeprefix(chain.rationale).lstrip() for chain in chains]
    follows = table.new_zeros(len(table), len(table))
    for text, ending in set(zip(texts, endings, strict=True)):
        parts = tokenizer([text, f"\n\n{ending}{tokenizer.eos_token}"]).input_ids
        for before, after in pairwise(parts[0] + parts[1]):
            follows[before, after] = _SURE
    seen = follows.any(1)
    states = torch.nn.functional.rms_norm(table[seen], table.shape[1:])[:, _CONTENT]
    gram = states.T @ states + 10 * torch.eye(len(_CONTENT))
    output.zero_()[:, _CONTENT] = torch.linalg.solve(gram, states.T @ follows[seen]).T
    output[tokenizer.convert_tokens_to_ids(list(_LABELS[:4])), _LABEL[:4]] = 1


def _wire(language: Any) -> None:
    first, second, third = (layer.self_attn for layer in language.layers)
    for layer in language.layers:
        _clear(layer)
    thirds = [_CONTENT[at : at + _HEAD] for at in range(0, len(_CONTENT), _HEAD)]

    # Each image takes the label before it, and each word takes in the names so far.
    angles = language.rotary_emb.inv_freq[:3]
    first.k_proj.bias[_FAST[:3]] = 2 * _SURE
    first.q_proj.bias[_FAST] = 2 * _SURE * torch.cat([angles.cos(), -angles.sin()])
    first.q_norm.weight[_FAST], first.q_norm.weight[_STILL] = 4, 1.5
    _copy(first, 0, _LABEL, _IMAGE, 0.9)
    # The names come in strongly. With a third of this gain, answers often ignore the rationale.
    for head, part in enumerate(thirds, 1):
        _attend(first, head, [_NAME])
        _copy(first, head, part, part, 2.4)

    # Each word takes in the question's first two images.
    for head, (image, source, target) in enumerate([(4, 0, 0), (4, 1, 1), (5, 0, 2), (5, 2, 1)]):
        _attend(second, head, [_IMAGE[image]])
        _copy(second, head, thirds[source], thirds[target], 0.8)

    # It attends to the options, more so to similar ones, and takes their letters.
    third.q_norm.weight[_SLOW] = third.k_norm.weight[_SLOW] = 6
    for head in range(4):
        _attend(third, head, _IMAGE[:4])
        _copy(third, head, _IMAGE[:4], _LABEL[:4], 0.3)


def _clear(layer: Any) -> None:
    """Make a layer nearly inert, with equal queries and keys that read only content."""
    attention = layer.self_attn
    attention.o_proj.weight.zero_()
    layer.mlp.down_proj.weight.mul_(0.1)[len(_CONTENT) :] = 0
    queries = attention.q_proj.weight.zero_().view(4, _HEAD, -1)
    queries[:, _SLOW, : len(_CONTENT)] = 0.12 * torch.randn(4, len(_SLOW), len(_CONTENT))
    attention.k_proj.weight.copy_(attention.q_proj.weight)
    attention.q_norm.weight.fill_(2)[_STILL] = 1


def _attend(attention: Any, head: int, marks: Sequence[int]) -> None:
    """Make a head attend to the tokens that have one of these marks."""
    row = head * _HEAD + _STILL
    attention.q_proj.bias[row], attention.k_proj.bias[row] = _SURE, -_SURE
    attention.k_proj.weight[row, marks] = _SCALE * _SURE


def _copy(attention: Any, head: int, source: range, target: range, gain: float) -> None:
    """Make a head add some numbers of what it attends to onto some of its own token's."""
    rows = range(head * _HEAD, head * _HEAD + len(source))
    attention.v_proj.weight[rows] = 0
    attention.v_proj.weight[rows, source] = attention.o_proj.weight[target, rows] = gain**0.5


def _standardise(visual: Any, processor: Any, chains: Sequence[Puzzle]) -> None:
    """Centre and scale the projector's layers, or the grid that images share drowns the rest."""
    inputs = processor([p for chain in chains for p in chain.pictures()], return_tensors="pt")
    patches = visual(inputs.pixel_values, grid_thw=inputs.image_grid_thw).last_hidden_state
    merger = visual.merger
    joined = merger.norm(patches).view(-1, merger.linear_fc1.in_features)
    _rescale(merger.linear_fc2, merger.act_fn(_rescale(merger.linear_fc1, joined, 1)), _SCALE)
    merger.linear_fc2.weight[len(_CONTENT) :] = merger.linear_fc2.bias[len(_CONTENT) :] = 0


def _rescale(layer: Any, inputs: Tensor, spread: float) -> Any:
    """Give a linear layer's outputs a mean of zero and this spread, and return them."""
    layer.weight.mul_(spread / layer(inputs).var(0).mean().sqrt().clamp(min=1e-3))
    layer.bias.sub_(layer(inputs).mean(0))
    return layer(inputs)
