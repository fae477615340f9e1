"""Tuning the reranker: low-rank updates to the multilingual encoder, and one linear output."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from moce.models.checkpoint import Checkpoint
from moce.models.embedder import tokenizer_in
from moce.reasoning.planner.features import NO_PLAN, OUTCOMES
from moce.reasoning.planner.reranker import CONSIDERED, shortlist
from planner.cases import Case
from planner.ranker import UNREACHED, in_batches, repeated

EPOCHS, RANK, RATE, BATCH = 1, 16, 1e-3, 6
LAYERS = 8
"""Of the encoder's twelve."""
TAUGHT, PER_SET = 5, 4000
"""The plans on each list that it learns from, and the most lists from one set."""


class Shortlisted(NamedTuple):
    case: Case
    """Without its problem and its plans."""
    words: list[str]
    answers: list[str | None]
    ranked: np.ndarray
    """The ranker's log-probabilities: of the outcomes, and then of these plans."""
    right: np.ndarray
    unexplained: np.ndarray


def sample(cases: Sequence[Case]) -> list[Case]:
    """Those that it learns from. A list costs fifty times what it costs the ranker."""
    by_set = defaultdict(list)
    for number in repeated(cases):
        by_set[cases[number].example.set].append(cases[number])
    random = Random(0)
    return [
        case for some in by_set.values() for case in random.sample(some, min(len(some), PER_SET))
    ]


def shortlisted(
    case: Case, ranked: np.ndarray, unexplained: np.ndarray, teaching: bool
) -> Shortlisted:
    """For `teaching` it is full, and has a right plan even if the ranker missed it."""
    every, order = case.texts(), np.argsort(-ranked[OUTCOMES:], kind="stable")
    texts = [every[at] for at in order[:CONSIDERED]]
    chosen = order[shortlist(ranked[OUTCOMES:][order], texts, *[np.inf] * teaching)]
    chosen = chosen[:TAUGHT] if teaching else chosen
    right = order[case.right[OUTCOMES:][order]]
    if teaching and len(right) and right[0] not in chosen:
        chosen[-1] = right[0]
    rows = np.r_[:OUTCOMES, chosen + OUTCOMES]
    words, answers = zip(*(every[at] for at in chosen), strict=True)
    bare = case._replace(problem=None, packed=b"", right=None)
    return Shortlisted(
        bare, [*words], [*answers], ranked[rows], case.right[rows], unexplained[chosen]
    )


class _Linear(nn.Module):
    """A frozen layer with a low-rank update."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("bias", bias, persistent=False)
        self.down = nn.Parameter(torch.randn(RANK, weight.shape[1]) / weight.shape[1] ** 0.5)
        self.up = nn.Parameter(torch.zeros(len(weight), RANK))

    def forward(self, rows: Tensor) -> Tensor:
        frozen, low = F.linear(rows, self.weight, self.bias), rows @ self.down.T.to(rows.dtype)
        return torch.addmm(frozen, low, self.up.T.to(rows.dtype))


class Reranker(nn.Module):
    """The encoder's first layers. Only attention sees padding, which is 40% of a batch."""

    def __init__(self, encoder: Checkpoint, device: str) -> None:
        super().__init__()
        fast = device != "cpu" or torch.cpu._is_avx512_bf16_supported()
        dtype, config = torch.bfloat16 if fast else torch.float32, encoder.settings("config")
        kept = ("embeddings.", *(f"encoder.layer.{n}." for n in range(LAYERS)))
        weights = {
            n: t.to(device, dtype)
            for n, t in load_file(encoder.tensor_files[0]).items()
            if n.startswith(kept)
        }
        self.frozen = {
            name: t for name, t in weights.items() if "embeddings" in name or "LayerNorm" in name
        }
        self.names = [
            n.removesuffix(".weight")
            for n, t in weights.items()
            if n not in self.frozen and t.ndim == 2
        ]
        self.linears = nn.ModuleList(
            _Linear(weights[f"{n}.weight"], weights[f"{n}.bias"]) for n in self.names
        )
        self.output = nn.Linear(config["hidden_size"], 1)
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self.tokenizer = tokenizer_in(encoder.folder / "tokenizer.json")
        self.to(device)

    def _norm(self, name: str, rows: Tensor) -> Tensor:
        weight, bias = (self.frozen[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(rows, weight.shape, weight, bias, self.epsilon)

    def forward(self, lists: Sequence[Shortlisted]) -> Tensor:
        """A row of scores for each, padded with very low ones."""
        pairs = [(one.case.example.question, words) for one in lists for words in one.words]
        encoded, device = self.tokenizer.encode_batch_fast(pairs), self.output.weight.device
        tokens = torch.tensor([text.ids for text in encoded], device=device)
        visible = torch.tensor([text.attention_mask for text in encoded], device=device).bool()
        owners, places = visible.nonzero().T
        slots, linear = (
            owners * tokens.shape[1] + places,
            dict(zip(self.names, self.linears, strict=True)),
        )
        words, positions, kinds = (
            self.frozen[f"embeddings.{n}_embeddings.weight"]
            for n in ("word", "position", "token_type")
        )
        rows = self._norm("embeddings", words[tokens[visible]] + positions[places] + kinds[0])
        for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
            own = torch.cat(
                [linear[f"{layer}.attention.self.{n}"](rows) for n in ("query", "key", "value")], 1
            )
            wide = own.new_zeros(tokens.numel(), own.shape[1]).index_copy(0, slots, own).float()
            q, k, v = wide.view(*tokens.shape, 3 * self.heads, -1).transpose(1, 2).chunk(3, 1)
            mixed = F.scaled_dot_product_attention(q, k, v, visible[:, None, None])
            mixed = (
                mixed.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, slots).to(rows.dtype)
            )
            rows = self._norm(
                f"{layer}.attention.output", rows + linear[f"{layer}.attention.output.dense"](mixed)
            )
            inner = F.gelu(linear[f"{layer}.intermediate.dense"](rows))
            rows = self._norm(f"{layer}.output", rows + linear[f"{layer}.output.dense"](inner))
        sums = self.output.bias.new_zeros(len(pairs)).index_add(
            0, owners, self.output(rows.float())[:, 0]
        )
        scores = (sums / visible.sum(1)).split([len(one.words) for one in lists])
        return pad_sequence(scores, batch_first=True, padding_value=-1e4)

    def tensors(self) -> dict[str, Tensor]:
        """As the planner loads them: a layer's weight gains `up` times `down`."""
        found = {f"output.{name}": value for name, value in self.output.state_dict().items()}
        for name, linear in zip(self.names, self.linears, strict=True):
            found |= {f"{name}.weight.{part}": value for part, value in linear.state_dict().items()}
        return found


def _by_length(lists: Sequence[Shortlisted], numbers: Sequence[int]) -> list[list[int]]:
    def length(n: int) -> int:
        return len(lists[n].case.example.question) + max(map(len, lists[n].words))

    return in_batches(numbers, BATCH, length)


def fit(lists: Sequence[Shortlisted], encoder: Checkpoint, device: str) -> Reranker:
    torch.manual_seed(0)
    random, reranker, order = Random(0), Reranker(encoder, device), []
    every = range(len(lists))
    for _ in range(EPOCHS):
        batches = list(_by_length(lists, random.sample(every, len(every))))
        order += random.sample(batches, len(batches))
    tuned = [weight for weight in reranker.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(tuned, RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, len(order), pct_start=0.06, anneal_strategy="linear"
    )
    for numbers in order:
        batch = [lists[n] for n in numbers]
        # "None of these" has the score 0.
        scores = F.pad(reranker(batch), (1, 0))
        marks = [
            torch.from_numpy(np.r_[one.right[:OUTCOMES].any(), one.right[OUTCOMES:]])
            for one in batch
        ]
        right = pad_sequence(marks, batch_first=True).to(device)
        unreached = torch.tensor(
            [bool(one.right[NO_PLAN]) and not one.case.spoiled for one in batch]
        )
        losses = scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)
        (losses * torch.where(unreached, UNREACHED, 1).to(device)).mean().backward()
        nn.utils.clip_grad_norm_(tuned, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return reranker.eval()


@torch.no_grad()
def scored(reranker: Reranker, lists: Sequence[Shortlisted]) -> list[np.ndarray]:
    found = {}
    for numbers in _by_length(lists, range(len(lists))):
        found.update(zip(numbers, reranker([lists[n] for n in numbers]).cpu().numpy(), strict=True))
    return [found[n][: len(one.words)] for n, one in enumerate(lists)]
