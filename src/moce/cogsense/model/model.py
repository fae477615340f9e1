"""The trainable model: projectors, language model, LoRA adapter and LVIP head."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice
from math import isqrt
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from moce.cogsense.model.storage import TrainingInfo, read_extras
from moce.cogsense.model.tokens import TEXT, Branch, Example, Nodes, ReplyFormat, TokenTree
from moce.cogsense.model.vision import ImageFeatures, VisionEncoder
from moce.cogsense.puzzle import Panel
from moce.models.checkpoint import Checkpoint
from moce.models.libraries import import_extra
from moce.models.transformers_model import TransformersModel
from moce.schema.errors import InputError, MoceError

T = TypeVar("T")
_ADAPTER = "default"


@dataclass(frozen=True)
class ModelInput:
    panels: Sequence[Panel]
    text: str
    options: int = 0
    """How many of the panels, counted from the end, are options."""


class CogSenseModel(nn.Module):
    def __init__(self, vlm: TransformersModel, edge: int, megabytes: int = 0) -> None:
        super().__init__()
        self.vlm = vlm
        self.vision = VisionEncoder(vlm, edge, megabytes)
        self.reply_format = ReplyFormat(vlm)
        self.info, self.has_head = TrainingInfo(), False
        # `language`, `projectors`, `words` and `lvip` name tensors in saved optimizer states.
        self.language, self.projectors = self.vision.language, self.vision.projectors
        self.words = vlm.network.lm_head
        self._prompt_tokens = lru_cache(256)(vlm.chat.text)
        self.new_head(1)

    def new_head(self, grid: int) -> None:
        """An untrained LVIP head, which predicts features for `grid` by `grid` cells."""
        width, self.grid = self.words.in_features, grid
        self.lvip = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, grid**2 * self.vision.width)
        ).to(self.device)

    @property
    def device(self) -> torch.device:
        device: torch.device = self.words.weight.device
        return device

    def forward(self, work: Callable[[], T]) -> T:
        """Run `work`. DDP and FSDP only track computation that happens inside `forward`."""
        return work()

    def add_adapter(self, rank: int) -> None:
        """Add LoRA to every linear layer of the language model, with a scaling of 2."""
        peft = import_extra("peft", "train")
        layers = self.language.named_modules()
        names = {name.rpartition(".")[2] for name, x in layers if isinstance(x, torch.nn.Linear)}
        config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=sorted(names))
        peft.inject_adapter_in_model(config, self.language)

    @contextmanager
    def as_scorer(self) -> Iterator[None]:
        """Subtract the adapter, merged or not, which gives the model as it was before RL."""
        layers = lora_layers(self.language).values()
        for layer in layers:
            layer.scaling[_ADAPTER] -= 2
        try:
            yield
        finally:
            for layer in layers:
                layer.scaling[_ADAPTER] += 2

    def restore(self, checkpoint: Checkpoint, *, scorer: bool) -> None:
        """Load the LVIP head and, with `scorer`, the merged adapter that `as_scorer` subtracts."""
        head, adapter = read_extras(checkpoint)
        self.has_head = bool(head)
        try:
            if head:
                self.new_head(isqrt(len(head["2.bias"]) // self.vision.width))
                self.lvip.load_state_dict(head)
            if adapter and scorer:
                self.add_adapter(min(min(factor.shape) for factor in adapter.values()))
                if self.language.load_state_dict(adapter, strict=False).unexpected_keys:
                    raise RuntimeError("unknown names")
                for layer in lora_layers(self.language).values():
                    layer.scaling[_ADAPTER] = 0
        except (KeyError, RuntimeError) as error:
            message = f"{checkpoint.model}: its LVIP head or adapter does not fit it"
            raise MoceError(message) from error

    def examples(self, inputs: Sequence[ModelInput]) -> list[Example]:
        every = iter(self.vision.encode([panel for one in inputs for panel in one.panels]))
        return [self._example(one, list(islice(every, len(one.panels)))) for one in inputs]

    def _example(self, inputs: ModelInput, features: list[ImageFeatures]) -> Example:
        prefix, positions = self.vision.prefix(tuple(f.size for f in features), self.vision.edge)
        text = self._prompt_tokens(inputs.text) + self.vlm.chat.tail
        if (length := len(prefix) + len(text)) > self.vlm.limit:
            raise InputError(f"a prompt has {length} tokens; the model takes {self.vlm.limit}")
        image = self.vlm.network.config.image_token_id
        runs = groupby(range(len(prefix)), lambda at: prefix[at] == image)
        places = [list(run) for is_image, run in runs if is_image]
        later = int(positions.max()) + 1 + np.arange(len(text))
        return Example(
            prefix + text,
            np.hstack([positions.numpy(), np.tile(later, (len(positions), 1))]),
            [range(run[0], run[-1] + 1) for run in places],
            features,
            inputs.options,
        )

    def run(self, trees: Sequence[TokenTree], cache: Any = None) -> "ModelOutput":
        """One forward pass over a batch of trees, padded on the right."""
        length = max(len(tree.tokens) for tree in trees)
        tokens, visual = np.zeros((2, len(trees), length), np.int64)
        positions = np.zeros((len(trees[0].example.positions), len(trees), length), np.int64)
        visible = np.tile(np.tri(length, dtype=bool), (len(trees), 1, 1))
        table, rows = self._image_embeddings([tree.example for tree in trees])
        visual.fill(TEXT)
        for row, tree in enumerate(trees):
            indices = np.array(tree.visual)
            tokens[row, : len(indices)] = tree.tokens
            visual[row, : len(indices)] = np.where(indices == TEXT, TEXT, rows[row][indices])
            tree.lay_out(positions[:, row], visible[row])
        ids, slots, places, mask = (
            torch.from_numpy(array).to(self.device)
            for array in (tokens, visual, positions, visible)
        )
        is_visual = slots != TEXT
        embedded = self.language.embed_tokens(ids)
        first, *deeper = table[:, slots[is_visual]].to(embedded.dtype)
        stacked = {"visual_pos_masks": is_visual, "deepstack_visual_embeds": deeper}
        embedded = embedded.masked_scatter(is_visual[..., None], first)
        states = self.step(embedded, places, mask, cache, **(stacked if deeper else {}))
        return ModelOutput(self, trees, states)

    def step(
        self, embedded: Tensor, positions: Tensor, mask: Tensor, cache: Any, **more: Any
    ) -> Any:
        return self.language(
            inputs_embeds=embedded,
            position_ids=positions.squeeze(0),
            attention_mask=mask[:, None],
            cache=cache,
            use_cache=cache is not None,
            **more,
        ).last_hidden_state

    def _image_embeddings(self, examples: Sequence[Example]) -> tuple[Tensor, list[Any]]:
        """Embeddings of all image tokens, then of each image's mean; and each example's rows."""
        tokens = self.vision.project([f for example in examples for f in example.features])
        sizes = [len(image) for example in examples for image in example.images]
        counts = torch.tensor(sizes, device=self.device)
        sums = tokens.new_zeros(len(tokens), len(sizes), tokens.shape[2], dtype=torch.float32)
        sums = sums.index_add(1, torch.repeat_interleave(counts), tokens.float())
        rows, token, mean = [], 0, sum(sizes)
        for example in examples:
            length, images = sum(map(len, example.images)), len(example.images)
            rows.append(np.r_[token : token + length, mean : mean + images])
            token, mean = token + length, mean + images
        return torch.cat([tokens, (sums / counts[:, None]).to(tokens.dtype)], 1), rows


class ModelOutput:
    """The last hidden states of a forward pass, and the scores computed from them."""

    def __init__(self, model: CogSenseModel, trees: Sequence[TokenTree], states: Tensor) -> None:
        self._model = model
        self._starts = {tree: row * states.shape[1] for row, tree in enumerate(trees)}
        self._states = states.flatten(0, 1)

    def at(self, places: Sequence[Nodes]) -> Tensor:
        return self._states[
            torch.tensor([self._starts[tree] + at for tree, nodes in places for at in nodes])
        ]

    def _next_token_logps(self, places: Sequence[Nodes]) -> Tensor:
        logits: Tensor = self._model.words(self.at(places))
        return logits.float().log_softmax(-1)

    def log_probabilities(self, branches: Sequence[Branch]) -> Tensor:
        """The total log-probability of each branch's tokens."""
        scores = self._next_token_logps([(branch.tree, branch.nodes[:-1]) for branch in branches])
        tokens, owners = torch.tensor(
            [(token, n) for n, branch in enumerate(branches) for token in branch.tokens],
            device=scores.device,
        ).T
        chosen = scores.gather(1, tokens[:, None])[:, 0]
        return chosen.new_zeros(len(branches)).index_add(0, owners, chosen)

    def stepwise_logps(self, rationales: Sequence[Branch], cap: int) -> list[tuple[Tensor, Tensor]]:
        """By rationale: the log-probability of each token, and of stopping after each prefix."""
        scores = self._next_token_logps([(branch.tree, branch.nodes) for branch in rationales])
        tokens = [token for branch in rationales for token in (*branch.tokens, 0)]
        token_logps = scores.gather(1, torch.tensor(tokens, device=scores.device)[:, None])[:, 0]
        stop_logps = scores[:, self._model.reply_format.ends].logsumexp(1)
        sizes = [len(branch.tokens) + 1 for branch in rationales]
        # At the length limit, stopping is certain.
        capped = torch.tensor([t == cap for size in sizes for t in range(size)])
        stop_logps = stop_logps.masked_fill(capped.to(scores.device), 0)
        pairs = zip(token_logps.split(sizes), stop_logps.split(sizes), strict=True)
        return [(chosen[:-1], stop) for chosen, stop in pairs]

    def imagery(self, places: Sequence[Nodes]) -> Tensor:
        """The LVIP head's prediction from the mean state over each group of tokens."""
        counts = torch.tensor([len(nodes) for _, nodes in places], device=self._states.device)
        states = self.at(places).float()
        sums = states.new_zeros(len(places), states.shape[1])
        pooled = sums.index_add(0, torch.repeat_interleave(counts), states) / counts[:, None]
        predicted: Tensor = self._model.lvip(pooled)
        return predicted.float()


def lora_layers(module: torch.nn.Module) -> dict[str, Any]:
    return {name: layer for name, layer in module.named_modules() if hasattr(layer, "lora_A")}


def lora_factors(layer: Any) -> tuple[Tensor, Tensor]:
    return layer.lora_A[_ADAPTER].weight, layer.lora_B[_ADAPTER].weight
