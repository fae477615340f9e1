from pathlib import Path

import numpy as np
import pytest
import torch
from fakes import pipeline
from papers import pdf
from safetensors.torch import load_file

from moce.reasoning.planner.network import Batch, batch_of
from moce.reasoning.planner.reranker import PATH, Networks

pytestmark = pytest.mark.weights


def test_the_pass_that_is_fitted_in_torch_is_the_one_that_runs_in_numpy(embedder, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    from planner.network import Ranker

    seen, rank = [], Networks.rank

    def watched(networks, problem):
        seen.append((problem, rank(networks, problem)))
        return seen[-1][1]

    monkeypatch.setattr(Networks, "rank", watched)
    table = pdf([("Item", "2023", "2022"), ("Sales", "482", "437"), ("Wages", "91", "82")])
    for question in ("Wages in 2023?", "By how much did sales rise from 2022 to 2023?"):
        pipeline(embedder=embedder).answer(table, question)
    problems = [problem for problem, _ in seen]
    ends = np.cumsum([len(problem.vocabulary) for problem in problems])
    rows = np.split(np.arange(ends[-1]), ends[:-1])
    batch = Batch(*map(torch.from_numpy, batch_of(problems, rows)))
    vectors = torch.from_numpy(np.vstack([embedder.embed(p.vocabulary) for p in problems]))

    ranker = Ranker().eval()
    weights = load_file(PATH).items()
    ranker.load_state_dict({k[7:]: v for k, v in weights if k.startswith("ranker.")})
    logits = ranker(batch, vectors).logits.log_softmax(-1)
    assert len(seen) == 2
    for fitted, (_, (running, _)) in zip(logits.detach(), seen, strict=True):
        np.testing.assert_allclose(fitted[: len(running)], running, atol=2e-3)
    logits[:, 2].sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in ranker.read.parameters())
