"""Tuning the reranker: low-rank updates to the multilingual encoder, and one linear output."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from moce.reasoning.planner.features import NO_PLAN, OUTCOMES
from moce.reasoning.planner.reranker import MOST_TOKENS, shortlist
from planner.cases import Case
from planner.ranker import UNREACHED, repeated

EPOCHS, RANK, RATE, BATCH = 1, 16, 8e-4, 24
_CONSIDERED = 40


class Shortlisted(NamedTuple):
    case: Case
    """Without its problem and its plans."""
    words: list[str]
    answers: list[str | None]
    ranked: np.ndarray
    """The ranker's log-probabilities: of the outcomes, and then of these plans."""
    right: np.ndarray
    unexplained: np.ndarray


def shortlisted(
    case: Case, ranked: np.ndarray, unexplained: np.ndarray, teaching: bool
) -> Shortlisted:
    """For `teaching` it is full, and has a right plan even if the ranker missed it."""
    every, order = case.texts(), np.argsort(-ranked[OUTCOMES:], kind="stable")
    texts = [every[at] for at in order[:_CONSIDERED]]
    chosen = order[shortlist(ranked[OUTCOMES:][order], texts, *[np.inf] * teaching)]
    right = order[case.right[OUTCOMES:][order]]
    if teaching and len(right) and right[0] not in chosen:
        chosen[-1] = right[0]
    rows = np.r_[:OUTCOMES, chosen + OUTCOMES]
    words, answers = zip(*(every[at] for at in chosen), strict=True)
    bare = case._replace(problem=None, packed=b"", right=None)
    return Shortlisted(
        bare, [*words], [*answers], ranked[rows], case.right[rows], unexplained[chosen]
    )


class Reranker(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        encoder = AutoModel.from_pretrained(
            folder, add_pooling_layer=False, attention_probs_dropout_prob=0
        )
        layers = ["query", "key", "value", "dense"]
        config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=layers)
        self.encoder = inject_adapter_in_model(config, encoder)
        self.output = nn.Linear(encoder.config.hidden_size, 1)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(MOST_TOKENS)

    def forward(self, lists: Sequence[Shortlisted]) -> Tensor:
        """A row of scores for each, padded with very low ones."""
        pairs = [(one.case.example.question, words) for one in lists for words in one.words]
        encoded, device = self.tokenizer.encode_batch_fast(pairs), self.output.weight.device
        tokens = torch.from_numpy(np.array([text.ids for text in encoded])).to(device)
        visible = torch.from_numpy(np.array([text.attention_mask for text in encoded])).to(device)
        fast = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(device.type, torch.bfloat16, enabled=fast):
            states = self.encoder(tokens, visible)[0]
        pooled = (states.float() * visible[..., None]).sum(1) / visible.sum(1, keepdim=True)
        scores = self.output(pooled)[:, 0].split([len(one.words) for one in lists])
        return pad_sequence(scores, batch_first=True, padding_value=-1e4)

    def tensors(self) -> dict[str, Tensor]:
        """As the planner loads them: a layer's weight gains `up` times `down`."""
        found = {f"output.{name}": value for name, value in self.output.state_dict().items()}
        for name, layer in self.encoder.named_modules():
            if hasattr(layer, "lora_A"):
                found[f"{name}.weight.down"] = layer.lora_A["default"].weight
                found[f"{name}.weight.up"] = (
                    layer.lora_B["default"].weight * layer.scaling["default"]
                )
        return found


def _by_length(lists: Sequence[Shortlisted], numbers: Sequence[int]) -> Iterator[list[int]]:
    """Batches whose texts are about as long, so that little is padding."""
    for start in range(0, len(numbers), 50 * BATCH):
        some = sorted(
            numbers[start : start + 50 * BATCH],
            key=lambda n: len(lists[n].case.example.question) + max(map(len, lists[n].words)),
        )
        yield from (some[at : at + BATCH] for at in range(0, len(some), BATCH))


def fit(lists: Sequence[Shortlisted], folder: Path, device: str) -> Reranker:
    torch.manual_seed(0)
    random, reranker, order = Random(0), Reranker(folder).to(device).train(), []
    every = repeated([one.case for one in lists])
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
        scores = nn.functional.pad(reranker(batch), (1, 0))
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
